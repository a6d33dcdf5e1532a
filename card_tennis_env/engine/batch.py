"""The batch environment, and its branches from the middle of a point."""

from collections.abc import Mapping, Sequence
from copy import copy
from itertools import chain
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray

from ..agent import Flags
from ..game.cards import SUITS, Side
from ..game.chance import NEXT_MATCH, checked_seed, random_bits
from ..game.errors import CardTennisError, IllegalAction, one_of, true_or_false, whole_number
from ..game.rules import Rules
from ..game.view import View
from ..spaces import state_space
from . import saving
from .state import NO_SERVER, central_states, in_use
from .stepping import BatchStep, Decks, Engine, Seeds, seeds_from
from .tables import DECK, packed_shot, score_row

Ranks = NDArray[np.intp]  # rank indices
MAX_ENVS = 2**24
REWARDS = ("match", "point")


class BatchEnv:
    """Many matches stepped at once. Every option of `Rules` is a keyword.

    `threads` splits each step of a large batch among up to that many threads. The results are the same for any number.
    With `compact`, observations are int8, a quarter of the size: divide by `layout(rules).scale` to get the usual ones.
    With `last_point`, each observation goes on with the point that has ended since the mover's last shot.
    """

    def __init__(
        self,
        num_envs: int,
        seed: int | None = 0,
        *,
        reward: str = "match",
        threads: int = 1,
        compact: bool = False,
        last_point: bool = False,
        **options: Any,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_ENVS)
        self.rules = Rules().replace(**options)
        self._seed = checked_seed(seed)
        pays_points = one_of("reward", reward, REWARDS) == "point"
        threads, compact = whole_number("threads", threads, 1), true_or_false("compact", compact)
        self.engine = Engine(self.rules, pays_points, threads, compact)  # not public
        if true_or_false("last_point", last_point):
            self.engine.show_last_points()

    @property
    def state_space(self) -> Box:
        """The space of one row of `central_state()`."""
        return state_space(self.rules)

    def reset(
        self,
        seed: int | Sequence[int] | NDArray[np.integer] | None = None,
        *,
        servers: ArrayLike | None = None,
        decks: Decks | None = None,
        mirrored: ArrayLike = False,
    ) -> BatchStep:
        """Start every game afresh.

        `seed` is one number for the batch, or one a game: that game then deals what `Match` and the AEC
        environment deal from it. `servers` replaces the toss of every match with seat 0 or 1. `decks` has
        a list of set deals for each game's first match. In `mirrored` games the two seats swap cards and
        serves. `servers` and `mirrored` take one value for all games, or one a game.
        """
        first_servers = NO_SERVER if servers is None else self._bits("servers", servers)
        if decks is not None and len(decks) != self.num_envs:
            raise CardTennisError(f"decks needs a list of deals for each of the {self.num_envs} games.")
        if isinstance(seed, Sequence) or (isinstance(seed, np.ndarray) and seed.ndim):
            seeds, next_seed = self._checked_seeds(seed), self._seed
        else:
            batch_seed = self._seed if seed is None else checked_seed(seed)  # type: ignore[arg-type]
            seeds, next_seed = seeds_from(batch_seed, self.num_envs), random_bits(batch_seed, NEXT_MATCH)
        self.engine.start(seeds, first_servers, self._bits("mirrored", mirrored), decks)
        self._seed = next_seed
        return self.engine.look()

    def step(self, actions: ArrayLike, where: ArrayLike | None = None, *, out: BatchStep | None = None) -> BatchStep:
        """Play one shot in every game, or in those whose flag in `where` is set. A finished match restarts at once.

        `out` gives the arrays to write into, such as those of the last step, and is then what is returned.
        """
        self._require_games()
        shots = self.checked_actions(actions)
        moving = self.engine.every_game if where is None else self.checked_flags("where", where)
        return self.engine.advance(shots, moving, None if out is None else self._checked_out(out))

    def central_state(self, seats: ArrayLike = 0) -> NDArray[np.float32]:
        """All the cards, for a central critic: a row for each game, as the AEC environment's `state()` gives it.

        `seats` says from whose side: one seat for all games, or one a game, such as `step.player`.
        """
        self._require_games()
        games = self.engine.games
        unmirrored = (self._bits("seats", seats).astype(np.int64) ^ games["mirrored"]).astype(np.int64)
        return central_states(self.rules, games, unmirrored, self.engine.observations(unmirrored))

    def last_points(self, seats: ArrayLike = 0) -> NDArray[np.float32]:
        """A row for each game: its latest finished point, as the pieces that `last_point=True` adds to an observation.

        Unlike a step, this also gives the point that ended a match. `seats` is as for `central_state`.
        """
        self._require_games()
        if not self.engine.last_points:
            raise CardTennisError("This batch keeps no finished points. Make it with last_point=True.")
        return self.engine.last_points.seen_by(np.arange(self.num_envs), self._bits("seats", seats).astype(np.intp))

    def state(self) -> dict[str, NDArray[Any]]:
        """A copy of the whole state, generators included, as plain arrays that `numpy.savez` takes."""
        self._require_games()
        return saving.saved(self.engine, self._seed)

    def restore(self, state: Mapping[str, NDArray[Any]]) -> BatchStep:
        """Go back to what `state()` gave, in a batch of the same size and rules."""
        self._seed = saving.restore(self.engine, self.num_envs, state)
        return self.engine.look()

    def checked_actions(self, actions: ArrayLike) -> NDArray[np.int64]:
        # A whole number for each game, legal or not.
        shots = self._per_game("actions", actions)
        if shots.dtype.kind not in "iu":
            raise IllegalAction(f"Actions are whole numbers, not {shots.dtype}.")
        return shots.astype(np.int64)

    def checked_flags(self, name: str, values: ArrayLike) -> Flags:
        flags = self._per_game(name, values)
        if flags.dtype != bool and not np.isin(flags, (0, 1)).all():
            raise CardTennisError(f"{name} takes True or False for each game, not the games' numbers.")
        return flags.astype(bool)

    def _checked_out(self, out: object) -> BatchStep:
        """The kernel checks no index, so each array must be just what it would have been given anew."""
        if not isinstance(out, BatchStep):
            raise CardTennisError(f"out takes a BatchStep, such as reset() returns, not a {type(out).__name__}.")
        for name, array, (shape, kind) in zip(out._fields, out, self.engine.formats, strict=True):
            if not (
                isinstance(array, np.ndarray) and array.shape == shape and array.dtype == kind and array.flags.carray
            ):
                wanted = f"a writable, C-contiguous NumPy array of {kind} in the shape {shape}"
                raise CardTennisError(f"out.{name} must be {wanted}.")
        _require_no_overlap(out)
        return out

    def _checked_seeds(self, seeds: Any) -> Seeds:
        if not (isinstance(seeds, np.ndarray) and seeds.dtype == np.uint64):
            seeds = np.array([checked_seed(seed) for seed in seeds], np.uint64)
        return self._per_game("seed", seeds)

    def _per_game(self, name: str, values: ArrayLike) -> NDArray[Any]:
        array = np.asarray(values)
        if array.shape != (self.num_envs,):
            raise CardTennisError(f"{name} needs the shape ({self.num_envs},), not {array.shape}.")
        return array

    def _bits(self, name: str, values: ArrayLike) -> NDArray[Any]:
        """0 or 1, for all games or for each."""
        array = self._per_game(name, values) if np.ndim(values) else np.asarray(values)
        if not np.isin(array, (0, 1)).all():
            raise CardTennisError(f"{name} takes only 0 and 1.")
        return array

    def _require_games(self) -> None:
        if not len(self.engine.games):
            raise RuntimeError("There are no games yet. Call reset() first.")


class Branches(BatchEnv):
    """A batch for search: its games can be copied, and can start in the middle of a point."""

    @property
    def hands(self) -> NDArray[np.intp]:
        """The rank indices by [game, seat, side, place]. Places beyond the size of a hand mean nothing."""
        cards = self.engine.games["hands"][:, :, : self.rules.hand_size]
        return cards.reshape(self.num_envs, 2, 2, -1).astype(np.intp) // len(SUITS)

    def fork(self, games: NDArray[np.intp]) -> Self:
        """A new batch of copies of these games."""
        other = copy(self)
        other.num_envs, other.engine = len(games), self.engine.fork(games)
        return other

    def set_draws(self, numbers: Seeds) -> None:
        """Fix each game's next draw by a random number. Like stocks then give like ranks for the same number."""
        games = self.engine.games
        in_stock = in_use(games["stock_size"], DECK)
        games["stock"] = np.sort(np.where(in_stock, games["stock"], np.int16(DECK - 1)), axis=1)
        games["generator"] = numbers

    def lay_out(self, view: View, hands: Sequence[Ranks], stock: Ranks, seeds: Seeds) -> BatchStep:
        """Put every game at this Classic view, with its own guess at the hidden cards.

        `hands` is by [2 * seat + side][game, place], and `stock` by [game, place].
        """
        self.engine.start(seeds, servers=view.score.server, mirrored=False, decks=None)
        games = self.engine.games
        games["first_server"], games["mover"] = NO_SERVER, view.mover
        games["score"] = score_row(view.score)
        for slot, hand in enumerate(hands):
            games["sizes"][:, slot] = hand.shape[1]
            games["hands"][:, slot, : hand.shape[1]] = _any_card(hand)
        games["stock_size"] = stock.shape[1]
        games["stock"][:, : stock.shape[1]] = _any_card(stock)
        _lay_out_played_cards(games, view)
        return self.engine.look()


def _require_no_overlap(out: BatchStep) -> None:
    """Raise if two arrays share memory. One that is no view, and is given once, can overlap only a view."""
    arrays: Sequence[NDArray[Any]] = out
    given_once = len(set(map(id, arrays))) == len(arrays)
    for place, array in enumerate(arrays):
        if given_once and array.base is None:
            continue
        for other_place, other in enumerate(arrays):
            if other_place != place and np.may_share_memory(array, other):  # which is exact for contiguous arrays
                first, second = (out._fields[one] for one in sorted((place, other_place)))
                raise CardTennisError(f"out.{first} and out.{second} overlap. Give each an array of its own.")


def _lay_out_played_cards(games: NDArray[np.void], view: View) -> None:
    lowest = view.rules.lowest
    games["length"] = len(view.shots)
    for number, (card, hand, aim) in enumerate(view.shots):
        games["shots"][:, number] = packed_shot(card.rank - lowest, hand or Side.LEFT, aim or Side.LEFT)
        games["played"][:, number] = _any_card(card.rank - lowest)
    games["discard_size"] = len(view.discards)
    games["discards"][:, : len(view.discards)] = _any_card([card.rank - lowest for card in view.discards])
    for slot, last in enumerate(chain(*view.last_cards)):
        if last is None:
            continue
        games["last_cards"][:, slot] = last.card.rank - lowest + 1
        if last.missed:
            games["missed_balls"][:, slot] = (last.missed.rank - lowest + 1) * last.direction


def _any_card(rank_indices: ArrayLike) -> NDArray[np.intp]:
    """A card of each rank. Suits never matter."""
    return np.asarray(rank_indices, np.intp) * len(SUITS)
