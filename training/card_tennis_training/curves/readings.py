"""Readings: how strong the network is, as a run goes on. Taking them changes nothing that is learned."""

from collections.abc import Sequence
from functools import cache
from math import inf
from typing import Any, NamedTuple, Self

from card_tennis_agents import Estimate, evaluate, exploit, load
from card_tennis_agents.methods import Method, has_best_response, method_for
from card_tennis_agents.tree.plies import MIDDLING_TREE, SMALL_TREE, tree_size
from card_tennis_env import Agent, Rules

from ..recipes.recipe import Recipe

WIN_RATE_PRECISION = 0.003  # finer would show smaller gains, at a cost that grows as the square
_USUAL_READINGS = 40  # more draw a smoother curve, and slow the run
_FEWEST_STEPS_BETWEEN = 500_000  # keeps the usual readings a small part of a short run

_SPARE_SHARE = 0.2  # of a run, for the readings of exploitability that nobody asked for
# The most that one was measured to cost, in steps of learning. Both are mostly calls of the network, so the ratio
# holds on other machines. A small tree is walked exactly, whatever the precision.
_SMALLEST_COST, _MIDDLING_COST, _LARGEST_COST = 100_000, 500_000, 6_000_000
_COSTED_PRECISION = 0.005


class Reading(NamedTuple):
    steps: int
    cpu_seconds: float | None  # spent on learning so far; None if an older release began the run
    point_win_rate: Estimate  # against `heuristic`
    exploitability: Estimate | None = None

    @classmethod
    def from_json(cls, row: list[Any]) -> Self:
        steps, cpu_seconds, win_rate, exploitability = row
        return cls(steps, cpu_seconds, Estimate(*win_rate), exploitability and Estimate(*exploitability))


Curve = tuple[Reading, ...]


def with_any_reading_due(curve: Curve, agent: Agent, recipe: Recipe, steps: int, cpu_seconds: float | None) -> Curve:
    if not _is_due(curve, recipe, steps):
        return curve
    rules = recipe.rules.replace(match="set")
    heuristic = load("heuristic", rules)
    win_rate = evaluate(agent, heuristic, rules, seed=steps, precision=WIN_RATE_PRECISION, matches=0).point_win_rate
    exploitability = None
    if _exploitability_is_due(curve, recipe, steps):
        at_love_all = rules.replace(match="point")  # the network ignores the score wherever this can be measured
        exploitability = exploit(agent, at_love_all, seed=steps, precision=recipe.precision).value
    return (*curve, Reading(steps, cpu_seconds, win_rate, exploitability))


def affordable_readings(recipe: Recipe) -> int:
    """Count the readings of exploitability that add under a fifth to the run. No clock decides, so runs repeat."""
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
    if recipe.readings is None:
        return not curve or steps >= min(curve[-1].steps + _usual_gap(recipe), recipe.steps)
    return _a_part_has_ended(curve, steps, recipe.steps, recipe.readings)


def _exploitability_is_due(curve: Curve, recipe: Recipe, steps: int) -> bool:
    if recipe.exploitability is not None:
        return recipe.exploitability
    affordable = affordable_readings(recipe)
    if affordable >= (recipe.readings or recipe.steps // _usual_gap(recipe) + 2):  # with the first and the last
        return True
    return _a_part_has_ended([reading for reading in curve if reading.exploitability], steps, recipe.steps, affordable)


def _usual_gap(recipe: Recipe) -> int:
    return max(recipe.steps // _USUAL_READINGS, _FEWEST_STEPS_BETWEEN)


def _a_part_has_ended(taken: Sequence[Reading], steps: int, total: int, parts: int) -> bool:
    """Whether one of the run's equal parts has ended since the last of these readings."""
    before = taken[-1].steps if taken else 0
    return min(steps, total) * parts // total > before * parts // total
