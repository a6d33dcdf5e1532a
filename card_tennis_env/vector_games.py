"""The games behind Gymnasium's and Stable-Baselines3's vector environments: many matches against one opponent."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .agent import Agent, Flags, Floats, Masks, reseed
from .engine.batch import BatchEnv, after_replies
from .engine.state import NO_SERVER
from .engine.stepping import BatchStep, Seeds, seeds_from
from .game.chance import checked_seed
from .game.errors import CardTennisError
from .observation import layout
from .options import AgentOrName, IllegalActionRule, ResetOptions, checked_opponent, seat_of
from .seat import Seat

BatchSeed = int | Sequence[int | None] | None  # for the batch, or for each game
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
    """A finished match restarts at once. `instead` is the advice for what only single environments offer."""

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
        moving = np.ones(batch.num_envs, bool) if resting is None else ~resting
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
