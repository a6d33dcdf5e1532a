"""What the coach makes of a match: hints during it, and skill and luck after it."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from card_tennis_agents.coach.guess import Turn
from card_tennis_agents.coach.hints import Advice, Coach
from card_tennis_env import CardTennisError, Rules, View, decode_action
from card_tennis_env.game.umpire import Say, Umpire

from .session import Session, Step

_SMALLEST_MISTAKE = 0.02  # in points; the champion's own mixed shots differ by less


class Mistake(NamedTuple):
    turn: int  # an index into the session's steps
    played: Advice
    advice: list[Advice]  # best first


def coach_for(rules: Rules) -> Coach:
    return _coach(rules.cards_only)


_coach = lru_cache(maxsize=16)(Coach)


def hint(session: Session, turn: int | None = None) -> list[Advice]:
    """For player 0, now or at an earlier turn."""
    view = session.view if turn is None else session.steps[turn].seen
    if view.mover != 0 or view.seat != 0 or not view.rules.classic:
        raise CardTennisError("A hint is for your own turn, in Classic.")
    return coach_for(session.rules).hint(view, [Turn(step.seen, step.shot) for step in session.steps[:turn]])


def shot_in_words(view: View, action: int, umpire: Umpire) -> str:
    (hand, rank, aim), say = decode_action(view.rules, action), umpire.say
    card = umpire.rank(rank)
    if len(view.playable) > 1:
        card = say("{} from the right hand", card) if hand else say("{} from the left hand", card)
    if not view.is_good(rank):
        return say("{}, a miss", card)
    return say("{}, aimed right", card) if aim else say("{}, aimed left", card)


class Review:
    """Player 0's match. It takes seconds, so `work` does it a piece at a time."""

    def __init__(self, session: Session) -> None:
        self._session, self._coach = session, coach_for(session.rules)
        self._ends = [step for step in session.steps if step.point]
        self.mistakes: list[Mistake] = []
        self.decisions = 0
        self.deal_luck = 0.0  # points that the cards were worth, over average ones
        self.work = self._work()

    @property
    def match_chances(self) -> list[float]:
        """Before each point, and after the last."""
        scores = [*(step.seen.score for step in self._ends), self._session.match.score]
        return [self._coach.match_chance(score, 0) for score in scores]

    def statistics(self, say: Say) -> list[tuple[str, str, str]]:
        """Rows of a title and each player's figure."""
        first, second = (_statistics(self._ends, seat, say) for seat in (0, 1))
        return [(title, first[title], second[title]) for title in first]

    def verdict(self, say: Say) -> list[tuple[str, float]]:
        """Points won above an even match, and what they came from."""
        total = sum((step.point.winner == 0) - self._expected(step) for step in self._ends if step.point)
        if not self._session.rules.classic:
            return [(say("Points above an even match"), total), (say("The deal"), total)]
        mistakes = -sum(mistake.played.cost for mistake in self.mistakes)
        parts = [(say("The deal"), self.deal_luck), (say("Your mistakes"), mistakes)]
        rest = say("The opponent's play, and guesses that came off or not"), total - self.deal_luck - mistakes
        return [(say("Points above an even match"), total), *parts[: 2 - self._session.watching], rest]

    def _expected(self, step: Step) -> float:
        return abs(step.seen.score.server - self._coach.serve_rate)

    def _work(self) -> Iterator[float]:
        session = self._session
        finished = len(session.steps) - len(session.view.shots)
        for turn, step in enumerate(session.steps[:finished] if session.rules.classic else ()):
            view = step.seen
            if not view.shots:
                self.deal_luck += self._coach.deal_chance(step.whole, 0) - self._expected(step)
            if view.mover == 0 and not session.watching and (view.rules.refill or not view.forced_miss):
                advice = hint(session, turn)
                action = step.action if view.is_good(step.shot.card.rank) else step.action & ~1
                played = next(one for one in advice if one.action == action)
                self.decisions += len(advice) > 1
                if is_mistake(played):
                    self.mistakes.append(Mistake(turn, played, advice))
                    self.deal_luck += advice[0].kept - played.kept  # the later deals that it spoils are no bad luck
            yield (turn + 1) / finished


def is_mistake(advice: Advice) -> bool:
    return advice.cost > max(advice.noise, _SMALLEST_MISTAKE)


def _statistics(ends: list[Step], seat: int, say: Say) -> dict[str, str]:
    def won(steps: list[Step]) -> int:
        return sum(step.point.winner == seat for step in steps if step.point)

    def share(steps: list[Step]) -> str:
        return f"{won(steps)}/{len(steps)} ({won(steps) / len(steps):.0%})" if steps else "-"

    serves, returns = ([step for step in ends if step.seen.score.server == server] for server in (seat, 1 - seat))
    misses = [step for step in ends if step.point and step.point.winner != seat == step.seen.mover]
    rallies = [len(step.point.shots) for step in ends if step.point and step.point.winner == seat]
    return {
        say("Points won"): str(won(ends)),
        say("Won on serve"): share(serves),
        say("Won on return"): share(returns),
        say("Break points won"): share([step for step in returns if step.seen.score.break_point]),
        say("Aces"): str(won([step for step in serves if len(step.seen.shots) == 1])),
        say("Unforced errors"): str(sum(step.seen.rules.classic and not step.whole.forced_miss for step in misses)),
        say("Longest rally won"): str(max(rallies, default=0)),
    }
