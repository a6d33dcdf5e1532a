"""The opponent's seat in a batch."""

import numpy as np

from ..agent import Agent, sample
from ..batch_agent import BatchAgent
from .engine import BatchStep, Flags
from .env import BatchEnv


class Opponent:
    """Plays the seat other than `own_seat` in every game. With no agent, it plays at random."""

    def __init__(self, batch: BatchEnv, agent: Agent | None, own_seat: int = 0) -> None:
        self.agent, self._batch, self._own_seat = agent, batch, own_seat
        self._players = None if agent is None else BatchAgent(agent, batch.rules, batch.num_envs)

    def new_matches(self, games: Flags | slice = slice(None)) -> None:
        """Say that these games, or all, were reset. It sees for itself those that a step restarts."""
        if self._players is not None:
            self._players.new_matches(games)

    def reply(self, step: BatchStep, generator: np.random.Generator) -> BatchStep:
        """Go on from `step` until it is our own turn in every game. The result sums up all those steps."""
        self.new_matches(step.done)
        while (waiting := step.player != self._own_seat).any():
            games = np.flatnonzero(waiting)
            actions, masks = np.zeros(len(waiting), np.int64), step.action_mask[games]
            if self._players is None:
                actions[games] = sample(masks.astype(np.float32), generator.random(len(games), np.float32))
            else:
                actions[games] = self._players.choose(games, step.observation[games], masks, generator)
            later = self._batch.step(actions, where=waiting)
            self.new_matches(later.done)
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
