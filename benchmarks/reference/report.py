"""The tables and the figure of docs/benchmark.md, from the readings."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from card_tennis_agents.files.figures import save
from card_tennis_agents.files.output import write_whole
from card_tennis_env import CardTennisError

from .plan import MEASURED_TASKS, OURS
from .readings import Reading

LEARNERS = {
    OURS: "Our default recipe",
    "ppo": "Single-file PPO",
    "mmd": "Single-file MMD",
    "maskable_ppo": "MaskablePPO",
    "nfsp": "NFSP",
    "deep_cfr": "Deep CFR",
}
_COLOURS = dict(zip(LEARNERS, ("black", "#0072b2", "#56b4e9", "#009e73", "#d55e00", "#cc79a7"), strict=True))
_SECONDS_TICKS, _EXPLOITABILITY_TICKS = (1, 3, 10, 30, 100, 300), (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30)

Curve = list[Reading]  # one run's


def curves(readings: Iterable[Reading], task: str, learner: str) -> list[Curve]:
    """A curve for each seed."""
    by_seed: dict[int, Curve] = {}
    for reading in sorted(readings):
        if (reading.task, reading.learner) == (task, learner):
            by_seed.setdefault(reading.seed, []).append(reading)
    return list(by_seed.values())


def results_table(readings: Sequence[Reading]) -> str:
    rows = [["Learner", *(cell for task in MEASURED_TASKS for cell in (f"`{task}`", "CPU s"))]]
    for learner, title in LEARNERS.items():
        finals = [[curve[-1] for curve in curves(readings, task, learner)] for task in MEASURED_TASKS]
        rows.append([title, *(cell for last in finals for cell in _cells(last))])
    return _markdown(rows, text_columns=1)


def trials_table(trials: Sequence[Reading], kept: dict[str, str]) -> str:
    rows = [["Learner", "Settings", "`medium`", "CPU s"]]
    for trial in trials:
        settings = f"**{trial.settings}**" if kept[trial.learner] == trial.settings else trial.settings
        rows.append([LEARNERS[trial.learner], settings, *_cells([trial])])
    return _markdown(rows, text_columns=2)


def _cells(finals: Sequence[Reading]) -> tuple[str, str]:
    """Exploitability and time. Several seeds show their range, and a lone one its interval."""
    if not finals:
        return "not run", ""
    values = [100 * reading.exploitability for reading in finals]
    if len(finals) > 1:
        spread = f"({min(values):.2f} to {max(values):.2f})"
    else:
        spread = f"±{100 * (finals[0].exploitability_ci95_high - finals[0].exploitability_ci95_low) / 2:.2f}"
    return f"{mean(values):.2f} {spread}", f"{mean(reading.cpu_seconds for reading in finals):.0f}"


def _markdown(rows: list[list[str]], text_columns: int) -> str:
    header, *body = (f"| {' | '.join(row)} |" for row in rows)
    rule = "|" + "---|" * text_columns + "--:|" * (len(rows[0]) - text_columns)
    return "\n".join([header, rule, *body])


def write_tables(page: Path, tables: dict[str, str]) -> None:
    """Put each table between its two comments in the page."""
    text = page.read_text(encoding="utf-8")
    for name, table in tables.items():
        start, end = f"<!-- {name} -->", f"<!-- end of {name} -->"
        place = re.search(f"{start}.*{end}", text, re.DOTALL)
        if not place:
            raise CardTennisError(f"{page} has no place for its {name}. Put back the lines {start} and {end}.")
        text = text.replace(place[0], f"{start}\n{table}\n{end}")
    write_whole(page, text.encode())


def draw(path: Path, readings: Sequence[Reading]) -> None:
    drawing = Figure(figsize=(10, 3.9), dpi=130, layout="constrained")
    panels = drawing.subplots(1, len(MEASURED_TASKS), sharey=True)
    for axes, task in zip(panels, MEASURED_TASKS, strict=True):
        _draw_task(axes, task, readings)
    panels[0].set_ylabel("Exploitability (percentage points)")
    lines = {line.get_label(): line for axes in panels for line in axes.get_lines()}
    titles = [title for title in LEARNERS.values() if title in lines]
    drawing.legend([lines[title] for title in titles], titles, loc="outside lower center", ncols=6, frameon=False)
    save(drawing, path)


def _draw_task(axes: Axes, task: str, readings: Sequence[Reading]) -> None:
    """A line for each run, since the seeds are read at slightly different times. Bars are 95% intervals."""
    for learner, title in LEARNERS.items():
        for curve in curves(readings, task, learner):
            seconds, colour = [reading.cpu_seconds for reading in curve], _COLOURS[learner]
            values = [100 * reading.exploitability for reading in curve]
            lows = [100 * reading.exploitability_ci95_low for reading in curve]
            highs = [100 * reading.exploitability_ci95_high for reading in curve]
            axes.plot(seconds, values, color=colour, label=title, linewidth=1.2, marker="o", markersize=2.5)
            axes.vlines(seconds, lows, highs, color=colour, linewidth=0.8)
    axes.set(title=task, xlabel="CPU seconds", xscale="log", yscale="log")
    for axis, ticks in ((axes.xaxis, _SECONDS_TICKS), (axes.yaxis, _EXPLOITABILITY_TICKS)):
        low, high = axis.get_view_interval()
        shown = [tick for tick in ticks if low <= tick <= high]
        axis.set_ticks(shown, [f"{tick:g}" for tick in shown])
        axis.set_minor_formatter(NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
