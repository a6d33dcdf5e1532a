"""The Gymnasium environment: one seat, against any agent."""

import warnings
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ..agent import Agent, ask, checked_agent, reseed
from ..game.errors import IllegalAction, one_of
from .aec import PLAYERS, CardTennisEnv

Vector = NDArray[np.float32]
ILLEGAL_ACTION_RULES = ("forfeit", "raise")


def warn_of_forfeit(cause: str) -> None:
    advice = 'Choose from action_masks(), or pass on_illegal="raise".'
    warnings.warn(f"An illegal action forfeits the match. {cause} {advice}", stacklevel=3)


class SingleSeatEnv(gymnasium.Env[Vector, np.int64]):
    """What `gymnasium.make("CardTennis-v0")` returns. Other keywords go to the AEC environment."""

    metadata = CardTennisEnv.metadata

    def __init__(
        self, *, opponent: Agent | None = None, seat: str = "player_0", on_illegal: str = "forfeit", **options: Any
    ) -> None:
        self._seat = one_of("seat", seat, PLAYERS)
        self._forfeits = one_of("on_illegal", on_illegal, ILLEGAL_ACTION_RULES) == "forfeit"
        self._aec = CardTennisEnv(**{"render_view": self._seat, **options})
        self._warned, self._playing = False, False
        self.rules = self._aec.rules
        self._opponent = None if opponent is None else checked_agent(opponent, self.rules)
        self.render_mode = self._aec.render_mode
        self.observation_space = self._aec.observation_space(self._seat)["observation"]
        self.action_space = self._aec.action_space(self._seat)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Vector, dict[str, Any]]:
        super().reset(seed=seed)
        self._aec.reset(seed, options)
        if seed is not None:
            reseed(self._opponent, seed)
        self._playing = True
        self._let_opponent_play()  # at most a serve, so nothing is won or lost yet
        return self._observe()

    def step(self, action: np.int64 | int) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        if not self._playing:
            raise gymnasium.error.ResetNeeded("No match is in play. Call reset() first.")
        aec, seat = self._aec, self._seat
        try:
            aec.step(action)
        except IllegalAction as error:
            if not self._forfeits:
                raise
            return self._forfeit(error)
        reward = aec.rewards[seat] + self._let_opponent_play()
        self._playing = not self._over()
        vector, info = self._observe()
        return vector, reward, aec.terminations[seat], aec.truncations[seat], info

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions, under the name that MaskablePPO looks for."""
        return self._aec.observe(self._seat)["action_mask"].astype(bool)

    def render(self) -> Any:
        return self._aec.render()

    def _over(self) -> bool:
        return self._aec.terminations[self._seat] or self._aec.truncations[self._seat]

    def _let_opponent_play(self) -> float:
        aec, reward = self._aec, 0.0
        while aec.agent_selection != self._seat and not self._over():
            observation = aec.observe(aec.agent_selection)
            if self._opponent is None:
                aec.step(self.np_random.choice(np.flatnonzero(observation["action_mask"])))
            else:
                aec.step(ask(self._opponent, self.rules, observation))
            reward += aec.rewards[self._seat]
        return reward

    def _observe(self) -> tuple[Vector, dict[str, Any]]:
        observation = self._aec.observe(self._seat)
        # Gymnasium's vector wrappers stack infos by key, and a None does not stack with a dict.
        info = {name: value for name, value in self._aec.infos[self._seat].items() if value is not None}
        return observation["observation"], {**info, "action_mask": observation["action_mask"]}

    def _forfeit(self, error: IllegalAction) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        if not self._warned:
            warn_of_forfeit(str(error))
        self._warned, self._playing = True, False
        vector, info = self._observe()
        winner = PLAYERS[1 - PLAYERS.index(self._seat)]
        return vector, -1.0, True, False, {**info, "winner": winner, "illegal_action": str(error)}
