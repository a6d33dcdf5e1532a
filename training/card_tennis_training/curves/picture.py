"""Drawing learning curves."""

import os
from collections.abc import Sequence
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING

from card_tennis_agents.files.paths import AnyPath, output_file, user_path
from card_tennis_env import CardTennisError
from card_tennis_env.game.errors import one_of

from .lines import Line, grouped, line, table_files
from .table import CLOCKS, MEASURES

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_X_AXES = {"steps": ("Steps (millions)", 1e-6), "cpu_seconds": ("CPU seconds of learning", 1.0)}
_Y_AXES = {"exploitability": "Exploitability (percentage points)", "point_win_rate": "Points won against heuristic (%)"}
_PANEL_HEIGHT, _MARGINS, _LABEL_HEIGHT = 3.2, 1.0, 0.22  # inches
_LABELS_INSIDE = 4  # a longer legend would cover the lines, so it goes below its panel
_LABEL_WIDTH = 65  # characters: a longer line would squeeze the panel


def plot(
    runs: AnyPath | Sequence[AnyPath], out: AnyPath = "curves.png", *, x: str = "steps", y: str | None = None
) -> Path:
    """Draw the curves of runs, sweeps and CSV files into `out` (.png, .svg or .pdf), and return its path.

    `x` is steps or cpu_seconds. `y` is exploitability or point_win_rate; without it, each that was read gets a panel.
    """
    from card_tennis_agents.files.figures import figure, picture_format, save  # matplotlib is slow to load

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
            raise CardTennisError(f"{lacking[0]} has no reading of {measure}. {way_out}")
        if lines:
            panels[measure] = lines

    labels_below = sum(len(lines) for lines in panels.values() if len(lines) > _LABELS_INSIDE)
    drawing, _ = figure(_MARGINS + _PANEL_HEIGHT * len(panels) + _LABEL_HEIGHT * labels_below, len(panels))
    colours = {name: f"C{number}" for number, name in enumerate(groups)}
    for axes, (measure, lines) in zip(drawing.axes, panels.items(), strict=True):
        _draw(axes, lines, colours, clock, measure)
    save(drawing, path)
    return path


def _draw(axes: "Axes", lines: dict[str, Line], colours: dict[str, str], clock: str, measure: str) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    from card_tennis_agents.files.figures import plain

    x_label, x_scale = _X_AXES[clock]
    drawn = []
    for name, one in lines.items():
        drawn += axes.plot(one.x * x_scale, 100 * one.y, marker="o", markersize=3, color=colours[name])
        axes.fill_between(one.x * x_scale, 100 * one.low, 100 * one.high, color=colours[name], alpha=0.2, linewidth=0)
    if measure == "point_win_rate":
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
