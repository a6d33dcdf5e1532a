"""From runs, sweeps and CSV files to a plot of their learning curves."""

import os
from collections.abc import Sequence
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_agents.files import AnyPath, output_file, user_path
from card_tennis_env import CardTennisError
from card_tennis_env.game import one_of

from .curves import CLOCKS, CURVE_FILE, ENDS, MEASURES, Row, read_table
from .recipes.config import CONFIG_NAME, Config
from .recipes.recipe import Recipe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Group = list[list[Row]]  # a list of rows for each seed
_RUN_FILES = (CURVE_FILE, "curve.csv")  # the first release's runs have only the second
_SAME_LINE = ("seed", "evaluations", "exploitability", "precision")  # runs may differ in these, and make one line

_X_AXES = {"steps": ("Steps (millions)", 1e-6), "cpu_seconds": ("CPU seconds of learning", 1.0)}
_Y_AXES = {
    "exploitability": "Exploitability (percentage points)",
    "set_win_rate": "Sets won against the champion (%)",
    "point_win_rate": "Points won against heuristic (%)",
}
_PANEL_HEIGHT, _MARGINS, _LABEL_HEIGHT = 3.2, 1.0, 0.22  # inches
_LABELS_INSIDE = 4  # a longer legend would cover the lines, so it goes below its panel
_LABEL_WIDTH = 65  # characters: a longer line would squeeze the panel


class Line(NamedTuple):
    """One learner's line in a panel, and the band around it."""

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    band: str  # what lies between low and high; empty if nothing does


def plot(
    runs: AnyPath | Sequence[AnyPath], out: AnyPath = "curves.png", *, x: str = "steps", y: str | None = None
) -> Path:
    """Draw the curves of runs, sweeps and CSV files into `out` (.png, .svg or .pdf), and return its path.

    `x` is steps or cpu_seconds. `y` is exploitability, set_win_rate or point_win_rate; without it, each that was read
    gets a panel.
    """
    from card_tennis_agents.plots import figure, picture_format, save  # matplotlib is slow to load

    clock, measures = one_of("x", x, CLOCKS), [one_of("y", y, MEASURES)] if y else list(MEASURES)
    sources = [runs] if isinstance(runs, str | os.PathLike) else runs
    files = list({file.resolve(): file for source in sources for file in table_files(user_path(source))}.values())
    if not files:
        raise CardTennisError("There is nothing to plot. Name a run, a sweep, or a CSV file.")
    path = output_file(out, files)
    picture_format(path)

    groups, panels = grouped(files), {}
    for measure in measures:
        lines = {name: found for name, group in groups.items() if (found := line(name, group, clock, measure))}
        if y and (lacking := [name for name in groups if name not in lines]):
            way_out = (
                "Leave it out, or train it with --exploitability." if measure == "exploitability" else "Leave it out."
            )
            raise CardTennisError(f"{lacking[0]} has no evaluation of {measure}. {way_out}")
        if lines:
            panels[measure] = lines

    labels_below = sum(len(lines) for lines in panels.values() if len(lines) > _LABELS_INSIDE)
    drawing, _ = figure(_MARGINS + _PANEL_HEIGHT * len(panels) + _LABEL_HEIGHT * labels_below, len(panels))
    colours = {name: f"C{number}" for number, name in enumerate(groups)}
    for axes, (measure, lines) in zip(drawing.axes, panels.items(), strict=True):
        _draw(axes, lines, colours, clock, measure)
    save(drawing, path)
    return path


def table_files(source: Path) -> list[Path]:
    """Return a CSV file itself, or that of a run, or those of a sweep's runs."""
    if source.is_file():
        return [source]
    files = _curve_files_in([source]) or _curve_files_in(sorted(source.glob("*/")))
    if not files:
        cause = f"holds no {CURVE_FILE}" if source.exists() else "does not exist"
        raise CardTennisError(f"{source} {cause}. Name a run, a sweep, or a CSV file.")
    return files


def _curve_files_in(runs: list[Path]) -> list[Path]:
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
    """Return the mean of the seeds, over the stretch that all of them cover; or None, if this measure has none."""
    seeds = [rows for rows in ([row for row in seed if measure in row] for seed in group) if rows]
    if not seeds:
        return None
    if any(clock not in row for rows in seeds for row in rows):
        raise CardTennisError(f"{name} has evaluations without {clock}. Plot against the other axis, or leave it out.")
    seeds = [sorted(rows, key=lambda row: row[clock]) for rows in seeds]
    xs = [np.array([row[clock] for row in rows], float) for rows in seeds]
    ys = [np.array([row[measure] for row in rows], float) for rows in seeds]
    if any(len(set(x)) < len(x) for x in xs):
        raise CardTennisError(f"{name} has two evaluations at the same {clock}. Add a seed or learner column.")
    if len(seeds) == 1:
        low, high = (np.array([row.get(f"{measure}_{end}", row[measure]) for row in seeds[0]]) for end in ENDS)
        return Line(xs[0], ys[0], low, high, "95% interval" if (high > low).any() else "")
    first, shortest = max(x[0] for x in xs), min(xs, key=lambda x: x[-1])
    if first > shortest[-1]:
        raise CardTennisError(f"One seed of {name} ends before another has an evaluation. Plot them one at a time.")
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


def _draw(axes: "Axes", lines: dict[str, Line], colours: dict[str, str], clock: str, measure: str) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    from card_tennis_agents.plots import plain

    x_label, x_scale = _X_AXES[clock]
    drawn = []
    for name, one in lines.items():
        drawn += axes.plot(one.x * x_scale, 100 * one.y, marker="o", markersize=3, color=colours[name])
        axes.fill_between(one.x * x_scale, 100 * one.low, 100 * one.high, color=colours[name], alpha=0.2, linewidth=0)
    if measure != "exploitability":
        axes.axhline(50, color="grey", linestyle=":", linewidth=1)
    elif (least := min(one.y.min() for one in lines.values())) > 0:  # it falls through several powers of ten
        axes.set_yscale("log")
        axes.set_ylim(100 * least / 2, 100 * max(one.high.max() for one in lines.values()) * 1.3)
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
    axes.set(xlabel=x_label, ylabel=_Y_AXES[measure])
    labels = [f"{name} ({one.band})" if one.band else name for name, one in lines.items()]
    legend = axes.legend(drawn, [plain(fill(_printable(label), _LABEL_WIDTH)) for label in labels], frameon=False)
    if len(lines) > _LABELS_INSIDE:
        legend.set_loc("upper left")
        legend.set_bbox_to_anchor((0, -0.15))


def _printable(label: str) -> str:
    return "".join(char if char.isprintable() else " " for char in label)
