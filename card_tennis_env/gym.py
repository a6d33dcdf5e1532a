"""The Gymnasium environments: one seat against any agent, in one match or in many."""

import warnings
from copy import deepcopy
from os import PathLike, fspath
from typing import Any
from weakref import WeakValueDictionary

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from .aec import CardTennisEnv
from .agent import Agent, Flags, Floats, Masks, name_of, needs_copies, sample_evenly
from .engine.tables import good_replies
from .game.chance import checked_seed
from .game.errors import CardTennisError, IllegalAction, one_of
from .game.rules import Rules
from .observation import Observation, for_each_action, layout, observe
from .options import NO_OPTIONS, PLAYERS, AgentOrName, IllegalActionRule, checked_opponent, reset_options, seat_of
from .seat import Seat, can_be_copied
from .spaces import ActionSpace, vector_space
from .vector_games import BatchSeed, Outcome, VectorGames

Info = dict[str, Any]
_MODES = {mode.name.lower(): mode for mode in AutoresetMode}
_SHARED = ("rules", "last_point", "opponent", "render_mode", "metadata", "spec")  # the same for every game


class SingleSeatVectorEnv(VectorEnv[Floats, NDArray[np.int64], NDArray[Any]]):
    """What `gymnasium.make_vec("CardTennis-v0", n)` returns. Other keywords go to `BatchEnv`.

    The engine restarts a match as it ends. In the other autoreset modes that game rests, and shows the end of the old
    match, until the next step or a reset.
    """

    def __init__(
        self,
        num_envs: int,
        *,
        opponent: AgentOrName | None = None,
        seat: str = "player_0",
        on_illegal: str = "forfeit",
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        **options: Any,
    ) -> None:
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        if self.autoreset_mode == AutoresetMode.SAME_STEP:
            _warn_of_old_statistics()
        self.metadata = {"autoreset_mode": self.autoreset_mode, "render_modes": []}
        self._instead = sync_advice(self.autoreset_mode)
        self._games = VectorGames(num_envs, seat, on_illegal, self._instead, options)
        self.set_opponent(opponent)
        self.batch = self._games.batch
        self.num_envs, self.rules = self.batch.num_envs, self.batch.rules
        self.last_point = self._games.last_point
        self.single_observation_space = vector_space(self.rules, self.last_point)
        self.single_action_space = ActionSpace(self.rules)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._resting = np.zeros(self.num_envs, bool)
        self._ended: Outcome | None = None  # the step that put them to rest

    @property
    def opponent(self) -> Agent | None:
        """The agent in the other seat of every game, or None for random play. Assign to it to change it."""
        return self._games.opponent

    @opponent.setter
    def opponent(self, opponent: AgentOrName | None) -> None:
        self.set_opponent(opponent)

    def set_opponent(self, opponent: AgentOrName | None) -> None:
        """From its next shot on, the other seat of every game is played by this agent, name or Bot's path."""
        self._games.set_opponent(opponent)

    def reset(self, *, seed: BatchSeed = None, options: dict[str, Any] | None = None) -> tuple[Floats, Info]:
        """`seed` may be a list, and `options` may hold a `reset_mask`, as in Gymnasium's own vector environments."""
        options = dict(options or {})
        flags = options.pop("reset_mask", None)
        where = None if flags is None else self.batch.checked_flags("reset_mask", flags)
        each = reset_options(options, self.rules)
        seed = self._reseeded(seed)
        restarting = where
        if where is not None and seed is None and each == NO_OPTIONS:
            restarting = where & ~self._resting  # the others have a new match waiting
        self._games.reset(self.np_random, seed, () if each == NO_OPTIONS else [each] * self.num_envs, restarting)
        self._resting[slice(None) if where is None else where] = False
        return self._observations(), self._info()

    def step(self, actions: NDArray[np.int64]) -> tuple[Floats, Floats, Flags, Flags, Info]:
        if self.autoreset_mode == AutoresetMode.DISABLED and self._resting.any():
            advice = 'Call reset(options={"reset_mask": terminations}) first.'
            raise gymnasium.error.ResetNeeded(f"The match in game {self._resting.argmax()} is over. {advice}")
        outcome = self._games.step(actions, self.np_random, self._resting)
        if self.autoreset_mode != AutoresetMode.SAME_STEP:
            self._resting, self._ended = outcome.done.copy(), outcome
        info = self._info()
        if outcome.forfeited.any():
            info |= _keyed("illegal_action", outcome.forfeited.copy(), outcome.forfeited)
        if outcome.done.any():
            info |= _final_step(outcome) if self.autoreset_mode == AutoresetMode.SAME_STEP else _result(outcome)
        return self._observations(), outcome.rewards, outcome.done, np.zeros(self.num_envs, bool), info

    def action_masks(self) -> Flags:
        return self._masks().view(bool)

    def render(self) -> None:
        raise CardTennisError(f"The batch engine draws nothing. {self._instead}")

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """For each game, what a single environment's method would return, or its attribute."""
        if name == "action_masks":
            return tuple(self.action_masks(*args, **kwargs))
        if name == "set_opponent":
            self.set_opponent(*args, **kwargs)
            return (None,) * self.num_envs
        if name in ("observation_space", "action_space"):
            return (getattr(self, f"single_{name}"),) * self.num_envs
        if name in _SHARED:
            return (getattr(self, name),) * self.num_envs
        raise AttributeError(f"The games of a batch have no {name} of their own. {self._instead}")

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        if name != "opponent" or isinstance(values, list | tuple):
            raise CardTennisError(f"A batch can only be given one opponent for all its games. {self._instead}")
        self.opponent = values

    def _reseeded(self, seed: Any) -> BatchSeed:
        """Check the seed, and start from it the generator that the opponent draws from."""
        if seed is None:
            return None
        if not np.ndim(seed):
            super().reset(seed=checked_seed(seed))
            return checked_seed(seed)
        if len(seed) != self.num_envs:
            raise CardTennisError(f"seed must be one number, or a list of {self.num_envs}, not of {len(seed)}.")
        seeds = [None if one is None else checked_seed(one) for one in seed]
        if given := [one for one in seeds if one is not None]:
            self.np_random = np.random.default_rng(given)
        return seeds

    def _observations(self) -> Floats:
        observations = self._games.observations()
        if self._ended is not None:
            observations[self._resting] = self._ended.last_observation[self._resting]
        return observations

    def _masks(self) -> Masks:
        masks = self._games.masks()
        if self._ended is not None:
            masks[self._resting] = self._ended.last_mask[self._resting]
        return masks

    def _info(self) -> Info:
        return _keyed("action_mask", self._masks(), np.ones(self.num_envs, bool))


def sync_advice(mode: AutoresetMode | str) -> str:
    """How to get Gymnasium's own vector environment in the same mode. Its default is not ours, nor is its keyword."""
    keywords = f'vectorization_mode="sync", vector_kwargs={{"autoreset_mode": "{_autoreset_mode(mode).value}"}}'
    return f"For a vector of single environments, pass {keywords}, and no autoreset_mode beside them."


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        return _MODES[one_of("autoreset_mode", mode, _MODES)]


def _warn_of_old_statistics() -> None:
    """RLlib pins such a Gymnasium, so it cannot be ruled out."""
    if tuple(map(int, gymnasium.__version__.split(".")[:2])) < (1, 4):
        warnings.warn(
            f"With same-step resets, the RecordEpisodeStatistics of Gymnasium {gymnasium.__version__} loses the first "
            'step of each match, and its reward. Upgrade to 1.4, or pass autoreset_mode="next_step".',
            stacklevel=4,
        )


def _keyed(name: str, values: Any, games: Flags) -> Info:
    """An entry of a vector info, beside the flags that say which games it holds for."""
    return {name: values, f"_{name}": games.copy()}


def _result(outcome: Outcome) -> Info:
    done = outcome.done
    winners = np.where(done, np.array(PLAYERS, object)[outcome.winner], None)  # type: ignore[call-overload]
    result = _keyed("winner", winners, done) | _keyed("points_played", np.where(done, outcome.points_played, 0), done)
    if outcome.forfeited.any():
        result |= _keyed("illegal_action", outcome.forfeited.copy(), outcome.forfeited)
    return result


def _final_step(outcome: Outcome) -> Info:
    observations = np.full(len(outcome.done), None, object)
    for game in np.flatnonzero(outcome.done):
        observations[game] = outcome.last_observation[game].copy()  # or it would keep the whole batch alive
    return _keyed("final_obs", observations, outcome.done) | _keyed("final_info", _result(outcome), outcome.done)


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
            observation = self._aec.observe(self._other_player)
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
