"""Learning curves: strength against `heuristic` as a run goes on."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from card_tennis_agents.files.output import csv_bytes, write_whole
from card_tennis_env import CardTennisError

from .config import Config
from .recipe import Recipe

CSV_NAME = "curve.csv"


class Reading(NamedTuple):
    steps: int
    point_win_rate: float
    ci95_low: float
    ci95_high: float


Curve = Sequence[Reading]


def write_csv(path: Path, curve: Curve) -> None:
    write_whole(path, csv_bytes([Reading._fields, *curve]))


def read_csv(path: Path) -> Curve:
    try:
        header, *rows = filter(None, csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))
        if tuple(header) == Reading._fields and rows:
            return [Reading(int(row[0]), *map(float, row[1:])) for row in rows]
    except (csv.Error, TypeError, ValueError):
        pass
    raise CardTennisError(f"{path} is not a learning curve. Run train with --resume to write it again.")


def grouped(folders: Sequence[Path]) -> dict[str, list[Curve]]:
    """The curves of these runs, or sweeps. Runs that differ only in their seed make one group."""
    runs: list[Path] = []
    for folder in folders:
        found = [folder / CSV_NAME] if (folder / CSV_NAME).exists() else sorted(folder.glob(f"*/{CSV_NAME}"))
        if not found:
            raise CardTennisError(f"{folder} holds no {CSV_NAME}. Name the folder of a run or a sweep.")
        runs += [path.parent for path in found]
    recipes = {run: Recipe.from_config(Config.read(run / "config.yaml")).flat for run in runs}
    first = recipes[runs[0]]
    varied = [name for name in first if name != "seed" and any(one[name] != first[name] for one in recipes.values())]
    groups: dict[str, list[Curve]] = {}
    for run, recipe in recipes.items():
        name = ", ".join(f"{name}={recipe[name]}" for name in varied) or runs[0].resolve().name
        groups.setdefault(name, []).append(read_csv(run / CSV_NAME))
    return groups


def plot(path: Path, groups: Mapping[str, Sequence[Curve]]) -> None:
    """A line for each group. Its band spans the seeds, or the 95% interval if there is only one."""
    from card_tennis_agents.files.figures import figure, plain, save

    drawing, axes = figure()
    lines = []
    for curves in groups.values():
        tables = [np.array(curve) for curve in curves]
        steps = min(tables, key=lambda table: table[-1, 0])[:, 0]
        rates = np.array([np.interp(steps, table[:, 0], table[:, 1]) for table in tables])
        low, high = (rates.min(axis=0), rates.max(axis=0)) if len(tables) > 1 else tables[0][:, 2:].T
        lines += axes.plot(steps / 1e6, 100 * rates.mean(axis=0), marker="o", markersize=3)
        axes.fill_between(steps / 1e6, 100 * low, 100 * high, color=lines[-1].get_color(), alpha=0.2, linewidth=0)
    axes.axhline(50, color="grey", linestyle=":", linewidth=1)
    axes.set(xlabel="Steps (millions)", ylabel="Points won against heuristic (%)")
    bands = [f"range of {len(curves)} seeds" if len(curves) > 1 else "95% interval" for curves in groups.values()]
    axes.legend(lines, [f"{plain(name)} ({band})" for name, band in zip(groups, bands, strict=True)], frameon=False)
    save(drawing, path)
