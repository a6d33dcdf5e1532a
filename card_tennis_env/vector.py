"""One seat of many matches against any agent: Gymnasium's vector environment, and the games behind it and SB3's."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from .aec import NO_OPTIONS, PLAYERS, ResetOptions, reset_options, seat_of
from .agent import Agent, AgentOrName, Flags, Floats, Masks, checked_opponent, reseed
from .engine.batch import BatchEnv
from .engine.state import NO_SERVER
from .engine.stepping import BatchStep, Seeds, seeds_from
from .game.chance import checked_seed
from .game.errors import CardTennisError
from .gym import IllegalActionRule, checked_autoreset_mode, sync_advice
from .observation import layout
from .seat import Seat, after_replies
from .spaces import ActionSpace, vector_space

Info = dict[str, Any]
BatchSeed = int | Sequence[int | None] | None  # for the batch, or for each game
_SHARED = ("rules", "last_point", "opponent", "render_mode", "metadata", "spec")  # the same for every game
_NOT_IN_A_BATCH = ("render_mode", "render_view", "max_cycles", "max_episode_steps", "info")


class Outcome(NamedTuple):
    """What came of a step, with a row for each game. The fields after `done` mean something only where it is set."""

    rewards: Floats
    done: Flags
    forfeited: Flags
    winner: NDArray[np.int8]
    points_played: NDArray[np.int64]
    last_observation: Floats  # the engine keeps no finished match, so it is the one before, with the deciding point
    last_mask: Masks


class VectorGames:
    """Many matches against one opponent, whose shots are played within each step. A finished match restarts at once.

    `instead` is the advice for what only single environments offer.
    """

    def __init__(self, num_envs: int, seat: str, on_illegal: str, instead: str, options: dict[str, Any]) -> None:
        for name in _NOT_IN_A_BATCH:
            if options.get(name) is not None:
                raise CardTennisError(f"The batch engine has no {name}. {instead}")
        if options.get("compact"):
            raise CardTennisError("Only BatchEnv has compact observations, as an opponent reads the usual ones.")
        for_batch = {name: value for name, value in options.items() if name not in _NOT_IN_A_BATCH}
        self.batch = BatchEnv(num_envs, None, **for_batch)
        self.last_point = bool(self.batch.engine.last_points)  # for our own seat, whatever the opponent is shown
        self._size = layout(self.batch.rules, self.last_point).size
        self._seat, self._on_illegal = seat_of("seat", seat), IllegalActionRule(on_illegal)
        self.set_opponent(None)
        self._last: BatchStep | None = None
        self._points_played = np.zeros(self.batch.num_envs, np.int64)

    @property
    def opponent(self) -> Agent | None:
        return self._opponent.agent

    def set_opponent(self, opponent: AgentOrName | None) -> None:
        rules = self.batch.rules
        self._opponent = Seat(checked_opponent(opponent, rules), rules, self.batch.num_envs)
        if self._opponent.last_point:
            self.batch.engine.show_last_points()

    def observations(self) -> Floats:
        return self._playing().observation[:, : self._size].copy()

    def masks(self) -> Masks:
        return self._playing().action_mask.copy()

    def reset(
        self,
        generator: np.random.Generator,
        seed: BatchSeed = None,
        options: Sequence[ResetOptions] = (),
        where: Flags | None = None,
    ) -> None:
        """Start another match in every game, or in those of `where`. `options` has an item for each game, or none."""
        batch = self.batch
        if where is not None:
            self._playing()
            seeds = self._seeds(seed, where)
        elif seed is None or isinstance(seed, int):
            where = np.ones(batch.num_envs, bool)
            batch.reset(seed)
            seeds = batch.engine.games["seed"].copy()
            if seed is not None:
                reseed(self.opponent, seed)
        else:
            where = np.ones(batch.num_envs, bool)
            if not len(batch.engine.games):
                batch.reset()
            seeds = self._seeds(seed, where)

        chosen = [one for one, wanted in zip(options, where, strict=False) if wanted]
        servers = [NO_SERVER if one.server is None else one.server for one in chosen]
        batch.engine.restart(where, seeds, servers or NO_SERVER, [one.decks for one in chosen] or None)
        self._opponent.new_matches(where)
        self._points_played[where] = 0
        self._go_on_from(batch.engine.look(), generator)

    def step(self, actions: ArrayLike, generator: np.random.Generator, resting: Flags | None = None) -> Outcome:
        """Play our shot in every game but the resting ones, and then the opponent's."""
        before, batch = self._playing(), self.batch
        shots = batch.checked_actions(actions)
        moving = batch.engine.every_game if resting is None else ~resting
        forfeited = self._forfeit(moving & ~_allowed(before.action_mask, shots), shots)
        step = self._go_on_from(batch.step(shots, where=moving & ~forfeited), generator)

        done = step.done | forfeited
        self._points_played[step.point_length > 0] += 1
        points_played = self._points_played.copy()
        self._points_played[done] = 0
        rewards = np.where(forfeited, -1, step.rewards[:, self._seat])
        winner = np.where(forfeited, 1 - self._seat, step.point_winner)
        last_observation = before.observation[:, : self._size]
        if self.last_point and step.done.any():
            last_observation[step.done, layout(batch.rules).size :] = batch.last_points(self._seat)[step.done]
        return Outcome(rewards, done, forfeited, winner, points_played, last_observation, before.action_mask)

    def _forfeit(self, illegal: Flags, shots: NDArray[np.int64]) -> Flags:
        """Give up the matches with an illegal action, unless the step is to raise for them."""
        if not (self._on_illegal.forfeits and illegal.any()):
            return np.zeros_like(illegal)
        game = illegal.argmax()
        self._on_illegal.warn_once(f"Game {game} was given action {shots[game]}.")
        self.batch.engine.restart(illegal, self.batch.engine.next_seeds(illegal))
        self._opponent.new_matches(illegal)
        return illegal

    def _seeds(self, seed: BatchSeed, where: Flags) -> Seeds:
        """Games that are given none go on to their next match."""
        count = self.batch.num_envs
        if isinstance(seed, int):
            return seeds_from(checked_seed(seed), count)[where]
        seeds = self.batch.engine.next_seeds(where)
        if seed is not None:
            for place, game in enumerate(np.flatnonzero(where).tolist()):
                if seed[game] is not None:
                    seeds[place] = checked_seed(seed[game])
        return seeds

    def _go_on_from(self, step: BatchStep, generator: np.random.Generator) -> BatchStep:
        self._last = None  # and so it stays if the opponent fails, or we would play its turn
        self._last = after_replies(self.batch, step, self._opponent, generator, self._seat)
        return self._last

    def _playing(self) -> BatchStep:
        if self._last is None:
            raise RuntimeError("No games are in play. Call reset() first.")
        return self._last


def _allowed(masks: Masks, actions: NDArray[np.int64]) -> Flags:
    in_range = (actions >= 0) & (actions < masks.shape[1])
    return in_range & (masks[np.arange(len(masks)), np.where(in_range, actions, 0)] == 1)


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
        self.autoreset_mode = checked_autoreset_mode(autoreset_mode)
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


def _warn_of_old_statistics() -> None:
    """Warn of a Gymnasium whose statistics are wrong in this mode. RLlib pins one, so it cannot be ruled out."""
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
