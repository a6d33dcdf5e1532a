"""The score of a record without dealing its cards, for a listing of thousands.

Only `Match` judges a point. A rally that ends like one that it has judged gets the same result, and a record with any
other rally is left to be played through.
"""

from collections.abc import Callable, Iterable
from functools import cache

from card_tennis_env import CardTennisError, Point, Rules, Score
from card_tennis_env.game.notation import read_shot
from card_tennis_env.game.umpire import shown_after


class _Standing(dict[bool, "_Standing"]):
    """A score. It maps whether the server wins the next point to the score after, and fills in as it is asked."""

    def __init__(self, score: Score, standing_at: Callable[[Score], "_Standing"]) -> None:
        self.score, self._standing_at = score, standing_at

    def __missing__(self, server_wins: bool) -> "_Standing":
        score = self.score
        if score.winner is not None:
            raise KeyError(server_wins)
        self[server_wins] = self._standing_at(shown_after(score, score.server if server_wins else 1 - score.server))
        return self[server_wins]


class Precedents:
    """How rallies have ended under one set of rules."""

    def __init__(self, rules: Rules) -> None:
        self._points: dict[object, Point] = {}
        self._rank = cache(lambda shot: read_shot(shot, rules)[0].rank)
        self._turn = cache(lambda shots: (shots % 2, rules.direction(shots - 1)))
        self._standing_at: Callable[[Score], _Standing] = cache(lambda score: _Standing(score, self._standing_at))

    def add(self, lines: list[str], points: Iterable[Point]) -> None:
        """A record's lines, and the points that they came to."""
        self._points.update((self._ending(line), point) for line, point in zip(lines, points, strict=False))

    def score_after(self, start: Score, lines: list[str]) -> Score | None:
        """None unless every line is a whole point with a precedent."""
        standing, point = self._standing_at(start), None
        try:
            for line in lines:
                point = self._points[self._ending(line)]
                standing = standing[point.winner == point.server]
        except (LookupError, CardTennisError):
            return None
        return standing.score if point and point.reason == "miss" else None  # after a good shot, play may go on

    def _ending(self, line: str) -> object:
        """Who hit last, which way the card had to go, the ball and the card."""
        shots = line.split(",")
        return self._turn(len(shots)), self._rank(shots[-2]), self._rank(shots[-1])
