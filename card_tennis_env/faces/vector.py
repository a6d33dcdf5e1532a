"""Gymnasium's vector environment, on the batch engine."""

import warnings
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from ..agent import Agent, Flags, Floats, Masks
from ..encoding.spaces import ActionSpace, vector_space
from ..game.chance import checked_seed
from ..game.errors import CardTennisError, one_of
from .options import NO_OPTIONS, PLAYERS, AgentOrName, reset_options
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
