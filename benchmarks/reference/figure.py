"""The figure of docs/results/benchmark.md: a row of panels for each kind of learner, and a column for each task."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from card_tennis_agents.plots import save
from card_tennis_training.plots import grouped, line

from .plan import LEARNERS, SEEDS, STEPS
from .rows import CurvePoint

_KINDS = {False: "Learners that see only the observation", True: "Learners that know the game or walk its tree"}
# Okabe and Ito's colours, which the colour-blind can tell apart. The markers do the same in grey print.
_COLOURS, _MARKERS = ("#0072b2", "#56b4e9", "#009e73", "#e69f00", "#cc79a7", "#d55e00", "black"), "os^Dv<P"
_LOWEST = {False: 1, True: 0.05}  # on each kind's own axis, in percentage points
_BASELINES = {"any good card": ":", "heuristic": "--", "champion": "-."}


def draw(path: Path, results: Path, baselines: Sequence[CurvePoint]) -> None:
    drawing = Figure(figsize=(10, 6.4), dpi=160, layout="constrained")
    for row, (knows_the_game, title) in zip(drawing.subfigures(len(_KINDS)), _KINDS.items(), strict=True):
        panels = row.subplots(1, len(STEPS), sharey=True)
        for axes, task in zip(panels, STEPS, strict=True):
            _draw_learners(axes, results / f"{task}.csv", knows_the_game)
            for one in baselines:
                level, style = 100 * one.exploitability, _BASELINES.get(one.learner)
                if one.task == task and style and level > _LOWEST[knows_the_game]:
                    axes.axhline(level, color="grey", ls=style, linewidth=1, label=one.learner)
            _label(axes, task, _LOWEST[knows_the_game])
        row.suptitle(title, fontweight="bold", fontsize=11)
        panels[0].set_ylabel("Exploitability (percentage points)")
        panels[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    save(drawing, path)


def _draw_learners(axes: Axes, file: Path, knows_the_game: bool) -> None:
    """The same lines and bands as `card-tennis plot` draws."""
    curves = grouped([file]) if file.exists() else {}
    for (name, learner), colour, marker in zip(LEARNERS.items(), _COLOURS, _MARKERS, strict=True):
        if learner.knows_the_game == knows_the_game and name in curves:
            steps, mean, low, high, _ = line(name, curves[name], "steps", "exploitability")
            axes.plot(steps / 1e6, 100 * mean, color=colour, marker=marker, markersize=3.5, label=learner.title)
            axes.fill_between(steps / 1e6, 100 * low, 100 * high, color=colour, alpha=0.2, linewidth=0)


def _label(axes: Axes, task: str, lowest: float) -> None:
    axes.set(xlabel="Steps (millions)", xlim=(0, None), yscale="log", ylim=(lowest, 25))
    axes.set_title(f"{task} ({len(SEEDS[task])} seeds)", fontsize=10)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
