"""An opponent's shots in a batch, so that the caller plays one seat only."""

import numpy as np

from ..seat import Seat
from .engine import BatchStep
from .env import BatchEnv


def after_replies(
    batch: BatchEnv, step: BatchStep, opponent: Seat, generator: np.random.Generator, own_seat: int = 0
) -> BatchStep:
    """Go on from `step` until it is our own turn in every game. The result sums up all those steps."""
    opponent.new_matches(step.done)
    while (waiting := step.player != own_seat).any():
        games, actions = np.flatnonzero(waiting), np.zeros(len(waiting), np.int64)
        actions[games] = opponent.choose(games, step.observation[games], step.action_mask[games], generator)
        later = batch.step(actions, where=waiting)
        opponent.new_matches(later.done)
        step = _joined(step, later)
    return step


def _joined(earlier: BatchStep, later: BatchStep) -> BatchStep:
    """No serve ends a point, so at most one point ends between two turns of a seat."""
    return later._replace(
        rewards=earlier.rewards + later.rewards,
        done=earlier.done | later.done,
        point_server=np.maximum(earlier.point_server, later.point_server),
        point_winner=np.maximum(earlier.point_winner, later.point_winner),
        point_length=earlier.point_length + later.point_length,
    )
