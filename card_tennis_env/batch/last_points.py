"""The point that each game of a batch finished last."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..encoding.layout import last_point_layout
from ..encoding.observation import SIDE_VALUES
from ..game.rules import Rules
from .tables import unpacked_shot

if TYPE_CHECKING:
    from .engine import BatchStep

_SEATS, _SIDES = np.arange(2), np.array(SIDE_VALUES, np.int8)


class LastPoints:
    """The twin of `observe(view, last_point=True)`. Seats are named as in a `BatchStep`, after any mirroring.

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

    def add_to(self, step: "BatchStep", games: NDArray[np.void]) -> None:
        """Note the points that this step ended, and fill in the end of each observation."""
        self._note(step, games["shots"])
        due = np.flatnonzero(self.in_this_match & (games["length"] < 2))  # the mover has not yet played in this point
        ends, movers = step.observation[:, -self._plan.size :], step.player[due]
        ends[:] = 0
        ends[due] = self.compact[due, movers] if ends.dtype == np.int8 else self.seen_by(due, movers)

    def _note(self, step: "BatchStep", shots: NDArray[np.uint8]) -> None:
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
