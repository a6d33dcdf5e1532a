"""What the coach makes of a match, for one seat: statistics, skill and luck."""

from collections.abc import Iterator
from typing import NamedTuple

from card_tennis_agents.coach.hints import Advice
from card_tennis_agents.coach.shots import has_a_choice
from card_tennis_env.game.umpire import Say

from ..words import percent
from .coaching import advice_on, coach_for, hint
from .history import History, PlayedShot, Viewer
from .record import SEATS


class Mistake(NamedTuple):
    turn: int  # an index into the history's steps
    point: int  # counted from 1
    played: Advice
    advice: list[Advice]  # best first

    @property
    def match_cost(self) -> float:
        """The chance of winning the match that it gave away."""
        return self.advice[0].match_chance - self.played.match_chance


class Review:
    """A match as the coach sees it from one seat. That takes seconds, so `work` does it a piece at a time.

    Shots before the turn `seated_at` were another player's, and are not judged. A spectator's is from seat 0, and
    judges none.
    """

    def __init__(self, history: History, viewer: Viewer, seated_at: int = 0) -> None:
        self._seated_at = seated_at
        self._history, self._rules = history, history.match.rules
        self._coach, self._judged = coach_for(self._rules), viewer is not None
        self._ends = [step for step in history.steps if step.point]
        self.seat = viewer or 0
        self.mistakes: list[Mistake] = []  # the costliest first
        self.decisions = 0
        self._deal_luck = 0.0  # points that the cards were worth, over average ones
        self.work = self._work()

    @property
    def match_chances(self) -> list[float]:
        """The chance of winning the match before each point, and after the last."""
        scores = [*(step.score for step in self._ends), self._history.match.score]
        return [self._coach.match_chance(score, self.seat) for score in scores]

    @property
    def given_away(self) -> float:
        """The points that the mistakes cost."""
        return sum(mistake.played.cost for mistake in self.mistakes)

    def statistics(self, say: Say) -> list[tuple[str, str, str]]:
        """Return rows of a title and each seat's figure."""
        first, second = (_statistics(self._ends, seat, say) for seat in SEATS)
        return [(title, first[title], second[title]) for title in first]

    def verdict(self, say: Say) -> list[tuple[str, float]]:
        """Return the points won above an even match, and their sources, to one decimal. The last is the rest."""
        expected = sum(self._coach.point_chance(step.score, self.seat) for step in self._ends)
        total = round(len(_won_by(self.seat, self._ends)) - expected, 1)
        if not self._rules.classic:
            return [(say("Points above an even match"), total), (say("The deal"), total)]
        parts = [(say("The deal"), round(self._deal_luck, 1))]
        if self._judged:
            parts.append((say("Your mistakes"), round(-self.given_away, 1)))
        rest = round(total - sum(points for _, points in parts), 1)
        return [
            (say("Points above an even match"), total),
            *parts,
            (say("The opponent's play, and guesses that came off or not"), rest),
        ]

    def _work(self) -> Iterator[float]:
        if not self._rules.classic:
            return
        finished = len(self._history.steps) - len(self._history.match.view(None).shots)
        point = 0
        for turn, step in enumerate(self._history.steps[:finished]):
            if step.number == 0:
                point += 1
                with_these_cards = self._coach.deal_chance(step.views[None], self.seat)
                self._deal_luck += with_these_cards - self._coach.point_chance(step.score, self.seat)
            is_own = step.hitter == self.seat and turn >= self._seated_at
            if self._judged and is_own and has_a_choice(step.views[self.seat]):
                self._judge(turn, point, step)
            yield (turn + 1) / finished

    def _judge(self, turn: int, point: int, step: PlayedShot) -> None:
        advice = hint(self._history, self.seat, turn)
        played = advice_on(step.action, advice)
        self.decisions += 1
        if played.mistake:
            self.mistakes.append(Mistake(turn, point, played, advice))
            self.mistakes.sort(key=lambda mistake: -mistake.match_cost)
            # What it cost beyond this point shows up as poor hands later, which are no bad luck.
            self._deal_luck += played.cost - (advice[0].chance - played.chance)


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
