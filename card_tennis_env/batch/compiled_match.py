"""One match on the compiled kernel, which is what makes the AEC environment fast."""

import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from ..encoding.observation import Observation, observe
from ..game.match import Match
from ..game.rules import Rules
from ..game.score import Score
from ..game.view import View
from .env import BatchEnv


class CompiledMatch:
    """The kernel answers what is asked at every step: who moves, what they see, and who won the point.

    For all else, such as a view or the reason why an action is illegal, the plain game catches up first.
    """

    def __init__(self, rules: Rules, seed: int | None, server: int | None, decks: Sequence[str]) -> None:
        self._match, self._unplayed = Match(rules, seed, server=server, decks=decks), list[Any]()
        self.seed, self.score, self.mover = self._match.seed, self._match.score, self._match.mover
        self.cards: list[str] = []  # of the current point, or of the one that the last shot ended
        self._rally: list[int] = []  # the actions behind those cards
        self.points = 0  # finished so far
        self._skip: tuple[Score, int] | None = None
        self._names, self._fresh = [str(card) for card in rules.deck], False
        batch = BatchEnv(1, **rules.options)
        first = batch.reset([self.seed], servers=server, decks=[decks])
        self._arrays = (*batch._kernel_state()[:4], first.observation[0], first.action_mask[0])
        self._play = _player(self._arrays)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_play": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _arrays=tuple(array.copy() for array in state["_arrays"]))
        self._play = _player(self._arrays)

    def play(self, action: Any) -> int:
        """Return who won the point, or -1 if the rally goes on."""
        try:
            number = -1 if action is True or action is False else operator.index(action)
            result = self._play(*self._arrays, number)
        except (OverflowError, TypeError):
            result = -1
        if result < 0:
            self._caught_up().play(action)  # raises, and says why
        self._unplayed.append(number)
        if self._fresh:
            self.cards, self._rally = [], []
        self._rally.append(number)
        self.cards.append(self._names[result >> 3])
        self.mover, winner = result & 1, (result >> 1 & 3) - 1
        self._fresh = winner >= 0
        if self._fresh:
            if not self._match.rules.refill:  # no earlier point matters any more
                self._skip, self._unplayed = (self.score, self.points), self._rally.copy()
            self.points += 1
            self.score = self.score.after(winner)
            if self.score.winner is not None:
                self.mover = None
        return winner

    def observe(self, seat: int) -> Observation:
        if seat != self.mover:
            return observe(self.view(seat))
        return {"observation": self._arrays[4].copy(), "action_mask": self._arrays[5].copy()}

    def view(self, seat: int | None) -> View:
        return self._caught_up().view(seat)

    def _caught_up(self) -> Match:
        if self._skip:
            self._match._skip_to(*self._skip)
            self._skip = None
        for action in self._unplayed:
            self._match.play(action)
        self._unplayed.clear()
        return self._match


def _player(arrays: tuple[Any, ...]) -> Callable[..., int]:
    return _compiled_for(tuple((array.dtype, array.ndim) for array in arrays))


@cache
def _compiled_for(kinds: tuple[tuple[Any, int], ...]) -> Callable[..., int]:
    """The machine code itself: Numba's check of the arguments would take longer than the shot."""
    import numba

    from . import kernel

    signature = (*(numba.types.Array(numba.from_dtype(dtype), ndim, "C") for dtype, ndim in kinds), numba.int64)
    return kernel.play_one.compile(signature)  # type: ignore[attr-defined, no-any-return]
