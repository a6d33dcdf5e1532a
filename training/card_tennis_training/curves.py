"""Evaluations of how strong a run is: when they are taken, and the CSV files that hold ours and other learners'."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from math import inf
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from card_tennis_agents import Estimate, evaluate, exploit, load
from card_tennis_agents.files import csv_bytes, parse_number, write_whole
from card_tennis_agents.levels import champion
from card_tennis_agents.methods import Method, has_best_response, method_for
from card_tennis_agents.tree import MIDDLING_TREE, SMALL_TREE, tree_size
from card_tennis_env import Agent, CardTennisError, Rules

from .recipes.config import read_text
from .recipes.recipe import Recipe

WIN_RATE_PRECISION = 0.003  # finer would show smaller gains, at a cost that grows as the square
_SETS_AN_EVALUATION = 512  # where points are not independent: about a third of the play that the points take
_USUAL_EVALUATIONS = 40  # more draw a smoother curve, and slow the run
_FEWEST_STEPS_BETWEEN = 500_000  # keeps the usual evaluations a small part of a short run

_SPARE_SHARE = 0.2  # of a run, for the evaluations of exploitability that nobody asked for
# The most that one was measured to cost, in steps of learning. Both are mostly calls of the network, so the ratio
# holds on other machines. A small tree is walked exactly, whatever the precision.
_SMALLEST_COST, _MIDDLING_COST, _LARGEST_COST = 100_000, 500_000, 6_000_000
_COSTED_PRECISION = 0.005

CURVE_FILE = "readings.csv"
CLOCKS = ("steps", "cpu_seconds")
MEASURES = {"exploitability": 0.5, "set_win_rate": 1.0, "point_win_rate": 1.0}  # and the most that each can be
ENDS = ("ci95_low", "ci95_high")
_LABELS = ("learner", "seed")
_NUMBERS = (*CLOCKS, *MEASURES, *ENDS, *(f"{measure}_{end}" for measure in MEASURES for end in ENDS))
_BLANK = ("", "-", "nan", "na", "n/a", "none", "null")
_TOTALS = re.compile(r"(grand |sub-?)?totals?:?|sum:?|(общий )?итог[ои]?:?|всего:?", re.I)  # as spreadsheets add
_MAX_BYTES = 16 * 2**20

Row = dict[str, float]  # only the cells that are filled


class CurvePoint(NamedTuple):
    steps: int
    cpu_seconds: float | None  # spent on learning so far; None if an older release began the run
    point_win_rate: Estimate  # against `heuristic`
    exploitability: Estimate | None = None
    set_win_rate: Estimate | None = None  # against the champion, where points are not independent

    @classmethod
    def from_json(cls, row: list[Any], sets: list[float] | None) -> Self:
        steps, cpu_seconds, win_rate, exploitability = row
        optional = (Estimate(*figure) if figure else None for figure in (exploitability, sets))
        return cls(steps, cpu_seconds, Estimate(*win_rate), *optional)


Curve = tuple[CurvePoint, ...]


def with_any_evaluation_due(curve: Curve, agent: Agent, recipe: Recipe, steps: int, cpu_seconds: float | None) -> Curve:
    """Return the curve, with a new evaluation of the agent if one is due after this many steps."""
    if not _is_due(curve, recipe, steps):
        return curve
    rules = recipe.rules.replace(match="set")
    heuristic = load("heuristic", rules)
    win_rate = evaluate(agent, heuristic, rules, seed=steps, precision=WIN_RATE_PRECISION, matches=0).point_win_rate
    exploitability = None
    if _exploitability_is_due(curve, recipe, steps):
        at_love_all = rules.replace(match="point")  # the network ignores the score wherever this can be measured
        exploitability = exploit(agent, at_love_all, seed=steps, precision=recipe.precision).value
    sets = None if rules.independent_points else sets_won(agent, rules, _SETS_AN_EVALUATION, seed=steps)
    return (*curve, CurvePoint(steps, cpu_seconds, win_rate, exploitability, sets))


def sets_won(agent: Agent, rules: Rules, sets: int, seed: int = 0) -> Estimate:
    """Return the agent's share of sets against the champion. Any fair learner soon wins nearly all from `heuristic`."""
    rules = rules.replace(match="set")
    won = evaluate(agent, champion(rules), rules, seed=seed, precision=0.5, matches=sets).match_win_rate
    assert won
    return won


def affordable_evaluations(recipe: Recipe) -> int:
    """Count the evaluations of exploitability that add under a fifth to the run. No clock decides, so runs repeat."""
    rules = recipe.rules
    if not (rules.classic and has_best_response(rules)) or recipe.steps * _SPARE_SHARE < 2 * _SMALLEST_COST:
        return 0
    count = int(recipe.steps * _SPARE_SHARE / _cost(rules.cards_only, recipe.precision))
    return count if count >= 2 else 0  # one would make no curve


@cache
def _cost(rules: Rules, precision: float) -> float:
    size = tree_size(rules, MIDDLING_TREE) if method_for(rules) is Method.TREE else inf
    if size <= SMALL_TREE:
        return _SMALLEST_COST
    return (_MIDDLING_COST if size <= MIDDLING_TREE else _LARGEST_COST) * max(_COSTED_PRECISION / precision, 1) ** 2


def _is_due(curve: Curve, recipe: Recipe, steps: int) -> bool:
    if recipe.evaluations is None:
        return not curve or steps >= min(curve[-1].steps + _usual_gap(recipe), recipe.steps)
    return _a_part_has_ended(curve, steps, recipe.steps, recipe.evaluations)


def _exploitability_is_due(curve: Curve, recipe: Recipe, steps: int) -> bool:
    if recipe.exploitability is not None:
        return recipe.exploitability
    affordable = affordable_evaluations(recipe)
    if affordable >= (recipe.evaluations or recipe.steps // _usual_gap(recipe) + 2):  # with the first and the last
        return True
    measured = [evaluation for evaluation in curve if evaluation.exploitability]
    return _a_part_has_ended(measured, steps, recipe.steps, affordable)


def _usual_gap(recipe: Recipe) -> int:
    return max(recipe.steps // _USUAL_EVALUATIONS, _FEWEST_STEPS_BETWEEN)


def _a_part_has_ended(taken: Sequence[CurvePoint], steps: int, total: int, parts: int) -> bool:
    """Whether one of the run's equal parts has ended since the last of these evaluations."""
    before = taken[-1].steps if taken else 0
    return min(steps, total) * parts // total > before * parts // total


def write_curve(folder: Path, curve: Curve) -> None:
    measures = ["point_win_rate", "exploitability"]
    if any(evaluation.set_win_rate for evaluation in curve):
        measures.append("set_win_rate")
    rows: list[Sequence[object]] = [[*CLOCKS, *(column for measure in measures for column in with_ends(measure))]]
    for evaluation in curve:
        figures = (getattr(evaluation, measure) or (None, None, None) for measure in measures)
        rows.append([evaluation.steps, evaluation.cpu_seconds, *chain(*figures)])
    write_whole(folder / CURVE_FILE, csv_bytes(rows))


def read_table(path: Path) -> dict[tuple[str, str], list[Row]]:
    """Return the rows of each (learner, seed). Both are empty where the file has no such column."""
    runs: dict[tuple[str, str], list[Row]] = {}
    above: list[Row] = []
    learners: set[str] = set()
    learner = seed = ""
    for line, cells in _lines(path):
        is_known = cells.get("learner") in learners
        if not is_known and _is_a_total(cells, above):
            continue
        try:
            row = _row(cells)
        except CardTennisError as error:
            raise CardTennisError(f"{path}, line {line}: {error}") from None
        # A spreadsheet saves a merged cell in its first row, and leaves the others blank.
        if cells.get("learner", "") not in ("", learner):
            learner, seed = cells["learner"], ""
            learners.add(learner)
        seed = cells.get("seed") or seed
        if row.keys() & MEASURES:
            runs.setdefault((learner, seed), []).append(row)
            above.append(row)
    if not runs:
        raise CardTennisError(f"{path} has no evaluations under its header.")
    return runs


def _is_a_total(cells: dict[str, str], above: list[Row]) -> bool:
    """Whether a spreadsheet added this row. If it could belong to a learner called "sum", its figures tell."""
    column, label = next(((name, cell) for name, cell in cells.items() if cell), ("", ""))
    if not _TOTALS.fullmatch(label):
        return False
    if column in _NUMBERS or not any(cells.get(clock) for clock in CLOCKS):
        return True
    try:
        figures = {name: _number(name, cells[name]) for name in (*CLOCKS, *MEASURES) if cells.get(name)}
    except CardTennisError:
        return False
    sums = np.cumsum([[row.get(name, 0) for name in figures] for row in reversed(above)], axis=0)
    return any(np.allclose(of_last_rows, list(figures.values()), rtol=0.01) for of_last_rows in sums[1:])


def with_ends(measure: str) -> list[str]:
    return [measure, *(f"{measure}_{end}" for end in ENDS)]


def _lines(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row under the header: the number of its first line, and its cells by column."""
    lines = io.StringIO(read_text(path, "a learning curve", _MAX_BYTES)).readlines()
    header, delimiter, above = _header(path, lines)
    for name in (*_NUMBERS, *_LABELS):
        if header.count(name) > 1:
            raise CardTennisError(f"{path} has two columns called {name}. Keep one.")
    reader, line = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True, strict=True), above + 1
    try:
        for row in reader:
            cells = [unicodedata.normalize("NFC", cell.strip()) for cell in row]  # or one é would differ from another
            if any(cells[len(header) :]):
                raise CardTennisError(f"{path}, line {line} has more cells than the header.")
            yield line, dict(zip(header, cells, strict=False))
            line = above + reader.line_num + 1
    except csv.Error:
        raise CardTennisError(f"{path}, line {line}: a quote there does not close at the end of its cell.") from None


def _header(path: Path, lines: list[str]) -> tuple[list[str], str, int]:
    """Return the columns' names, what parts them, and the line on which they end. A title may stand above them."""
    for delimiter in ",;\t|":
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            for cells in reader:
                names = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]
                if set(names) & set(CLOCKS) and set(names) & set(MEASURES):
                    return names, delimiter, reader.line_num
    raise CardTennisError(
        f"{path} is not a learning curve. Its header needs {' or '.join(CLOCKS)}, and {' or '.join(MEASURES)}."
    )


def _row(cells: dict[str, str]) -> Row:
    row = {name: _number(name, cells[name]) for name in _NUMBERS if cells.get(name, "").lower() not in _BLANK}
    in_file = [measure for measure in MEASURES if measure in cells]
    for end in row.keys() & ENDS:
        if len(in_file) > 1:
            raise CardTennisError(f"{end} could be of either measure. Call it {in_file[0]}_{end}, or the like.")
        row[f"{in_file[0]}_{end}"] = row.pop(end)
    for measure in row.keys() & MEASURES:
        if not -1e-3 <= row[measure] <= MEASURES[measure]:
            most = MEASURES[measure]
            raise CardTennisError(f"{measure} is a fraction from 0 to {most:g}, not {cells[measure]}. 0.012 is 1.2%.")
    return row


def _number(name: str, cell: str) -> float:
    text = cell.removesuffix("%").replace("\N{MINUS SIGN}", "-")
    if name in CLOCKS and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}" if name == "steps" else r"[1-9]\d{0,2},\d{3}", text):
        raise CardTennisError(f"{name} is {cell}, which could be a fraction or thousands. Write plain digits.")
    number = parse_number(text.replace(",", "."))  # a comma that is left inside a cell is a decimal one
    if number is None or not math.isfinite(number) or (name in CLOCKS and number < 0):
        raise CardTennisError(f"{name} cannot be {cell!r}. Write a plain number, such as 0.012 or 2e6.")
    return number / 100 if cell.endswith("%") else number
