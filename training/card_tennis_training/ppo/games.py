"""The games that the learner plays, in the shape that Stable-Baselines3 takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv

from card_tennis_agents.players.baselines import good_shots
from card_tennis_env import ActionSpace, Agent, BatchEnv, BatchStep, layout
from card_tennis_env.batch.replies import after_replies
from card_tennis_env.encoding.spaces import vector_space
from card_tennis_env.game.actions import action_count
from card_tennis_env.seat import Seat

from ..networks.arrays import Arrays, prefixed, within
from ..networks.network import a_miss_only_loses


class Games(VecEnv):
    """The games of whichever seat is to move; or of seat 0 alone, if there is an opponent. Rewards are the mover's.

    Where points are independent each is an episode, and otherwise each match is. `forced` marks the games in which
    every legal shot misses, and it does not matter which.
    """

    render_mode = None

    def __init__(self, batch: BatchEnv, opponent: Agent | None) -> None:
        self.batch, self.opponent, self._rules = batch, opponent, batch.rules
        self._other_seat = Seat(opponent, batch.rules, batch.num_envs)
        if self._other_seat.last_point:
            batch.engine.show_last_points()
        self.generator = np.random.default_rng(0)  # the learner brings a new one for each round
        self.last = batch.reset()
        self._start = self.state()
        seen = {
            "observation": vector_space(batch.rules),
            "action_mask": spaces.MultiBinary(action_count(batch.rules)),
            "forced": spaces.Box(0, 1, (), np.bool_),  # type: ignore[arg-type]
        }
        super().__init__(batch.num_envs, spaces.Dict(seen), ActionSpace(batch.rules))

    def state(self) -> Arrays:
        """Return a copy of the games, and of what a recurrent opponent remembers of them."""
        arrays = prefixed("games", self.batch.state())
        if self._other_seat.last_point:
            arrays |= prefixed("opponent", self._other_seat.saved())
        return arrays

    def start_from(self, state: Arrays) -> None:
        """Go to what `state` gave, now and at every later `reset`."""
        self._start = state
        self.last = self._restored()

    def reset(self) -> Arrays:
        return self._go_on_from(self._restored())

    def _restored(self) -> BatchStep:
        if memory := within("opponent", self._start):
            self._other_seat.restore(memory)
        else:
            self._other_seat.new_matches()
        return self.batch.restore(within("games", self._start))

    def step_async(self, actions: NDArray[np.int64]) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Arrays, NDArray[np.float32], NDArray[np.bool_], list[dict[str, Any]]]:
        movers = self.last.player
        seen = self._go_on_from(self.batch.step(self._actions))
        rewards = self.last.rewards[np.arange(self.num_envs), movers]
        ended = self.last.point_length > 0 if self._rules.independent_points else self.last.done
        return seen, rewards, ended, [{} for _ in range(self.num_envs)]

    def _go_on_from(self, step: BatchStep) -> Arrays:
        if self.opponent is not None:
            step = after_replies(self.batch, step, self._other_seat, self.generator)
            step = step._replace(observation=step.observation[:, : layout(self._rules).size])
        self.last = step
        return {"observation": step.observation, "action_mask": step.action_mask, "forced": self._forced(step)}

    def _forced(self, step: BatchStep) -> NDArray[np.bool_]:
        if not a_miss_only_loses(self._rules):
            return np.zeros(self.num_envs, bool)
        return np.asarray(~good_shots(self._rules, step.observation, step.action_mask).any(axis=1))

    # The games are rows of one batch, not objects, so they share this object's attributes.

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise NotImplementedError("The games of a batch have no attributes of their own.")

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        raise NotImplementedError("The games of a batch have no methods of their own.")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[None]:
        return [None] * self.num_envs

    def close(self) -> None:
        """There is nothing to release."""
