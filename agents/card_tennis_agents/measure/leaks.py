"""What a best response finds."""

from typing import NamedTuple

import numpy as np

from card_tennis_env.agent import Floats

from ..estimates import Estimate

STAGES = ("serve", "return", "later")
LEAKS_A_STAGE = 2


class Leak(NamedTuple):
    """A position where the agent gives much away."""

    stage: str
    observation: Floats
    played: int  # the action by which it loses most
    chance: float  # that it plays that
    better: int
    cost: float  # in chances of winning the point, against this same agent
    weight: float  # its part in the exploitability


class Exploitability(NamedTuple):
    value: Estimate
    method: str
    pruning_bound: float = 0.0  # the most that thinning the tree can have moved the value; it is in the interval
    by_stage: dict[str, float] | None = None  # where the best response gains
    leaks: tuple[Leak, ...] = ()


def stage(shot: int) -> str:
    return STAGES[min(shot, 2)]


def worst(leaks: list[Leak]) -> tuple[Leak, ...]:
    ranked = sorted((leak for leak in leaks if leak.cost > 1e-3), key=lambda leak: -leak.weight)
    return tuple(leak for name in STAGES for leak in [one for one in ranked if one.stage == name][:LEAKS_A_STAGE])


def leak_at(
    shot: int, observation: Floats, actions: np.ndarray, chances: np.ndarray, wins: np.ndarray, weight: float
) -> Leak:
    """From the agent's chance of playing each of these actions, and of winning the point if it does."""
    costs = wins.max() - wins
    played = int(np.argmax(chances * costs))
    better = int(actions[wins.argmax()])
    return Leak(
        stage(shot), observation, int(actions[played]), float(chances[played]), better, float(costs[played]), weight
    )
