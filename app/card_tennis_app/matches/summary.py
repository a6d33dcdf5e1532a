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
        if score.winner is not None and score.rules.match in ("point", "game"):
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


class _Standing:
    """A score, which remembers those that have followed it: most matches go through the same few."""

    def __init__(self, score: Score) -> None:
        self.score, self.server, self.over = score, score.server, score.winner is not None
        self._next: dict[int, _Standing] = {}

    def after(self, winner: int) -> "_Standing":
        if winner not in self._next:
            self._next[winner] = _standing(shown_after(self.score, winner))
        return self._next[winner]


_standing = lru_cache(maxsize=2**16)(_Standing)


class _Lines:
    """Reads the lines of records under one set of rules."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._rank = lru_cache(maxsize=4096)(lambda shot: read_shot(shot, rules)[0].rank)
        self._direction, self._beats = lru_cache(rules.direction), lru_cache(maxsize=None)(rules.beats)

    def ends_with_a_miss(self, shots: list[str]) -> bool:
        card = self._rank(shots[-1])
        return len(shots) > 1 and not self._beats(card, self._rank(shots[-2]), self._direction(len(shots) - 1))

    def may_have_emptied_a_hand(self, shots: list[str]) -> bool:
        return len(shots) >= 2 * self._rules.hand_size


_lines = lru_cache(maxsize=64)(_Lines)


def _tally(record: Record) -> tuple[Score, int]:
    match, lines = Match(record.rules, record.seed), _lines(record.rules)
    standing, finished = _standing(match.score), 0
    for line in record.points:
        if standing.over:
            raise CardTennisError(f"point {finished + 1}: The match is over.")
        shots = line.split(",")
        missed = lines.ends_with_a_miss(shots)
        if not missed and finished == len(record.points) - 1:
            # The rally is still going, unless its last shot left nothing to play. Only the cards can tell that.
            emptied = lines.may_have_emptied_a_hand(shots) and History(match, record.points).steps[-1].point
            if not emptied:
                break
        last_hitter = (standing.server + len(shots) - 1) % 2
        standing = standing.after(1 - last_hitter if missed else last_hitter)
        finished += 1
    return standing.score, finished
