"""From runs, sweeps and CSV files to the lines of a plot."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import CardTennisError

from ..recipes.config import Config
from ..recipes.finding import CONFIG_NAME
from ..recipes.recipe import Recipe
from .table import ENDS, READINGS_NAME, Row, read_table

Group = list[list[Row]]  # a list of rows for each seed
_RUN_FILES = (READINGS_NAME, "curve.csv")  # the first release's runs have only the second
_SAME_LINE = ("seed", "readings", "exploitability", "precision")  # runs may differ in these, and make one line


class Line(NamedTuple):
    x: NDArray[np.float64]
    y: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    band: str  # what lies between low and high; empty if nothing does


def table_files(source: Path) -> list[Path]:
    """Return a CSV file itself, or that of a run, or those of a sweep's runs."""
    if source.is_file():
        return [source]
    files = _readings_in([source]) or _readings_in(sorted(source.glob("*/")))
    if not files:
        cause = f"holds no {READINGS_NAME}" if source.exists() else "does not exist"
        raise CardTennisError(f"{source} {cause}. Name a run, a sweep, or a CSV file.")
    return files


def _readings_in(runs: list[Path]) -> list[Path]:
    found = [[run / name for name in _RUN_FILES if (run / name).exists()] for run in runs]
    return [files[0] for files in found if files]


def grouped(files: Sequence[Path]) -> dict[str, Group]:
    """Return each learner's curves, by its name. Runs that differ only in their seed are one learner."""
    names = _run_names([file for file in files if _is_of_a_run(file)])
    stems = [file.stem for file in files]
    groups: dict[str, Group] = {}
    for file in files:
        file_name = file.stem if stems.count(file.stem) == 1 else str(file)
        for (learner, _), rows in read_table(file).items():
            name = names.get(file) or learner or file_name
            if file not in names and name in names.values():  # a namesake of a run is no seed of it
                name = f"{name} ({file.name})"
            groups.setdefault(name, []).append(rows)
    return groups


def line(name: str, group: Group, clock: str, measure: str) -> Line | None:
    """Return the mean of the seeds, over the stretch in which all have readings; or None, if this measure has none."""
    seeds = [rows for rows in ([row for row in seed if measure in row] for seed in group) if rows]
    if not seeds:
        return None
    if any(clock not in row for rows in seeds for row in rows):
        raise CardTennisError(f"{name} has readings without {clock}. Plot against the other axis, or leave it out.")
    seeds = [sorted(rows, key=lambda row: row[clock]) for rows in seeds]
    xs = [np.array([row[clock] for row in rows], float) for rows in seeds]
    ys = [np.array([row[measure] for row in rows], float) for rows in seeds]
    if any(len(set(x)) < len(x) for x in xs):
        raise CardTennisError(f"{name} has two readings at the same {clock}. Add a seed or learner column.")
    if len(seeds) == 1:
        low, high = (np.array([row.get(f"{measure}_{end}", row[measure]) for row in seeds[0]]) for end in ENDS)
        return Line(xs[0], ys[0], low, high, "95% interval" if (high > low).any() else "")
    first, shortest = max(x[0] for x in xs), min(xs, key=lambda x: x[-1])
    if first > shortest[-1]:
        raise CardTennisError(f"One seed of {name} ends before another has a reading. Plot them one at a time.")
    shared = np.union1d([first], shortest[shortest > first])
    each = np.array([np.interp(shared, x, y) for x, y in zip(xs, ys, strict=True)])
    return Line(shared, each.mean(axis=0), each.min(axis=0), each.max(axis=0), f"range of {len(seeds)} seeds")


def _is_of_a_run(file: Path) -> bool:
    return file.name in _RUN_FILES and (file.parent / CONFIG_NAME).exists()


def _run_names(files: Sequence[Path]) -> dict[Path, str]:
    """Name each run by the settings in which they differ, or else by the first one's folder."""
    recipes = {file: Recipe.from_config(Config.read(file.parent / CONFIG_NAME)).flat for file in files}
    names = {}
    for file, own in recipes.items():
        varied = [key for key in own if any(other.get(key, own[key]) != own[key] for other in recipes.values())]
        label = ", ".join(f"{key}={own[key]}" for key in varied if key not in _SAME_LINE)
        names[file] = label or files[0].parent.resolve().name
    return names
