"""The game in words: the score as it is called, what a shot must do, why a point ended."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from .cards import ACE, RANK_NAMES, Point
from .rules import Rules
from .score import Score
from .view import View

Say = Callable[..., str]  # takes an English template and its values, as str.format does
_CALLS = ("0", "15", "30", "40")


def points_on_board(score: Score) -> tuple[str, str]:
    """Each player's points as a scoreboard shows them."""

    def shown(own: int, other: int) -> str:
        if score.tiebreak:
            return str(own)
        return "AD" if own > 3 and own > other else _CALLS[min(own, 3)]

    first, second = score.points
    return shown(first, second), shown(second, first)


def shown_after(score: Score, winner: int) -> Score:
    """The score on the board once this player has won a point. A lone tiebreak's result is its points, so they stay."""
    after = score.after(winner)
    if after.winner is None or score.rules.match != "tiebreak":
        return after
    first, second = score.points
    return after._replace(points=(first + 1, second) if winner == 0 else (first, second + 1))


def games_on_board(score: Score) -> list[tuple[int, int]]:
    """The games of each set. A match shorter than a set has none to show, but for a lone game once it is won."""
    if score.rules.match in ("point", "tiebreak") or (score.rules.match == "game" and score.winner is None):
        return []
    return score.games_by_set


class Umpire(NamedTuple):
    names: Sequence[str]
    say: Say = str.format

    def rank(self, rank: int) -> str:
        return self.say(RANK_NAMES[rank])

    def call(self, score: Score) -> str:
        """The score, with the server's points first, or the leader's in a tiebreak."""
        say = self.say
        if score.winner is not None:
            return self._result(score, score.winner)
        serving, receiving = score.points[score.server], score.points[1 - score.server]
        leader = self.names[score.points.index(max(score.points))]
        if score.tiebreak and serving + receiving:
            if serving == receiving:
                return say("{}-all", serving)
            return say("{}-{} {}", max(score.points), min(score.points), leader)
        if min(score.points) >= 3:
            if serving != receiving:
                return say("Advantage {}", leader)
            return say("Deuce, deciding point") if score.rules.no_ad else say("Deuce")
        if serving == receiving:
            return say("{}-all", _CALLS[serving]) if serving else say("Love-all")
        return say("{}-{}", *(_CALLS[won] if won else say("love") for won in (serving, receiving))).capitalize()

    def announce(self, before: Score, winner: int) -> str:
        """What is said when this player wins a point."""
        score, say, name = shown_after(before, winner), self.say, self.names[winner]
        if score.winner is not None or any(score.points):
            return self.call(score)
        if score.sets != before.sets:
            return say("Game and set {}, {}-{}", name, *sorted(score.earlier_sets[-1], reverse=True))
        most, fewest = max(score.games), min(score.games)
        standing = say("{} leads {}-{}", self.names[score.games.index(most)], most, fewest)
        parts = [say("Game {}", name), say("{}-all", most) if most == fewest else standing]
        if score.tiebreak:
            parts.append(say("Tiebreak"))
        return ". ".join(parts)

    def stake(self, score: Score) -> str:
        """Match, set or break point, if the next point is one."""
        outcomes = [score.after(player) for player in (0, 1) if score.winner is None]
        if any(outcome.winner is not None for outcome in outcomes):
            return self.say("Match point")
        if any(outcome.sets != score.sets for outcome in outcomes):
            return self.say("Set point")
        return self.say("Break point") if score.break_point else ""

    def demand(self, view: View) -> str:
        """What the next card must beat, such as 'higher than K'."""
        if view.ball is None:
            return self.say("any card")
        ball, higher = self.rank(view.ball.rank), view.direction > 0
        if view.rules.ties == "good":
            return self.say("{} or higher", ball) if higher else self.say("{} or lower", ball)
        return self.say("higher than {}", ball) if higher else self.say("lower than {}", ball)

    def duty(self, view: View) -> str:
        """Who must do what."""
        if view.mover is None:
            return self.call(view.score)
        name = self.names[view.mover]
        if not view.shots:
            return self.say("{} to serve", name)
        if not view.rules.classic:
            return self.say("{} must play {}", name, self.demand(view))
        if view.playable[0]:
            return self.say("{} must play {} from the right hand", name, self.demand(view))
        return self.say("{} must play {} from the left hand", name, self.demand(view))

    def explain(self, point: Point, rules: Rules) -> str:
        """Why the point ended."""
        say, loser, last = self.say, self.names[1 - point.winner], point.shots[-1]
        if point.reason == "no_card":
            if last.aim is None:
                return say("{} has no card left", loser)
            return say("{} has an empty right hand", loser) if last.aim else say("{} has an empty left hand", loser)
        facts = loser, self.rank(last.card.rank), self.rank(point.shots[-2].card.rank)
        if facts[1] == facts[2]:
            return say("{} misses: {} only equals {}", *facts)
        if rules.direction(len(point.shots) - 1) > 0:
            return say("{} misses: {} is not higher than {}", *facts)
        return say("{} misses: {} is not lower than {}", *facts)

    def last_misses(self, view: View) -> list[str]:
        """With `refill`, a line for each hand whose last card was a miss."""
        say, lines = self.say, []
        for name, last_cards in zip(self.names, view.last_cards, strict=False):
            for hand, last in zip((say("left"), say("right")), last_cards, strict=True):
                if not (last and last.missed):
                    continue
                facts = name, hand, self.rank(last.card.rank), self.rank(last.missed.rank)
                if last.direction > 0:
                    lines.append(say("Last miss ({}, {}): {} not higher than {}", *facts))
                else:
                    lines.append(say("Last miss ({}, {}): {} not lower than {}", *facts))
        return lines

    def wrap(self, point: Point, rules: Rules) -> str:
        """Return the rule of the wrap if it decided the point's last shot, and otherwise nothing."""
        return self._wrap(rules, [{shot.card.rank for shot in point.shots[-2:]}])

    def wrap_ahead(self, view: View) -> str:
        """Return the rule of the wrap if it decided the last shot, or applies to a card seen in the mover's hand."""
        if view.ball is None or view.mover is None:
            return ""
        pairs = [{shot.card.rank for shot in view.shots[-2:]}]
        if view.rules.classic:
            pairs += [{card.rank, view.ball.rank} for card in view.hands[view.mover][view.playable[0]] if card]
        return self._wrap(view.rules, pairs)

    def _wrap(self, rules: Rules, pairs: list[set[int]]) -> str:
        if {rules.lowest, ACE} not in pairs:
            return ""
        return self.say("The {} counts as higher than the ace.", self.rank(rules.lowest))

    def _result(self, score: Score, winner: int) -> str:
        if score.rules.match == "tiebreak" and any(score.points):
            return self.say("{} wins the match, {}-{}", self.names[winner], max(score.points), min(score.points))
        if not any(score.sets):
            return self.say("{} wins the match", self.names[winner])
        sets = " ".join(self.say("{}-{}", games[winner], games[1 - winner]) for games in score.games_by_set)
        return self.say("Game, set and match {}, {}", self.names[winner], sets)
