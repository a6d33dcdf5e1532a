"""One match on the compiled kernel, which is what makes the AEC environment fast."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from operator import index
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..game.actions import action_count
from ..game.match import Match
from ..game.rules import Rules
from ..game.score import LOVE, Pair, Score
from ..game.view import View
from ..observation import Observation, layout
from .state import GAME, NO_SERVER, SET_DEAL, central_states, set_deals_from
from .stepping import kernel
from .tables import kind_of, rule_book, score_table

_NO_SET_DEALS = np.zeros(0, SET_DEAL)
_NO_ACTION = -1  # with which the kernel only observes


class CompiledMatch:
    """The kernel answers what is asked at every step: who moves, what each seat sees, and who won the point.

    For all else, such as a view or the reason why an action is illegal, the plain game catches up first.
    One object plays match after match, so that `start` has little to build.
    """

    seed: int
    mover: int  # once the match is over, whoever would serve next
    standing: Score  # at the start of this game, or at the end of the match
    points: Pair  # in this game
    points_played: int
    actions: list[int]  # of the whole match
    last_rally: list[str]  # the cards of the point that ended last
    _look: partial[None] | None

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._names = [str(card) for card in rules.deck]
        self._openings = Score(rules, opener=0), Score(rules, opener=1)
        self._games, self._set_deals = np.zeros(1, GAME), _NO_SET_DEALS
        self.vector = np.zeros(layout(rules).size, np.float32)  # the mover's, rewritten at every shot
        self.mask = np.zeros(action_count(rules), np.int8)
        self._bind()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if not isinstance(value, partial)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Arrays are copied, as those from a pickle may be read-only."""
        self.__dict__ = {name: item.copy() if isinstance(item, np.ndarray) else item for name, item in state.items()}
        self._bind()

    def start(self, seed: int, server: int | None = None, decks: Sequence[str] = ()) -> None:
        if decks != () or len(self._set_deals):
            self._set_deals = set_deals_from([decks], self._rules)[0][0]
            self._bind()
        self.seed, self._decks = seed, tuple(decks)
        self._start(seed, NO_SERVER if server is None else server)
        _, _, self.mover, _ = self._play(_NO_ACTION)
        self._first_server = self.mover
        self.standing, self.points, self.points_played = self._openings[self.mover], LOVE, 0
        self._rally: list[str] = []
        self._plain: Match | None = None
        self.actions, self._plain_shots = [], 0

    def play(self, action: Any) -> int:
        """Return who won the point, or -1 if the rally goes on."""
        try:
            number = -1 if type(action) is bool else index(action)
            card, winner, mover, new_game = self._play(number)
        except (OverflowError, TypeError):
            card = -1
        if card < 0:
            self._caught_up().play(action)  # raises, and says why
        self.mover = mover
        self.actions.append(number)
        self._rally.append(self._names[card])
        if winner < 0:
            return -1
        self.last_rally, self._rally = self._rally, []
        self.points_played += 1
        if new_game:
            self.standing = _after_game(self.standing, winner)
            self.points = self.standing.points
        else:
            first, second = self.points
            self.points = (first + 1, second) if winner == 0 else (first, second + 1)
        return winner

    def observe(self, seat: int) -> Observation:
        if seat == self.mover:
            return {"observation": self.vector.copy(), "action_mask": self.mask.copy()}
        vector, mask = np.zeros(len(self.vector), np.float32), np.zeros(len(self.mask), np.int8)
        look = self._look or self._bind_look()
        look(vector)
        return {"observation": vector, "action_mask": mask}

    def central_state(self) -> NDArray[np.float32]:
        """From the side of seat 0."""
        observations = self.observe(0)["observation"][None]
        return central_states(self._rules, self._games, np.zeros(1, np.int64), observations)[0]

    def view(self, seat: int | None) -> View:
        return self._caught_up().view(seat)

    def _caught_up(self) -> Match:
        if self._plain is None:
            self._plain = Match(self._rules, self.seed, server=self._first_server, decks=self._decks)
        for action in self.actions[self._plain_shots :]:
            self._plain.play(action)
            self._plain_shots += 1
        return self._plain

    def _bind_look(self) -> partial[None]:
        arguments = *self._tables(), *kind_of(self._rules, self._set_deals)
        self._look = partial(_bound("look_one", (*arguments, self.vector)).func, *arguments)
        return self._look

    def _tables(self) -> tuple[NDArray[np.void], ...]:
        return self._games, rule_book(self._rules, pays_points=False), score_table(self._rules)

    def _bind(self) -> None:
        self.movers_observation: Observation = {"observation": self.vector, "action_mask": self.mask}
        cards = self._set_deals, *kind_of(self._rules, self._set_deals)
        self._start = _bound("start_one", (self._games, *cards), "uint64", "int64")
        self._play = _bound("play_one", (*self._tables(), *cards, self.vector, self.mask), "int64")
        self._look = None  # the first step need not wait for this one to compile


@lru_cache(maxsize=2**13)  # most of the standings of a best of three, in a few megabytes
def _after_game(standing: Score, winner: int) -> Score:
    """A game leaves the same standing however its points went, so this plays it to love."""
    score = standing.after(winner)
    while score.points != LOVE and score.winner is None:
        score = score.after(winner)
    return score


def _bound(name: str, arguments: tuple[Any, ...], *numbers: str) -> partial[Any]:
    """A function of the kernel with its first arguments given: flat arrays, flags or None. The rest are numbers."""
    types = tuple(item.dtype if isinstance(item, np.ndarray) else item for item in arguments)
    return partial(_machine_code(name, types, numbers), *arguments)


@cache
def _machine_code(name: str, types: tuple[Any, ...], numbers: tuple[str, ...]) -> Callable[..., Any]:
    """The function without Numba's check of its arguments, which would outlast the shot."""
    import numba

    signature = [numba.typeof(np.zeros(1, item) if isinstance(item, np.dtype) else item) for item in types]
    signature += [getattr(numba.types, number) for number in numbers]
    return getattr(kernel(), name).compile(tuple(signature))
