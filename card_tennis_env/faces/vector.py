"""Gymnasium's vector environment, on the batch engine."""

from typing import Any, ClassVar

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from ..agent import Agent, Floats, checked_agent, reseed
from ..batch.env import BatchEnv, BatchStep
from ..batch.seat import let_opponent_play
from ..encoding.spaces import action_space, vector_space
from ..game.errors import CardTennisError, one_of
from .aec import PLAYERS
from .single import ILLEGAL_ACTION_RULES, warn_of_forfeit

Flags = NDArray[np.bool_]


class SingleSeatVectorEnv(VectorEnv[Floats, NDArray[np.int64], NDArray[Any]]):
    """What `gymnasium.make_vec("CardTennis-v0", n)` returns. Other keywords go to `BatchEnv`."""

    metadata: ClassVar[dict[str, Any]] = {"autoreset_mode": AutoresetMode.SAME_STEP, "render_modes": []}  # type: ignore[misc]

    def __init__(
        self,
        num_envs: int,
        *,
        opponent: Agent | None = None,
        seat: str = "player_0",
        on_illegal: str = "forfeit",
        **options: Any,
    ) -> None:
        for name in {"render_mode", "render_view", "max_cycles"} & options.keys():
            if options.pop(name) is not None:
                raise CardTennisError(f'The batch engine has no {name}. Add vectorization_mode="sync" for that.')
        self.batch = BatchEnv(num_envs, None, **options)
        self.opponent = None if opponent is None else checked_agent(opponent, self.batch.rules)
        self._seat = PLAYERS.index(one_of("seat", seat, PLAYERS))
        self._forfeits = one_of("on_illegal", on_illegal, ILLEGAL_ACTION_RULES) == "forfeit"
        self._warned = False
        self._last: BatchStep | None = None
        self.num_envs, self.rules = self.batch.num_envs, self.batch.rules
        self.single_observation_space, self.single_action_space = (vector_space(self.rules), action_space(self.rules))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        for name in {"decks", "server", "reset_mask"} & (options or {}).keys():
            raise CardTennisError(f'This reset takes no {name}. Add vectorization_mode="sync" for that.')
        super().reset(seed=seed)
        if seed is not None:
            reseed(self.opponent, seed)
        return self._own_turn(self.batch.reset(seed)).observation, self._info()

    def step(self, actions: NDArray[np.int64]) -> tuple[Floats, Floats, Flags, Flags, dict[str, Any]]:
        actions, masks = np.asarray(actions), self.action_masks()
        forfeited = np.zeros(self.num_envs, bool)
        if self._forfeits and actions.shape == (self.num_envs,):
            forfeited = ~(masks & (np.arange(masks.shape[1]) == actions[:, None])).any(axis=1)
        before = self._playing().observation
        if forfeited.any():
            if not self._warned:
                warn_of_forfeit(f"Game {forfeited.argmax()} was given action {actions[forfeited.argmax()]}.")
            self._warned = True
            self.batch._abandon(forfeited)
        step = self._own_turn(self.batch.step(actions, where=~forfeited))
        done, info = step.done | forfeited, self._info()
        if forfeited.any():
            info |= {"illegal_action": forfeited, "_illegal_action": forfeited}
        if done.any():
            final = np.full(self.num_envs, None, object)
            for game in np.flatnonzero(done):  # the engine keeps no picture of a finished match
                final[game] = before[game]
            info |= {"final_obs": final, "_final_obs": done, "final_info": {}, "_final_info": done}
        rewards = np.where(forfeited, -1, step.rewards[:, self._seat])
        return step.observation, rewards, done, np.zeros_like(done), info

    def action_masks(self) -> Flags:
        return self._playing().action_mask.astype(bool)

    def _own_turn(self, step: BatchStep) -> BatchStep:
        self._last = let_opponent_play(self.batch, step, self.opponent, self.np_random, self._seat)
        return self._last

    def _playing(self) -> BatchStep:
        if self._last is None:
            raise RuntimeError("There are no games yet. Call reset() first.")
        return self._last

    def _info(self) -> dict[str, Any]:
        return {"action_mask": self._playing().action_mask, "_action_mask": np.ones(self.num_envs, bool)}
