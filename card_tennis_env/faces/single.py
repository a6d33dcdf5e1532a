"""The Gymnasium environment: one seat, against any agent."""

import warnings
from copy import copy, deepcopy
from os import PathLike, fspath
from typing import Any
from weakref import WeakValueDictionary

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from ..agent import Agent, checked_action, is_recurrent, may_remember, name_of, reseed
from ..batch_agent import BatchAgent, can_be_copied
from ..encoding.layout import layout
from ..encoding.observation import observe
from ..game.actions import action_count
from ..game.errors import CardTennisError, IllegalAction
from .aec import CardTennisEnv
from .masked_spaces import MaskedDiscrete
from .options import PLAYERS, AgentOrName, IllegalActionRule, checked_opponent, seat_of
from .vector import sync_advice

Vector = NDArray[np.float32]
_SEATED: WeakValueDictionary[int, "SingleSeatEnv"] = WeakValueDictionary()  # by an agent's id: the env it plays in


class SingleSeatEnv(gymnasium.Env[Vector, np.int64]):
    """What `gymnasium.make("CardTennis-v0")` returns: one seat of a match, with the other played by `opponent`.

    That is an agent, its name or a Bot's path; with None the other seat plays at random. Other keywords go to the AEC
    environment. Stored specs name this class and its module, so both keep their names.
    """

    metadata = CardTennisEnv.metadata

    def __init__(
        self,
        *,
        opponent: AgentOrName | None = None,
        seat: str = "player_0",
        on_illegal: str = "forfeit",
        **options: Any,
    ) -> None:
        if "autoreset_mode" in options:
            raise CardTennisError(f"A single environment never resets itself. {sync_advice(options['autoreset_mode'])}")
        own_seat = seat_of("seat", seat)
        self._seat, self._other_seat = PLAYERS[own_seat], PLAYERS[1 - own_seat]
        self._on_illegal = IllegalActionRule(on_illegal)
        self._aec = CardTennisEnv(**{"render_view": self._seat, **options})
        self._playing = False
        self.rules, self.last_point = self._aec.rules, self._aec.last_point
        self._opponent: Agent | None = None
        self._spec: EnvSpec | None = None
        self.set_opponent(opponent)
        self.metadata, self.render_mode = deepcopy(self.metadata), self._aec.render_mode
        self.observation_space = self._aec.observation_space(self._seat)["observation"]
        self.action_space = MaskedDiscrete(action_count(self.rules))

    @property
    def opponent(self) -> Agent | None:
        """The agent in the other seat, or None for random play. Assign to it to change it."""
        return self._opponent

    @opponent.setter
    def opponent(self, opponent: AgentOrName | None) -> None:
        self.set_opponent(opponent)

    def set_opponent(self, opponent: AgentOrName | None) -> None:
        """From its next shot on, the other seat is played by this agent, name or Bot's path.

        Under Stable-Baselines3, call this with `env_method`: its `set_attr` reaches only the outermost wrapper.
        """
        agent = checked_opponent(opponent, self.rules)
        self._free_opponent()
        # A recurrent agent's state is kept here, so it needs no copy, and what it remembers in `act` is left alone.
        self._recurrent = BatchAgent(agent, self.rules, 1) if is_recurrent(agent) else None
        self._opponent = agent if agent is None or self._recurrent else self._seated(agent)
        self._opponent_is_seeded = False
        if self._playing:
            self._reset_opponent(None)

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec and isinstance(spec.kwargs.get("opponent"), PathLike):  # which `to_json` would refuse
            spec.kwargs["opponent"] = fspath(spec.kwargs["opponent"])
        self._spec = spec

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Vector, dict[str, Any]]:
        super().reset(seed=seed)
        self._aec.reset(seed, options)
        self._reset_opponent(seed)
        self._let_opponent_play()  # at most a serve, so nothing is won or lost yet
        return self._observe()

    def step(self, action: np.int64 | int) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        if not self._playing:
            raise gymnasium.error.ResetNeeded("No match is in play. Call reset() first.")
        aec, seat = self._aec, self._seat
        try:
            aec.step(action)
        except IllegalAction as error:
            if not self._on_illegal.forfeits:
                raise
            return self._forfeit(error)
        reward = aec.rewards[seat] + self._let_opponent_play()
        vector, info = self._observe()
        return vector, reward, aec.terminations[seat], aec.truncations[seat], info

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions, under the name that MaskablePPO looks for."""
        return self._aec.observe(self._seat)["action_mask"].view(bool)

    def render(self) -> Any:
        return self._aec.render()

    def close(self) -> None:
        self._free_opponent()

    def _free_opponent(self) -> None:
        if _SEATED.get(id(self._opponent)) is self:
            del _SEATED[id(self._opponent)]

    def _seated(self, agent: Agent) -> Agent:
        """The agent itself, or a copy if it plays in another env already. A vector env hands one agent to all."""
        if _SEATED.setdefault(id(agent), self) is self:
            return agent
        if not may_remember(agent):
            return copy(agent)  # which shares any network, and gets a generator of its own at the first reset
        if can_be_copied(agent):
            return deepcopy(agent)
        advice = "If it remembers anything, make one for each."
        warnings.warn(f"{name_of(agent)} cannot be copied, so several environments share it. {advice}", stacklevel=3)
        return agent

    def _reset_opponent(self, seed: int | None) -> None:
        """One with no memory needs only seeding, and then draws on from match to match."""
        if (opponent := self._opponent) is None:
            return
        if self._recurrent:
            self._recurrent.new_matches()
        elif seed is not None:
            reseed(opponent, seed)
        elif may_remember(opponent) or not self._opponent_is_seeded:
            reseed(opponent, int(self.np_random.integers(2**31)))
        self._opponent_is_seeded = True

    def _let_opponent_play(self) -> float:
        aec, seat, reward = self._aec, self._seat, 0.0
        self._playing = False  # and so it stays if the opponent fails, or we would play its turn
        while not (aec.terminations[seat] or aec.truncations[seat]):
            if aec.agent_selection == seat:
                self._playing = True
                break
            self._play_opponents_shot()
            reward += aec.rewards[seat]
        return reward

    def _play_opponents_shot(self) -> None:
        aec, opponent = self._aec, self._opponent
        if self._recurrent:
            seen = observe(aec.view(self._other_seat), last_point=True)
            rows = seen["observation"][None], seen["action_mask"][None]
            aec.step(self._recurrent.choose(np.arange(1), *rows, self.np_random)[0])
            return
        observation = aec.last()[0]
        if self.last_point:
            observation["observation"] = observation["observation"][: layout(self.rules).size]
        if opponent is None:
            (legal,) = observation["action_mask"].nonzero()
            aec.step(legal[self.np_random.integers(len(legal))])
            return
        action = opponent.act(observation)
        try:
            aec.step(action)
        except IllegalAction:  # the agent may have edited its observation, so it is blamed with a new one
            aec.step(checked_action(opponent, self.rules, aec.last()[0], action))

    def _observe(self) -> tuple[Vector, dict[str, Any]]:
        observation = self._aec.observe(self._seat)
        info = self._aec.infos[self._seat].copy()
        for name in ("winner", "last_point"):  # vector wrappers stack infos by key, and None stacks with nothing
            if name in info and info[name] is None:
                del info[name]
        info["action_mask"] = observation["action_mask"]
        return observation["observation"], info

    def _forfeit(self, error: IllegalAction) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        self._on_illegal.warn_once(str(error))
        self._playing = False
        vector, info = self._observe()
        winner = self._aec.players_in_info[PLAYERS.index(self._other_seat)]
        cause = str(error) if isinstance(winner, str) else True  # info="numeric" holds no words
        return vector, -1.0, True, False, {**info, "winner": winner, "illegal_action": cause}
