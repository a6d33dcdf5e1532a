"""The coach's advice on a shot, and its review of a match."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain
from threading import Lock
from typing import NamedTuple

from card_tennis_agents.coach import Advice, Coach, has_a_choice
from card_tennis_agents.levels import fallback
from card_tennis_agents.policy import map_in_threads
from card_tennis_env import Rules, View, decode_action
from card_tennis_env.game import Say, Umpire, aimed_left

from ..translation import Refusal, percent
from .record import SEATS
from .session import History, PlayedShot, Session, Viewer
from .wording import translated

_MOST_DECIMALS = 3
_TURNS_IN_A_PIECE = 24  # enough to share among the cores, and about a second of work at most

coach_for = lru_cache(maxsize=16)(Coach)


def hint(history: History, seat: Viewer, turn: int | None = None) -> list[Advice]:
    """Return the coach's advice for this seat, now or at an earlier turn."""
    view = history.view(seat, len(history.steps) if turn is None else turn)
    if seat is None or view.mover != seat or not view.rules.classic:
        raise Refusal("A hint is for your own turn, in Classic.")
    return coach_for(view.rules).hint(view, [step.views[seat] for step in history.steps[:turn]])


def advice_on(action: int, advice: list[Advice]) -> Advice:
    """Return the advice on this action. A miss is listed once, as aimed left."""
    by_action = {shot.action: shot for shot in advice}
    return by_action.get(action) or by_action[aimed_left(action)]


def decimals_for(advice: list[Advice]) -> int:
    """Return how many decimals it takes to tell the starred shots from the mistakes below them."""
    starred = min(100 * one.match_chance for one in advice if one.starred)
    mistakes = [100 * one.match_chance for one in advice if one.mistake]
    # A certain loss needs none, as it alone is 0%, and a certain win alone is 100%.
    blamed = max((chance for chance in mistakes if 0 < chance < starred < 100), default=-1)
    return next((digits for digits in range(_MOST_DECIMALS + 1) if round(blamed, digits) < round(starred, digits)), 0)


def match_chance_in_words(shot: Advice, decimals: int, say: Say) -> str:
    return percent(shot.match_chance, shot.match_chance in (0, 1), decimals, say)


def verdict_in_words(shot: Advice, best: Advice, decimals: int, say: Say) -> str:
    if shot.starred:
        return say("Good shot!")
    if not shot.cost and not shot.good:
        return say("A miss gains nothing here.")
    before, after = (match_chance_in_words(one, decimals, say) for one in (best, shot))
    if before == after or not shot.cost:
        return say("There is a better shot, though the chance of the match hardly changes.")
    if not shot.mistake:
        return say("Another shot looks better, but this one is no clear mistake.")
    return say("Your chance of winning the match falls from {} to {}.", before, after)


def shot_in_words(view: View, action: int, umpire: Umpire) -> str:
    (hand, rank, aim), say = decode_action(view.rules, action), umpire.say
    card = umpire.rank(rank)
    if len(view.playable) > 1:
        card = say("{} from the right hand", card) if hand else say("{} from the left hand", card)
    if not view.is_good(rank):
        return say("{}, a miss", card)
    return say("{}, aimed right", card) if aim else say("{}, aimed left", card)


def legend(rules: Rules, say: Say) -> list[str]:
    """Return lines that say what a hint's figures mean."""
    model = fallback("champion", rules) or "champion"
    player = say("the champion") if model == "champion" else translated(model, say)
    lines = [say("The chances suppose that from here on both sides play as {} does.", player)]
    if not rules.independent_points:
        lines.append(say("The chance of the match counts the cards that you keep."))
        lines.append(say("Where those chances are too close to call, the point decides."))
    return lines


class Mistake(NamedTuple):
    turn: int  # an index into the history's steps
    point: int  # counted from 1
    played: Advice
    advice: list[Advice]  # best first

    @property
    def match_cost(self) -> float:
        """The chance of winning the match that it gave away."""
        return max(self.advice[0].match_chance - self.played.match_chance, 0)


class Review:
    """A match as the coach sees it from one seat. It is worked out a piece at a time, and the match may still go on.

    Shots before the turn `seated_at` were another player's, and are not judged. A spectator's is from seat 0, and
    judges none.
    """

    def __init__(self, history: History, viewer: Viewer, seated_at: int = 0) -> None:
        self._history, self._rules = history, history.match.rules
        self._viewer, self._seated_at = viewer, seated_at
        self.seat = viewer or 0
        self.mistakes: list[Mistake] = []  # the costliest first
        self.decisions = 0
        self._luck = 0.0  # points that the cards dealt and drawn were worth to seat 0, over average ones
        self._advice: dict[int, list[Advice]] = {}  # by turn
        self._reviewed = 0  # turns
        self._lock = Lock()

    def hint(self, turn: int) -> list[Advice]:
        """Return the advice at this turn. It is worked out once, for a hint and for the review."""
        if turn not in self._advice:
            self._advice[turn] = hint(self._history, self._viewer, turn)
        return self._advice[turn]

    def work(self, threads: int | None = None) -> Iterator[float]:
        """Review the finished points that are left, and yield the share that is done after each piece."""
        while self._rules.classic and self._reviewed < (finished := self._finished_turns()):
            with self._lock:
                turns = range(self._reviewed, min(self._reviewed + _TURNS_IN_A_PIECE, finished))
                self._review(turns, threads or self._coach.threads)
            yield self._reviewed / finished

    @property
    def match_chances(self) -> list[float]:
        """The chance of winning the match before each point, and after the last."""
        scores = [*(step.score for step in self._ends), self._history.match.score]
        return [self._coach.match_chance(score, self.seat) for score in scores]

    @property
    def given_away(self) -> float:
        """The points that the mistakes cost."""
        return sum(mistake.played.cost for mistake in self.mistakes)

    @property
    def decimals(self) -> int:
        """How many decimals every chance of the match is shown with."""
        return max((decimals_for(mistake.advice) for mistake in self.mistakes), default=0)

    def statistics(self, say: Say) -> list[tuple[str, str, str]]:
        """Return rows of a title and each seat's figure."""
        first, second = (_statistics(self._ends, seat, say) for seat in SEATS)
        return [(title, first[title], second[title]) for title in first]

    def breakdown(self, say: Say) -> list[tuple[str, float]]:
        """Return the points won above an even match, and their sources, to one decimal. The last is the rest."""
        expected = sum(self._coach.point_chance(step.score, self.seat) for step in self._ends)
        total = round(len(_won_by(self.seat, self._ends)) - expected, 1)
        if not self._rules.classic:
            return [(say("Points above an even match"), total), (say("The deal"), total)]
        parts = [(say("The deal"), round(-self._luck if self.seat else self._luck, 1))]
        if self._viewer is not None:
            parts.append((say("Your mistakes"), round(-self.given_away, 1)))
        rest = round(total - sum(points for _, points in parts), 1)
        return [
            (say("Points above an even match"), total),
            *parts,
            (say("The opponent's play, and guesses that came off or not"), rest),
        ]

    @property
    def _coach(self) -> Coach:
        return coach_for(self._rules)

    @property
    def _ends(self) -> list[PlayedShot]:
        return [step for step in self._history.steps if step.point]

    def _finished_turns(self) -> int:
        return max((turn + 1 for turn, step in enumerate(self._history.steps) if step.point), default=0)

    def _review(self, turns: range, threads: int) -> None:
        """Add these turns to the review: all of them or, after a fault, none."""
        steps = self._history.steps
        decisions = [turn for turn in turns if self._is_a_decision(turn)]
        with map_in_threads(threads) as each:
            hints = each(self.hint, decisions)
            lucks = [self._luck_at(turn) for turn in turns]
            advised = dict(zip(decisions, hints, strict=True))
        for turn, advice in advised.items():
            played = advice_on(steps[turn].action, advice)
            if played.mistake:
                point = sum(step.number == 0 for step in steps[: turn + 1])
                self.mistakes.append(Mistake(turn, point, played, advice))
        self.mistakes.sort(key=lambda mistake: -mistake.match_cost)
        self.decisions += len(decisions)
        self._luck = sum(lucks, self._luck)
        self._reviewed += len(turns)

    def _luck_at(self, turn: int) -> float:
        before = self._history.view(None, turn - 1) if turn else None
        return self._coach.luck(before, self._history.view(None, turn))

    def _is_a_decision(self, turn: int) -> bool:
        step = self._history.steps[turn]
        return step.hitter == self._viewer and turn >= self._seated_at and has_a_choice(step.views[step.hitter])


class Reviews:
    """The reviews of a session's match. Those that are kept up while it is played are all but ready at its end."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._started: dict[tuple[Viewer, int], Review] = {}  # by viewer, and the turn at which they took their seat

    def of(self, viewer: Viewer) -> Review:
        seated_at = self._session.record.seated_at(viewer or 0)
        return self._started.setdefault((viewer, seated_at), Review(self._session.history, viewer, seated_at))

    def for_each_person(self) -> list[Review]:
        """Return each person's review, or else a spectator's."""
        return [self.of(person) for person in self._session.record.people] or [self.of(None)]

    def catch_up(self, stopped: Callable[[], bool]) -> None:
        """Review the points played so far, unless it is stopped or the match ends. It leaves a core for the shots."""
        pieces = chain.from_iterable(review.work(threads=1) for review in self.for_each_person())
        while self._session.match.mover is not None and not stopped():
            if next(pieces, None) is None:
                return


def _won_by(seat: int, ends: list[PlayedShot]) -> list[PlayedShot]:
    return [step for step in ends if step.point and step.point.winner == seat]


def _statistics(ends: list[PlayedShot], seat: int, say: Say) -> dict[str, str]:
    def share(steps: list[PlayedShot]) -> str:
        won = len(_won_by(seat, steps))
        return f"{won}/{len(steps)} ({percent(won / len(steps), certain=won in (0, len(steps)))})" if steps else "-"

    won = _won_by(seat, ends)
    serves = [step for step in ends if step.score.server == seat]
    returns = [step for step in ends if step.score.server != seat]
    aces = [step for step in _won_by(seat, serves) if step.number == 1]
    misses = [step.views[seat] for step in _won_by(1 - seat, ends) if step.hitter == seat]
    return {
        say("Points won"): str(len(won)),
        say("Won on serve"): share(serves),
        say("Won on return"): share(returns),
        say("Break points won"): share([step for step in returns if step.score.break_point]),
        say("Aces"): str(len(aces)),
        say("Unforced errors"): str(len([view for view in misses if view.rules.classic and not view.forced_miss])),
        say("Longest rally won"): str(max((step.number + 1 for step in won), default=0)),
    }
