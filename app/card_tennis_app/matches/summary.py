"""How a saved match stands, for a listing."""

from pathlib import Path
from typing import NamedTuple, Self

from card_tennis_env import CardTennisError, Match, Point, Rules, Score
from card_tennis_env.game.umpire import Say, games_on_board, points_on_board, shown_after

from .history import replay
from .record import Record
from .record_file import Damaged, RecordFile


class Summary(NamedTuple):
    path: Path
    record: Record
    score: Score  # as the board shows it
    points: int  # finished ones
    mover: int | None

    @classmethod
    def read(cls, path: Path) -> Self:
        """It plays the record through, as `History` does, but keeps no positions."""
        record = RecordFile.open(path).record
        match, ends = Match(record.rules, record.seed), []

        def play(action: int) -> Point | None:
            before = match.score
            if point := match.play(action):
                ends.append((before, point.winner))
            return point

        try:
            replay(match, record.points, play)
        except CardTennisError as error:
            raise Damaged(path, error) from None
        return cls(path, record, shown_after(*ends[-1]) if ends else match.score, len(ends), match.mover)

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
