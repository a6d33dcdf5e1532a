"""The tables of docs/results/benchmark.md, from the results."""

import re
from collections.abc import Sequence
from math import ceil, floor
from pathlib import Path
from statistics import mean, median

from scipy import stats

from card_tennis_agents.files import write_whole
from card_tennis_env import CardTennisError

from .baselines import FLOORS, SOLVED, UNSOLVED
from .figure import draw
from .plan import LEARNERS, STEPS, keywords
from .rows import Bracket, CurvePoint, best_trial, read

Table = list[list[str]]


def write_docs(results: Path, page: Path) -> None:
    curves = [row for task in STEPS for row in read(results / f"{task}.csv", CurvePoint)]
    baselines, values = read(results / "baselines.csv", CurvePoint), read(results / "values.csv", Bracket)
    tables = {
        "observation only": learners_table(curves, knows_the_game=False),
        "knows the game": learners_table(curves, knows_the_game=True),
        "baselines": baselines_table(baselines, values),
        "values": values_table(values),
        "trials": trials_table(read(results / "trials.csv", CurvePoint)),
    }
    write_tables(page, tables)
    draw(page.with_suffix(".png"), results, baselines)


def learners_table(curves: Sequence[CurvePoint], knows_the_game: bool) -> Table:
    ends = {row.key: row for row in sorted(curves)}.values()
    table = [["Learner", *(cell for task in STEPS for cell in (f"`{task}`", "CPU s"))]]
    for name, learner in LEARNERS.items():
        if learner.knows_the_game == knows_the_game:
            by_task = [[end for end in ends if (end.task, end.learner) == (task, name)] for task in STEPS]
            table.append([learner.title, *(cell for seeds in by_task for cell in _over_seeds(seeds))])
    return table


def _over_seeds(ends: Sequence[CurvePoint]) -> tuple[str, str]:
    """The mean exploitability with its 95% interval, and the mean time."""
    if len(ends) < 2:
        return "", ""
    values = [100 * end.exploitability for end in ends]
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{mean(values):.2f} ±{margin:.2f}", f"{mean(end.cpu_seconds for end in ends):.0f}"


def baselines_table(baselines: Sequence[CurvePoint], values: Sequence[Bracket]) -> Table:
    cells = {(one.learner, one.task): _with_margin(one) for one in baselines}
    for one in values:
        if one.task in SOLVED:
            cells[one.agent, one.task] = f"{100 * (one.high - one.low) / 2:.4f}, in {one.cpu_seconds:.0f} CPU s"
    tasks, agents = (*SOLVED, *UNSOLVED), (*FLOORS, "champion", "tabular CFR")
    rows = [
        [agent if " " in agent else f"`{agent}`", *(cells.get((agent, task), "") for task in tasks)] for agent in agents
    ]
    return [["Agent", *(f"`{task}`" for task in tasks)], *rows]


def _with_margin(row: CurvePoint) -> str:
    value, margin, digits = 100 * row.exploitability, 100 * row.margin, 3 if row.margin < 5e-4 else 2
    return f"{value:.{digits}f} ±{margin:.{digits}f}" if margin else f"{value:.2f}"


def values_table(values: Sequence[Bracket]) -> Table:
    """Rounded outwards, so that each bracket still holds."""
    table = [["Task", "At least", "At most"]]
    for task in (*SOLVED, *UNSOLVED):
        digits = 6 if task in SOLVED else 4
        for one in values:
            if one.task == task:
                ends = floor(one.low * 10**digits), ceil(one.high * 10**digits)
                table.append([f"`{task}`", *(f"{end / 10**digits:.{digits}f}" for end in ends)])
    return table


def trials_table(trials: Sequence[CurvePoint]) -> Table:
    table = [["Learner", "Learning rate", "Second setting", "Best", "Median", "Worst"]]
    for name, learner in LEARNERS.items():
        if own := [trial for trial in trials if trial.learner == name]:
            (_, rates), (second, others) = _tried(own, best_trial(own, name)).items()
            figures = [f"{100 * pick(trial.exploitability for trial in own):.2f}" for pick in (min, median, max)]
            table.append([learner.title, rates, f"{second} {others}", *figures])
    return table


def _tried(trials: Sequence[CurvePoint], best: CurvePoint) -> dict[str, str]:
    """Each setting's values, with the best trial's in bold."""
    cells = {}
    for name, chosen in keywords(best.settings).items():
        values = sorted({keywords(trial.settings)[name] for trial in trials})
        cells[name] = ", ".join(f"**{value:g}**" if value == chosen else f"{value:g}" for value in values)
    return cells


def write_tables(page: Path, tables: dict[str, Table]) -> None:
    """Put each table between its two comments in the page."""
    text = page.read_text(encoding="utf-8")
    for name, table in tables.items():
        start, end = f"<!-- {name} -->", f"<!-- end of {name} -->"
        place = re.search(f"{start}.*{end}", text, re.DOTALL)
        if not place:
            raise CardTennisError(f"{page} has no place for a table. Put back the lines {start} and {end}.")
        header, *body = (f"| {' | '.join(row)} |" for row in table)
        rule = "|---|" + "--:|" * (len(table[0]) - 1)
        text = text.replace(place[0], "\n".join([start, header, rule, *body, end]))
    write_whole(page, text.encode())
