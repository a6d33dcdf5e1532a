"""The single Gymnasium environment: one seat of a match, against any agent."""

import warnings
from copy import deepcopy
from os import PathLike, fspath
from typing import Any
from weakref import WeakValueDictionary

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from .aec import PLAYERS, CardTennisEnv, seat_of
from .agent import Agent, AgentOrName, Flags, Floats, checked_opponent, name_of, needs_copies, sample_evenly
from .engine.tables import good_replies
from .game.errors import CardTennisError, IllegalAction, one_of
from .game.rules import Rules
from .observation import Observation, for_each_action, layout, observe
from .seat import Seat, can_be_copied

_MODES = {mode.name.lower(): mode for mode in AutoresetMode}
_SEATED: WeakValueDictionary[int, "SingleSeatEnv"] = WeakValueDictionary()  # by an agent's id: the env it plays in


class SingleSeatEnv(gymnasium.Env[Floats, np.int64]):
    """What `gymnasium.make("CardTennis-v0")` returns: one seat of a match, with the other played by `opponent`.

    That is an agent, its name or a Bot's path; with None the other seat plays at random. Other keywords go to the AEC
    environment.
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
        self._player, self._other_player = PLAYERS[own_seat], PLAYERS[1 - own_seat]
        self._on_illegal = IllegalActionRule(on_illegal)
        self._aec = CardTennisEnv(**{"render_view": self._player, **options})
        self._playing = False
        self.rules, self.last_point = self._aec.rules, self._aec.last_point
        self._opponent = Seat(None, self.rules)
        self._spec: EnvSpec | None = None
        self.set_opponent(opponent)
        self.metadata, self.render_mode = deepcopy(self.metadata), self._aec.render_mode
        self.observation_space = self._aec.observation_space(self._player)["observation"]
        self.action_space = self._aec.action_space(self._player)

    @property
    def opponent(self) -> Agent | None:
        """The agent in the other seat, or None for random play. Assign to it to change it."""
        return self._opponent.agent

    @opponent.setter
    def opponent(self, opponent: AgentOrName | None) -> None:
        self.set_opponent(opponent)

    def set_opponent(self, opponent: AgentOrName | None) -> None:
        """From its next shot on, the other seat is played by this agent, name or Bot's path.

        Under Stable-Baselines3, call this with `env_method`: its `set_attr` reaches only the outermost wrapper.
        """
        agent = checked_opponent(opponent, self.rules)
        self._free_opponent()
        if agent is not None and needs_copies(agent):
            agent = self._itself_or_a_copy(agent)
        self._opponent = Seat(agent, self.rules)
        self._forced_misses = _ForcedMisses(self.rules) if self._may_skip_forced_misses() else None
        if self._playing:
            self._opponent.start(self.np_random)

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec and isinstance(spec.kwargs.get("opponent"), PathLike):  # which `to_json` would refuse
            spec.kwargs["opponent"] = fspath(spec.kwargs["opponent"])
        self._spec = spec

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self._aec.reset(seed, options)
        self._opponent.start(self.np_random, seed)
        self._let_opponent_play()  # at most a serve, so nothing is won or lost yet
        return self._observe()

    def step(self, action: np.int64 | int) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        if not self._playing:
            raise gymnasium.error.ResetNeeded("No match is in play. Call reset() first.")
        aec, player = self._aec, self._player
        try:
            aec.step(action)
        except IllegalAction as error:
            if not self._on_illegal.forfeits:
                raise
            return self._forfeit(error)
        reward = aec.rewards[player] + self._let_opponent_play()
        vector, info = self._observe()
        return vector, reward, aec.terminations[player], aec.truncations[player], info

    def action_masks(self) -> Flags:
        """The legal actions, under the name that MaskablePPO looks for."""
        return self._aec.observe(self._player)["action_mask"].view(bool)

    def render(self) -> Any:
        return self._aec.render()

    def close(self) -> None:
        self._free_opponent()

    def _free_opponent(self) -> None:
        if _SEATED.get(id(self.opponent)) is self:
            del _SEATED[id(self.opponent)]

    def _itself_or_a_copy(self, agent: Agent) -> Agent:
        """Copy an agent that plays in another env already. Gymnasium's own vector hands one agent to all its envs."""
        if _SEATED.setdefault(id(agent), self) is self:
            return agent
        if can_be_copied(agent):
            return deepcopy(agent)
        advice = "If it remembers anything, make one for each."
        warnings.warn(f"{name_of(agent)} cannot be copied, so several environments share it. {advice}", stacklevel=3)
        return agent

    def _may_skip_forced_misses(self) -> bool:
        """Whether the opponent allows it, and no observation, reward or memory can tell which card it gave up."""
        if self.last_point or self._opponent.remembers:
            return False
        allowed = getattr(self.opponent, "skips_forced_misses", False)
        return allowed and self.rules.classic and self.rules.independent_points

    def _let_opponent_play(self) -> float:
        aec, player, reward = self._aec, self._player, 0.0
        self._playing = False  # and so it stays if the opponent fails, or we would play its turn
        while not (aec.terminations[player] or aec.truncations[player]):
            if aec.agent_selection == player:
                self._playing = True
                break
            aec.step(self._opponents_action())
            reward += aec.rewards[player]
        return reward

    def _opponents_action(self) -> int:
        if self._opponent.last_point:
            observation = observe(self._aec.view(self._other_player), last_point=True)
        else:
            observation = self._aec.uncopied_observation()  # the seat gives its agent a copy
        if self._forced_misses and observation in self._forced_misses:
            return sample_evenly(observation["action_mask"], self.np_random)  # one draw, as if it had been asked
        return self._opponent.act(observation, self.np_random)

    def _observe(self) -> tuple[Floats, dict[str, Any]]:
        observation = self._aec.observe(self._player)
        info = self._aec.infos[self._player].copy()
        for name in ("winner", "last_point"):  # vector wrappers stack infos by key, and None stacks with nothing
            if name in info and info[name] is None:
                del info[name]
        info["action_mask"] = observation["action_mask"]
        return observation["observation"], info

    def _forfeit(self, error: IllegalAction) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        self._on_illegal.warn_once(str(error))
        self._playing = False
        vector, info = self._observe()
        winner = self._aec.players_in_info[PLAYERS.index(self._other_player)]
        cause = str(error) if isinstance(winner, str) else True  # info="numeric" holds no words
        return vector, -1.0, True, False, {**info, "winner": winner, "illegal_action": cause}


class _ForcedMisses:
    """The Classic positions in which the mover has no good card."""

    def __init__(self, rules: Rules) -> None:
        start = layout(rules).start
        self._direction_at = start["directions"]
        self._ball_at = slice(start["ball"], start["ball"] + rules.ranks)
        self._good = for_each_action(good_replies(rules)).astype(np.int8)  # [direction + 1, ball, action]

    def __contains__(self, observation: Observation) -> bool:
        vector = observation["observation"]
        direction, ball = int(vector[self._direction_at]), vector[self._ball_at].argmax()
        return not self._good[direction + 1, ball].dot(observation["action_mask"])


class IllegalActionRule:
    """What an illegal action does. As Gymnasium's tools ignore masks, it may forfeit the match, and not raise."""

    def __init__(self, on_illegal: str) -> None:
        self.forfeits = one_of("on_illegal", on_illegal, ("forfeit", "raise")) == "forfeit"
        self._warned = False

    def warn_once(self, cause: str) -> None:
        if not self._warned:
            advice = 'Choose from action_masks(), or pass on_illegal="raise".'
            warnings.warn(f"An illegal action forfeits the match. {cause} {advice}", stacklevel=4)
        self._warned = True


def sync_advice(mode: AutoresetMode | str) -> str:
    """Say how to get Gymnasium's own vector environment in the same mode. Its default and its keyword are not ours."""
    keywords = f'vectorization_mode="sync", vector_kwargs={{"autoreset_mode": "{checked_autoreset_mode(mode).value}"}}'
    return f"For a vector of single environments, pass {keywords}, and no autoreset_mode beside them."


def checked_autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        return _MODES[one_of("autoreset_mode", mode, _MODES)]
