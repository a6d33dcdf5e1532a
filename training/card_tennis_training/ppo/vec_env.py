"""The batch engine in the shape that Stable-Baselines3 takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv, VecMonitor

from card_tennis_agents import load
from card_tennis_env import Agent, BatchEnv, BatchStep
from card_tennis_env.agent import checked_agent, reseed
from card_tennis_env.batch.seat import let_opponent_play
from card_tennis_env.encoding.spaces import action_space, vector_space


def make_vec_env(num_envs: int, opponent: Agent | str = "random", seed: int = 0, **options: Any) -> VecEnv:
    """For MaskablePPO: one seat of many matches, against an agent or its name. Other keywords go to `BatchEnv`."""
    batch = BatchEnv(num_envs, seed, **options)
    agent = load(opponent, batch.rules) if isinstance(opponent, str) else opponent
    env = BatchVecEnv(batch, checked_agent(agent, batch.rules))
    env.seed(seed)
    return VecMonitor(env)


class BatchVecEnv(VecEnv):
    """Seat 0 against `opponent`; or, with none, whichever seat is to move. Rewards are the mover's.

    With `by_point`, each point is an episode.
    """

    render_mode = None

    def __init__(self, batch: BatchEnv, opponent: Agent | None, by_point: bool = False) -> None:
        self.batch, self.opponent, self._by_point = batch, opponent, by_point
        self.generator = np.random.default_rng(0)
        super().__init__(batch.num_envs, vector_space(batch.rules), action_space(batch.rules))

    def reset(self) -> NDArray[np.float32]:
        if (seed := self._seeds[0]) is not None:
            self.generator = np.random.default_rng(seed)
            reseed(self.opponent, seed)
        self._reset_seeds()
        return self.go_on_from(self.batch.reset(seed))

    def go_on_from(self, step: BatchStep) -> NDArray[np.float32]:
        self.last = let_opponent_play(self.batch, step, self.opponent, self.generator) if self.opponent else step
        return self.last.observation

    def step_async(self, actions: NDArray[np.int64]) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.bool_], list[dict[str, Any]]]:
        movers = self.last.player
        observations = self.go_on_from(self.batch.step(self._actions))
        rewards = self.last.rewards[np.arange(self.num_envs), movers]
        return (observations, rewards, self.last.point_length > 0 if self._by_point else self.last.done, self.infos())

    def infos(self) -> list[dict[str, Any]]:
        return [{} for _ in range(self.num_envs)]

    def action_masks(self) -> NDArray[np.int8]:
        return self.last.action_mask

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        """Call a method that gives a row for each game, as `action_masks` does."""
        rows = getattr(self, method_name)(*args, **kwargs)
        return [rows[index] for index in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[None]:
        return [None] * self.num_envs

    def close(self) -> None:
        """There is nothing to release."""
