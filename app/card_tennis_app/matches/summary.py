"""How saved matches stand, for a listing."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from card_tennis_env import CardTennisError, Match, Point, Rules, Score
from card_tennis_env.game import Say, games_on_board, points_on_board, shown_after

from ..translation import cause_of
from .record import Damaged, Record, RecordFile
from .session import replay
from .store import CacheEntry, Store, digest, id_of, meeting

_Standing = tuple[Score, int, int | None]  # the last three fields of a Summary


class Summary(NamedTuple):
    path: Path
    record: Record
    score: Score  # as the board shows it
    points: int  # finished ones
    mover: int | None

    def result(self, say: Say) -> str:
        """Return the games of each set, then the points of an unfinished game, with the first person's first."""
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
    """Yield how each match stands, by playing it through."""
    return (_summary(path, _played_through) for path in paths)


def cached_summaries(store: Store, paths: Iterable[Path]) -> Iterator[Summary | Damaged]:
    """Yield what `summaries` would. Only records that have changed since the cache met them are played through."""
    entry = CacheEntry(store, "how the matches stand")
    known: dict[str, list[Any]] = entry.answer or {}  # by file name: a digest of the play, and the standing
    new = {}

    def standing_of(name: str, record: Record) -> _Standing:
        play = digest((record.rules, record.seed, record.points))
        if name in known and known[name][0] == play:
            return _from_json(known[name][1], record.rules)
        standing = _played_through(record)
        new[name] = [play, _as_json(standing)]
        return standing

    for path in paths:
        yield _summary(path, partial(standing_of, path.name))
    if new:
        entry.keep(known | new)


def _summary(path: Path, standing_of: Callable[[Record], _Standing]) -> Summary | Damaged:
    try:
        record = RecordFile.open(path).record
        return Summary(path, record, *standing_of(record))
    except Damaged as damage:
        return damage
    except CardTennisError as error:
        return Damaged(path, error.message)
    except OSError as error:
        return Damaged(path, cause_of(error))


def _played_through(record: Record) -> _Standing:
    match = Match(record.rules, record.seed)
    shown, points = match.score, 0

    def play(action: int) -> Point | None:
        nonlocal shown, points
        before = match.score
        if point := match.play(action):
            shown = shown_after(before, point.winner)
            points += 1
        return point

    replay(match, record.points, play)
    return shown, points, match.mover


def _as_json(standing: _Standing) -> list[Any]:
    score, points, mover = standing
    return [score.opener, score.points, score.games, score.sets, score.earlier_sets, score.winner, points, mover]


def _from_json(values: list[Any], rules: Rules) -> _Standing:
    opener, in_game, games, sets, earlier_sets, winner, points, mover = values
    score = Score(rules, opener, tuple(in_game), tuple(games), tuple(sets), tuple(map(tuple, earlier_sets)), winner)
    return score, points, mover


def between_friends(match: Summary, say: Say) -> str | None:
    """Return what tells one match between two people from another, in a listing."""
    if len(match.record.people) < 2:
        return None
    if match.record.screens == 1:
        return say("a friend, on this screen")
    number = meeting(id_of(match.path)).number
    return say("a friend, by link") if number == 1 else say("a friend, by link, rematch {}", number - 1)
