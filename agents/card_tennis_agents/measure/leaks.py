"""What a best response finds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env.agent import Floats

from ..estimates import Estimate

STAGES = ("serve", "return", "later")
_LEAKS_A_STAGE = 2
_SMALLEST_COST = 1e-3  # a shot that costs less is as good as the best, to a reader


class Leak(NamedTuple):
    """A position where the agent gives much away."""

    stage: str
    observation: Floats
    played: int  # the action by which it loses most
    chance: float  # that it plays that
    better: int
    cost: float  # in chances of winning the point, against this same agent
    weight: float  # its part in the exploitability


@dataclass(frozen=True)
class Exploitability:
    """`value` is the share of points that a best response wins from an agent, less one half. Shares are fractions.

    `by_stage` says at which shots the best response gains, and `leaks` lists the positions where it gains most.
    `pruning_bound` is the part of the interval's margin that comes from sampling the agent's holdings.
    With `lower_bound`, the opponent was trained and a better one may win more. Its `unit` may then be "sets".
    """

    value: Estimate
    method: str
    pruning_bound: float = 0.0
    by_stage: dict[str, float] | None = None
    leaks: tuple[Leak, ...] = ()
    lower_bound: bool = False
    unit: str = "points"


def stage(shot: int) -> str:
    return STAGES[min(shot, len(STAGES) - 1)]


def worst(leaks: Iterable[Leak]) -> tuple[Leak, ...]:
    """The few that matter most in each stage."""
    ranked = sorted((leak for leak in leaks if leak.cost > _SMALLEST_COST), key=lambda leak: -leak.weight)
    by_stage = [[leak for leak in ranked if leak.stage == name] for name in STAGES]
    return tuple(leak for found in by_stage for leak in found[:_LEAKS_A_STAGE])


def leak_at(
    shot: int, observation: Floats, actions: NDArray[Any], probabilities: Floats, wins: NDArray[Any], weight: float
) -> Leak:
    """From the agent's chance of playing each of these actions, and of winning the point if it does."""
    costs = wins.max() - wins
    played = int(np.argmax(probabilities * costs))
    better = int(actions[wins.argmax()])
    return Leak(
        stage(shot),
        observation,
        int(actions[played]),
        float(probabilities[played]),
        better,
        float(costs[played]),
        weight,
    )
