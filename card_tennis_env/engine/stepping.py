"""Many matches as arrays, and the kernel's calls on them. It trusts its callers: `BatchEnv` does the checking."""

from collections.abc import Sequence
from copy import copy
from functools import cache
from itertools import starmap
from types import ModuleType
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..agent import Flags
from ..game.actions import action_count
from ..game.chance import NEXT_MATCH, random_bits
from ..game.errors import IllegalAction
from ..game.rules import Rules
from ..observation import SIDE_VALUES, last_point_layout, layout
from .state import GAME, NO_SERVER, SET_DEAL, set_deals_from
from .tables import compact_tables, kind_of, rule_book, score_table, unpacked_shot
from .threads import share_out

Seeds = NDArray[np.uint64]
Decks = Sequence[Sequence[str]]  # [game][deal]
_SEATS, _SIDES = np.arange(2), np.array(SIDE_VALUES, np.int8)


class BatchStep(NamedTuple):
    """What `reset` and `step` return: arrays with a row for each game. Without `out`, they are new each time."""

    observation: NDArray[np.float32]  # [games, size]: the mover's; int8 in a compact batch
    action_mask: NDArray[np.int8]  # [games, actions]: the mover's
    player: NDArray[np.int8]  # [games]: the seat that moves next
    rewards: NDArray[np.float32]  # [games, seat]: what this step paid
    done: NDArray[np.bool_]  # [games]: a match ended, and the fields above `rewards` show the next one
    point_server: NDArray[np.int8]  # [games]: who served the point that this step ended, or -1
    point_winner: NDArray[np.int8]  # [games]: who won it, or -1
    point_length: NDArray[np.int8]  # [games]: its shots, a miss included, or 0


class Engine:
    """The games of a batch, and the kernel's calls on them.

    After `start`, `restart` or any change to `games`, call `look` before `advance`.
    """

    def __init__(self, rules: Rules, pays_points: bool, threads: int, compact: bool) -> None:
        self.rules, self._threads = rules, threads
        self._tables = rule_book(rules, pays_points), score_table(rules)
        self._step_tables = compact_tables(rules, pays_points) if compact else self._tables
        self._dtype = np.int8 if compact else np.float32
        self._size, self._actions = layout(rules).size, action_count(rules)
        self.last_points: LastPoints | None = None
        self.load(np.zeros(0, GAME), np.zeros((0, 0), SET_DEAL))

    def show_last_points(self) -> None:
        """From now on, the observations of a step are those of `last_point=True`."""
        self.last_points = self.last_points or LastPoints(self.rules, len(self.games))
        self._set_formats()

    def load(self, games: NDArray[np.void], set_deals: NDArray[np.void]) -> None:
        self.games, self.set_deals = games, set_deals
        self._kind = kind_of(self.rules, set_deals)
        self.last_points = self.last_points and LastPoints(self.rules, len(games))
        self.every_game = np.ones(len(games), bool)  # kept, as making it takes a tenth of a small step
        self._legal = np.zeros(len(games), np.uint64)  # each game's mask as bits, which no caller can spoil
        self._order = np.zeros(len(games), np.uint32)  # the kernel's scratch space
        self._set_formats()

    def _set_formats(self) -> None:
        count, size = len(self.games), layout(self.rules, bool(self.last_points)).size
        formats: dict[str, tuple[tuple[int, ...], type]] = {
            "observation": ((count, size), self._dtype),
            "action_mask": ((count, self._actions), np.int8),
            "player": ((count,), np.int8),
            "rewards": ((count, 2), np.float32),
            "done": ((count,), np.bool_),
            "point_server": ((count,), np.int8),
            "point_winner": ((count,), np.int8),
            "point_length": ((count,), np.int8),
        }
        # The shape and type of each field of a BatchStep. NumPy compares and allocates sooner by a dtype.
        self.formats = [(shape, np.dtype(kind)) for shape, kind in formats.values()]

    def start(self, seeds: Seeds, servers: ArrayLike, mirrored: ArrayLike, decks: Decks | None) -> None:
        """Replace all games. `servers` holds for their later matches too."""
        self.load(*self._opened(seeds, servers, mirrored, decks))

    def restart(self, where: Flags, seeds: Seeds, servers: ArrayLike = NO_SERVER, decks: Decks | None = None) -> None:
        """Start another match in some games. The other arguments have a row for each of those, for this match only."""
        games, set_deals = self._opened(seeds, servers, self.games["mirrored"][where], decks)
        games["first_server"] = self.games["first_server"][where]
        self.games[where] = games
        if self.last_points:
            self.last_points.forget(where)
        deals = set_deals.shape[1]
        if (missing := deals - self.set_deals.shape[1]) > 0:
            self.set_deals = np.hstack([self.set_deals, np.zeros((len(self.games), missing), SET_DEAL)])
            self._kind = kind_of(self.rules, self.set_deals)
        self.set_deals[where, :deals] = set_deals

    def next_seeds(self, where: Flags) -> Seeds:
        """The seeds of the matches that would follow in these games."""
        return np.array([random_bits(seed, NEXT_MATCH) for seed in self.games["seed"][where].tolist()], np.uint64)

    def fork(self, games: NDArray[np.intp]) -> Self:
        """A new engine, with copies of these games."""
        other = copy(self)
        other.load(self.games.take(games), self.set_deals.take(games, axis=0))  # indexing copies field by field
        other._legal = self._legal[games]
        return other

    def look(self) -> BatchStep:
        """A step in which nobody moves. It may be the one that compiles the kernel, so it takes no helpers."""
        return self._advance(np.zeros(len(self.games), np.int64), np.zeros(len(self.games), bool), None, threads=1)

    def advance(self, actions: NDArray[np.int64], moving: Flags, out: BatchStep | None = None) -> BatchStep:
        """If a moving game's action is illegal, no game moves."""
        return self._advance(actions, moving, out, self._threads)

    def observations(self, seats: NDArray[np.int64]) -> NDArray[np.float32]:
        """What one seat of each game sees, on the move or not. These are the kernel's seats, before any mirroring."""
        vectors = np.zeros((len(seats), self._size), np.float32)
        kernel().look(self.games, *self._tables, self._kind, seats, vectors)
        return vectors

    def _advance(self, actions: NDArray[np.int64], moving: Flags, out: BatchStep | None, threads: int) -> BatchStep:
        arrays = tuple(out or starmap(np.empty, self.formats))  # Numba takes a plain tuple sooner
        batch = self.games, *self._step_tables, self.set_deals, self._legal, self._order  # the kernel's _Batch
        game = share_out(kernel().advance, len(actions), threads, batch, self._kind, actions, moving, arrays)
        if game >= 0:
            bits = int(self._legal[game])
            legal = [action for action in range(self._actions) if bits & (1 << action)]
            raise IllegalAction(f"Action {actions[game]} is illegal in game {game}, which allows {legal}.")
        step = out or BatchStep._make(arrays)
        if self.last_points:
            self.last_points.add_to(step, self.games)
        return step

    def _opened(
        self, seeds: Seeds, servers: ArrayLike, mirrored: ArrayLike, decks: Decks | None
    ) -> tuple[NDArray[np.void], NDArray[np.void]]:
        games, set_deals = np.zeros(len(seeds), GAME), np.zeros((len(seeds), 0), SET_DEAL)
        games["seed"], games["first_server"], games["mirrored"] = seeds, servers, mirrored
        if decks is not None:
            set_deals, games["set_deals"] = set_deals_from(decks, self.rules)
        kernel().start(games, set_deals, *kind_of(self.rules, set_deals))
        return games, set_deals


class LastPoints:
    """`observe(view, last_point=True)`, compiled. Seats are named as in a `BatchStep`, after any mirroring.

    The kernel keeps no finished point, so a batch without them pays nothing.
    """

    def __init__(self, rules: Rules, games: int) -> None:
        self._plan = plan = last_point_layout(rules)
        self.compact = np.zeros((games, 2, plan.size), np.int8)  # [game, seat, place]
        self.in_this_match = np.zeros(games, bool)
        # Every piece is by [player, ...], so the other seat sees its two halves swapped.
        self._turned = np.concatenate([plan.columns(name).reshape(2, -1)[::-1].ravel() for name in plan.pieces])

    def forget(self, games: NDArray[np.bool_]) -> None:
        self.compact[games] = self.in_this_match[games] = False

    def seen_by(self, games: NDArray[np.intp], seats: NDArray[np.integer] | int) -> NDArray[np.float32]:
        """[game, place]: the pieces that an observation gains, even for a point that ended the match."""
        return self.compact[games, seats] / self._plan.scale

    def add_to(self, step: BatchStep, games: NDArray[np.void]) -> None:
        """Note the points that this step ended, and fill in the end of each observation."""
        self._note(step, games["shots"])
        due = np.flatnonzero(self.in_this_match & (games["length"] < 2))  # the mover has not yet played in this point
        ends, movers = step.observation[:, -self._plan.size :], step.player[due]
        ends[:] = 0
        ends[due] = self.compact[due, movers] if ends.dtype == np.int8 else self.seen_by(due, movers)

    def _note(self, step: BatchStep, shots: NDArray[np.uint8]) -> None:
        """A point's shots stay in the game's record until the next serve."""
        ended, plan = np.flatnonzero(step.point_length), self._plan
        served = step.point_server[ended, None] == _SEATS
        _, turns = plan.pieces["last_point_ranks"].shape
        numbers = 2 * np.arange(turns) + ~served[..., None]  # [game, player, turn]: which shot of the point
        played = numbers < step.point_length[ended, None, None]
        rank_indices, hands, aims = unpacked_shot(shots[ended[:, None, None], numbers])

        values = np.empty((len(ended), plan.size), np.int8)
        plan.part(values, "last_point_server")[:] = served
        plan.part(values, "last_point_winner")[:] = step.point_winner[ended, None] == _SEATS
        plan.part(values, "last_point_ranks")[:] = (rank_indices + 1) * played
        if "last_point_hands" in plan:
            plan.part(values, "last_point_hands")[:] = _SIDES[hands] * played
            plan.part(values, "last_point_aims")[:] = _SIDES[aims] * played
        self.compact[ended, 0], self.compact[ended, 1] = values, values[:, self._turned]
        self.in_this_match[ended] = ~step.done[ended]


def seeds_from(batch_seed: int, count: int) -> Seeds:
    """A seed for each game of a batch."""
    indices: Any = np.arange(count, dtype=np.uint64)  # the generator's arithmetic works on arrays too
    return np.asarray(random_bits(random_bits(batch_seed, 0), indices))


@cache
def kernel() -> ModuleType:
    """Import the kernel. Numba takes a moment to load, so this waits for the first use."""
    from . import kernel

    return kernel
