"""How a saved match stands, for a listing."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from card_tennis_env import CardTennisError, Match, Point, Rules, Score
from card_tennis_env.game.umpire import Say, games_on_board, points_on_board, shown_after

from ..words import cause_of
from .history import replay
from .precedents import Precedents
from .record import Record
from .record_file import Damaged, RecordFile

ALWAYS_PLAYED_THROUGH = 20  # records at the head of a listing, which is a page of it in the browser


class Summary(NamedTuple):
    path: Path
    record: Record
    score: Score  # as the board shows it
    points: int  # finished ones
    mover: int | None

    def result(self, say: Say) -> str:
        """The games of each set, then the points of an unfinished game, with the first person's first."""
        score, first = self.score, next(iter(self.record.people), 0)
        sets = [say("{}-{}", games[first], games[1 - first]) for games in games_on_board(score)]
        if score.winner is not None and score.rules.match == "point":
            return say("{}-{}", 1, 0) if score.winner == first else say("{}-{}", 0, 1)
        if sets and not any(score.points):
            return " ".join(sets)
        points = [say("AD") if shown == "AD" else shown for shown in points_on_board(score)]
        in_play = say("{}-{}", points[first], points[1 - first])
        return f"{' '.join(sets)}, {in_play}" if sets else in_play


def summaries(paths: Iterable[Path]) -> Iterator[Summary | Damaged]:
    """Further down a long listing, a card that the seed does not deal may go unnoticed until its match is opened."""
    precedents = cache(Precedents)
    for place, path in enumerate(paths):
        try:
            record = RecordFile.open(path).record
            yield _summary(path, record, precedents(record.rules), checked=place < ALWAYS_PLAYED_THROUGH)
        except Damaged as damage:
            yield damage
        except OSError as error:
            yield Damaged(path, cause_of(error))


def _summary(path: Path, record: Record, precedents: Precedents, checked: bool) -> Summary:
    match = Match(record.rules, record.seed)
    if not checked and (score := precedents.score_after(match.score, record.points)):
        return Summary(path, record, score, len(record.points), score.server if score.winner is None else None)
    shown, points = match.score, []

    def play(action: int) -> Point | None:
        nonlocal shown
        before = match.score
        if point := match.play(action):
            shown = shown_after(before, point.winner)
            points.append(point)
        return point

    try:
        replay(match, record.points, play)
    except CardTennisError as error:
        raise Damaged(path, error.message) from None
    precedents.add(record.points, points)
    return Summary(path, record, shown, len(points), match.mover)


def length(rules: Rules, say: Say) -> str:
    return {
        "point": say("one point"),
        "game": say("one game"),
        "tiebreak": say("tiebreak"),
        "set": say("one set"),
        "best_of_3": say("best of 3"),
        "best_of_5": say("best of 5"),
    }[rules.match]
