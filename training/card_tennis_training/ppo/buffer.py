"""A rollout buffer for games in which both seats learn."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.buffers import DictRolloutBuffer
from torch import Tensor

from .games import Games
from .importance import importance


class Minibatch(NamedTuple):
    """The steps of one update, less the forced misses: those add nothing to the loss."""

    observations: Tensor
    masks: Tensor
    actions: Tensor
    log_probabilities: Tensor  # of those actions, when they were played
    advantages: Tensor  # normalised over all the steps
    returns: Tensor
    steps: int  # forced misses included


class TwoSeatBuffer(DictRolloutBuffer):
    """Credits each move with its own seat's rewards.

    A move's return rests on the value of that seat's next decision. The opponent's value would not do: it is
    blind to the cards that the move kept.
    """

    def __init__(self, *args: Any, games: Games, plays_for_the_set: bool = False, **kwargs: Any) -> None:
        self._games, self._plays_for_the_set = games, plays_for_the_set
        super().__init__(*args, **kwargs)
        self.movers = np.zeros((self.buffer_size + 1, self.n_envs), np.intp)  # [step, game], and who moves next

    def reset(self) -> None:
        if not hasattr(self, "movers"):  # every array is written whole in each round, so one set will do
            super().reset()
            return
        self.pos, self.full = 0, False
        self.movers[0] = self._games.last.player

    def add(self, *args: Any, **kwargs: Any) -> None:
        super().add(*args, **kwargs)
        self.movers[self.pos] = self._games.last.player

    def compute_returns_and_advantage(self, last_values: Tensor, dones: NDArray[Any]) -> None:
        """Work out the TD(lambda) return of each move. Less the move's value, that is its generalised advantage."""
        games, seats = np.arange(self.n_envs), np.array([[0], [1]])
        ended = np.vstack([self.episode_starts[1:], dones]).astype(bool)
        growth = self._growth_of_the_stakes()

        def by_seat(step: int, movers_gain: NDArray[np.float32]) -> NDArray[np.float32]:
            """Return gains by [seat, game]: what the mover gains, the other loses."""
            return np.where(self.movers[step] == seats, movers_gain, -movers_gain)

        ahead: NDArray[Any] = by_seat(self.buffer_size, last_values.cpu().numpy().ravel())
        for step in reversed(range(self.buffer_size)):
            ahead = by_seat(step, self.rewards[step]) + self.gamma * np.where(ended[step], 0, ahead) * growth[step]
            mover = self.movers[step], games
            self.returns[step] = ahead[mover]
            ahead[mover] = self.gae_lambda * self.returns[step] + (1 - self.gae_lambda) * self.values[step]
        self.advantages = self.returns - self.values

    def _growth_of_the_stakes(self) -> NDArray[np.float32]:
        """Return by [step, game] what the point in play after this step counts, where the one before it counts 1."""
        if not self._plays_for_the_set:
            return np.ones_like(self.rewards)
        seen = [*self.observations["observation"], self._games.last.observation]
        stakes = np.array([importance(self._games.batch.rules, observations) for observations in seen])
        return stakes[1:] / stakes[:-1]

    def shuffled(self, batch_size: int, generator: np.random.Generator) -> Iterator[Minibatch]:
        """Yield one pass over the round. SB3's own `get` would draw on NumPy's global generator."""
        seen = self.observations
        observations, masks = (
            np.reshape(seen[name], (-1, seen[name].shape[-1])) for name in ("observation", "action_mask")
        )
        order = generator.permutation(self.buffer_size * self.n_envs)
        for first in range(0, len(order), batch_size):
            steps = order[first : first + batch_size]
            advantages = self.advantages.take(steps)
            advantages = (advantages - advantages.mean()) / (advantages.std(ddof=1) + 1e-8)
            free = ~seen["forced"].take(steps)
            rows = steps[free]
            yield Minibatch(
                observations=self.to_torch(observations.take(rows, axis=0), copy=False),
                masks=self.to_torch(masks.take(rows, axis=0), copy=False),
                actions=self.to_torch(self.actions.take(rows)),
                log_probabilities=self.to_torch(self.log_probs.take(rows)),
                advantages=self.to_torch(advantages[free]),
                returns=self.to_torch(self.returns.take(rows)),
                steps=len(steps),
            )
