"""A rollout buffer for games in which both seats learn."""

from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples

from .vec_env import BatchVecEnv


class TwoSeatBuffer(MaskableRolloutBuffer):
    """Credits each move with its own seat's rewards.

    A move's return rests on the value of that seat's next decision. The opponent's value would not do: it is
    blind to the cards that the move kept.
    """

    def __init__(self, *args: Any, env: BatchVecEnv, **kwargs: Any) -> None:
        self._env = env
        super().__init__(*args, **kwargs)
        self.action_masks = self.action_masks.astype(np.int8)
        self.movers = np.zeros((self.buffer_size + 1, self.n_envs), np.intp)

    def reset(self) -> None:
        if not hasattr(self, "observations"):  # every array is written whole in each round, so one set will do
            super().reset()
        self.pos, self.full = 0, False

    def start(self) -> None:
        self.movers[0] = self._env.last.player

    def add(self, *args: Any, **kwargs: Any) -> None:
        super().add(*args, **kwargs)
        self.movers[self.pos] = self._env.last.player

    def compute_returns_and_advantage(self, last_values: torch.Tensor, dones: NDArray[Any]) -> None:
        games = np.arange(self.n_envs)
        signs = np.where(self.movers[:, None] == np.arange(2)[:, None], 1, -1).astype(np.float32)
        ends = np.vstack([self.episode_starts[1:], dones])
        ahead = signs[-1] * last_values.cpu().numpy().ravel()  # [seat, game]
        for step in reversed(range(self.buffer_size)):
            ahead = signs[step] * self.rewards[step] + self.gamma * (1 - ends[step]) * ahead
            mover = self.movers[step], games
            self.returns[step] = ahead[mover]
            ahead[mover] = self.gae_lambda * self.returns[step] + (1 - self.gae_lambda) * self.values[step]
        self.advantages = self.returns - self.values

    def get(self, batch_size: int | None = None) -> Generator[MaskableRolloutBufferSamples, None, None]:  # type: ignore[override]
        """As SB3's, but shuffled by the run's own generator, not NumPy's global one."""
        order = torch.as_tensor(self._env.generator.permutation(self.buffer_size * self.n_envs))
        arrays = self.observations, self.actions, self.values, self.log_probs, self.advantages, self.returns
        columns = [torch.as_tensor(array).flatten(0, 1) for array in (*arrays, self.action_masks)]
        for rows in torch.split(order, batch_size or len(order)):
            yield MaskableRolloutBufferSamples(*(column.index_select(0, rows).to(self.device) for column in columns))
