"""Readings: how strong the network is, as a run goes on. Taking them changes nothing that is learned."""

from typing import Any, NamedTuple, Self

from card_tennis_agents import Estimate, evaluate, exploit, load
from card_tennis_env import Agent

from ..recipes.recipe import Recipe

WIN_RATE_PRECISION = 0.003  # finer would show smaller gains, at a cost that grows as the square
_USUAL_READINGS = 40  # more draw a smoother curve, and slow the run
_FEWEST_STEPS_BETWEEN = 500_000  # keeps the usual readings a small part of a short run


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
    against_heuristic = evaluate(
        agent, load("heuristic", rules), rules, seed=steps, precision=WIN_RATE_PRECISION, matches=0
    )
    exploitability = None
    if recipe.exploitability:
        exploitability = exploit(agent, rules, seed=steps, precision=recipe.precision).value
    return (*curve, Reading(steps, cpu_seconds, against_heuristic.point_win_rate, exploitability))


def _is_due(curve: Curve, recipe: Recipe, steps: int) -> bool:
    if recipe.readings is None:
        gap = max(recipe.steps // _USUAL_READINGS, _FEWEST_STEPS_BETWEEN)
        return not curve or steps >= min(curve[-1].steps + gap, recipe.steps)
    return _enters_a_new_part(curve[-1].steps if curve else 0, steps, recipe.steps, recipe.readings)


def _enters_a_new_part(before: int, now: int, total: int, parts: int) -> bool:
    """With the run cut into equal parts: whether one has ended since `before`."""
    return min(now, total) * parts // total > before * parts // total
