"""How a saved match stands. A listing reads thousands, so the score comes from the record's lines, with no dealing."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from card_tennis_env import CardTennisError, Match, Rules, Score
from card_tennis_env.game.notation import read_shot
from card_tennis_env.game.umpire import Say, games_on_board, points_on_board, shown_after

from .history import History
from .record import Record
from .record_file import Damaged, RecordFile


class Summary(NamedTuple):
    path: Path
    record: Record
    score: Score  # as the board shows it
    points: int  # finished ones

    @classmethod
    def read(cls, path: Path) -> Self:
        """Cards are not checked against the seed: that waits until the match is opened."""
        record = RecordFile.open(path).record
        try:
            return cls(path, record, *_tally(record))
        except CardTennisError as error:
            raise Damaged(path, error) from None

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


def length(rules: Rules, say: Say) -> str:
    return {
        "point": say("one point"),
        "game": say("one game"),
        "tiebreak": say("tiebreak"),
        "set": say("one set"),
        "best_of_3": say("best of 3"),
        "best_of_5": say("best of 5"),
    }[rules.match]


class _Standing(dict[bool, "_Standing"]):
    """A score. It maps whether the server wins the next point to the score after, and fills in as it is asked."""

    def __init__(self, score: Score) -> None:
        self.score = score

    def __missing__(self, server_wins: bool) -> "_Standing":
        if self.score.winner is not None:
            raise CardTennisError("it has points after the end of the match.")
        server = self.score.server
        self[server_wins] = _standing(shown_after(self.score, server if server_wins else 1 - server))
        return self[server_wins]


_standing = lru_cache(maxsize=2**16)(_Standing)  # most matches go through the same few


class _Lines:
    """Reads the lines of records under one set of rules. Each question is answered once, and then looked up."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._rank = lru_cache(maxsize=4096)(lambda shot: read_shot(shot, rules)[0].rank)
        self._server_wins = lru_cache(maxsize=4096)(self._judge)

    def won_by_server(self, finished: list[str]) -> list[bool]:
        rallies, rank = [line.split(",") for line in finished], self._rank
        if min(map(len, rallies), default=2) < 2:
            raise CardTennisError("a line does not hold one whole point.")
        return [self._server_wins(len(shots), rank(shots[-2]), rank(shots[-1])) for shots in rallies]

    def ends_with_a_miss(self, shots: list[str]) -> bool:
        card = self._rank(shots[-1])
        return len(shots) > 1 and not self._is_good(len(shots), self._rank(shots[-2]), card)

    def _is_good(self, shots: int, ball: int, card: int) -> bool:
        return self._rules.beats(card, ball, self._rules.direction(shots - 1))

    def _judge(self, shots: int, ball: int, card: int) -> bool:
        """The last shot wins if it is good: then it left nothing to play."""
        server_hit_last = shots % 2 == 1
        return server_hit_last == self._is_good(shots, ball, card)


_lines = lru_cache(maxsize=64)(_Lines)


def _tally(record: Record) -> tuple[Score, int]:
    match = Match(record.rules, record.seed)
    standing = _standing(match.score)
    finished = record.points[:-1] if _in_a_rally(record, match) else record.points
    for server_wins in _lines(record.rules).won_by_server(finished):
        standing = standing[server_wins]
    return standing.score, len(finished)


def _in_a_rally(record: Record, match: Match) -> bool:
    if not record.points:
        return False
    shots = record.points[-1].split(",")
    if _lines(record.rules).ends_with_a_miss(shots):
        return False
    # Play goes on after a good shot, unless it found an empty hand. That takes a long rally, and the cards to tell.
    return len(shots) < 2 * record.rules.hand_size or not History(match, record.points).steps[-1].point
