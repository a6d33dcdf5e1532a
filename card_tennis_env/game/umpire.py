"""The game in words: the score as it is called, what a shot must do, why a point ended."""

from collections.abc import Sequence

from .cards import RANK_NAMES
from .rally import Point
from .rules import Rules
from .score import Score
from .view import View

_CALLS = ("love", "15", "30", "40")


def points_on_board(score: Score) -> tuple[str, str]:
    """Each player's points as a scoreboard shows them."""

    def shown(own: int, other: int) -> str:
        if score.tiebreak or own == 0:
            return str(own)
        return "AD" if own > 3 and own > other else _CALLS[min(own, 3)]

    first, second = score.points
    return shown(first, second), shown(second, first)


def call(score: Score, names: Sequence[str]) -> str:
    """The score as an umpire calls it: the server's points first, or the leader's in a tiebreak."""
    if score.winner is not None:
        return _result(score, score.winner, names)
    serving, receiving = score.points[score.server], score.points[1 - score.server]
    leader = names[score.points[1] > score.points[0]]
    if score.tiebreak and serving + receiving:
        return f"{serving}-all" if serving == receiving else f"{max(score.points)}-{min(score.points)} {leader}"
    if min(score.points) >= 3:
        if serving != receiving:
            return f"Advantage {leader}"
        return "Deuce, deciding point" if score.rules.no_ad else "Deuce"
    return f"{_CALLS[serving]}-{'all' if serving == receiving else _CALLS[receiving]}".capitalize()


def announce(before: Score, winner: int, names: Sequence[str]) -> str:
    """What the umpire says when this player wins a point."""
    score = before.after(winner)
    if score.winner is not None or any(score.points):
        return call(score, names)
    if score.sets != before.sets:
        games = score.earlier_sets[-1]
        return f"Game and set {names[winner]}, {max(games)}-{min(games)}"
    most, fewest = max(score.games), min(score.games)
    standing = f"{most}-all" if most == fewest else f"{names[score.games.index(most)]} leads {most}-{fewest}"
    return f"Game {names[winner]}. {standing}{'. Tiebreak' if score.tiebreak else ''}"


def stake(score: Score) -> str | None:
    """'match point', 'set point' or 'break point', if the next point is one."""
    if score.winner is not None:
        return None
    outcomes = [score.after(player) for player in (0, 1)]
    if any(outcome.winner is not None for outcome in outcomes):
        return "match point"
    if any(outcome.sets != score.sets for outcome in outcomes):
        return "set point"
    return "break point" if outcomes[1 - score.server].games != score.games else None


def demand(view: View) -> str:
    """What the next card must beat, such as 'higher than K'."""
    if view.ball is None:
        return "any card"
    equal = " or equal to" if view.rules.ties == "good" else ""
    return f"{view.direction.name.lower()} than{equal} {RANK_NAMES[view.ball.rank]}"


def explain(point: Point, rules: Rules, names: Sequence[str]) -> str:
    """Why the point ended."""
    loser, last = names[1 - point.winner], point.shots[-1]
    if point.reason == "no_card":
        return f"{loser} has no card left" + ("" if last.aim is None else f" in the {last.aim} hand")
    rank, ball = last.card.rank, point.shots[-2].card.rank
    if rank == ball:
        return f"{loser} misses: {RANK_NAMES[rank]} only equals {RANK_NAMES[ball]}"
    direction = rules.direction(len(point.shots) - 1).name.lower()
    return f"{loser} misses: {RANK_NAMES[rank]} is not {direction} than {RANK_NAMES[ball]}"


def _result(score: Score, winner: int, names: Sequence[str]) -> str:
    if not any(score.sets):
        return f"{score.rules.match.capitalize()} and match {names[winner]}"
    sets = " ".join(f"{games[winner]}-{games[1 - winner]}" for games in score.games_by_set)
    return f"Game, set and match {names[winner]}, {sets}"
