"""The rival against a person: what it remembers from earlier matches, and what it says between games."""

import os
from collections.abc import Sequence
from contextlib import suppress
from math import log
from pathlib import Path

from card_tennis_agents.files.output import write_whole
from card_tennis_agents.habits.report import counts
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game.umpire import Say

from .habit_words import habit_in_words, how_often
from .habits import persons_shots
from .memory import packed
from .names import RIVAL, stand_in
from .record import HUMAN, Record
from .record_file import failure_to_write
from .session import Session
from .store import Store, last_played_first

_MATCHES_LISTED = 100  # more than one is needed only if the later ones are removed
_FEWEST_CHANCES = 8  # in this match, before a habit is spoken of
_LEAST_EVIDENCE = log(3)  # in them: the rival is sure already, and this only checks that the shots bear it out


def rivals_seat(players: Sequence[str], rules: Rules) -> int | None:
    """If a person plays the rival itself, and no stand-in."""
    names = [name.lower() for name in players]
    return names.index(RIVAL) if HUMAN in players and RIVAL in names and not stand_in(RIVAL, rules) else None


class Rivalry:
    """The matches that the rival remembers. A file lists their paths, one a line."""

    def __init__(self, store: Store) -> None:
        self._store, self._file = store, store.home / "rival.txt"

    def start(self, record: Record, path: Path, trusted: Sequence[str]) -> Session:
        """Any new match. The rival begins it as it ended the one last played, and the record keeps that."""
        if rivals_seat(record.players, record.rules) is None:
            return Session.start(record, path, trusted)
        memory, paths = self.memory(), [path.absolute(), *self._paths()][:_MATCHES_LISTED]
        folder = self._store.folder.absolute()  # its records go by their names, so that it can be moved
        self._write([one.name if one.parent == folder else one for one in paths])
        return Session.start(record._replace(memory=memory), path, trusted)

    def memory(self) -> str | None:
        """As a record holds it, or None if the rival has seen nothing."""
        for path in self._paths():
            with suppress(CardTennisError, OSError):  # an earlier match serves in the place of a damaged one
                session = Session.open(path)
                seat = rivals_seat(session.record.players, session.rules)
                if seat is not None and session.history.last_ending():
                    return packed(session.lineup.memory(seat).state(session.history, len(session.steps)))
        return None

    def forget(self) -> None:
        """The records stay, and each still resumes with the rival that it had."""
        if self._file.exists():
            self._write([])

    def _paths(self) -> list[Path]:
        try:
            lines = self._file.read_bytes().splitlines()
        except FileNotFoundError:
            return []
        return last_played_first(self._store.folder.absolute() / os.fsdecode(line) for line in lines)

    def _write(self, paths: list[str | Path]) -> None:
        try:
            write_whole(self._file, b"".join(os.fsencode(path) + b"\n" for path in paths))
        except OSError as error:
            raise failure_to_write(error) from error


def remark(session: Session, say: Say) -> str | None:
    """From the end of a game until the next point is over: a habit that the rival plays against.

    The count is of the person's own shots in this match, and it must show the habit too. So it tells nothing of the
    rival's cards, and it never reaches the rival, which has not seen the person's.
    """
    history, score = session.history, session.match.score
    seat, last = rivals_seat(session.record.players, session.rules), history.last_ending()
    if seat is None or not last or score.winner is not None or last.score.games_by_set == score.games_by_set:
        return None
    turn = len(history.steps) - len(session.view(None).shots)
    if not (noticed := session.lineup.noticed(seat, history, turn)):
        return None
    seen = counts(persons_shots([session], turn))
    true = [
        one
        for name in noticed
        if (one := seen.get(name)) and one.chances >= _FEWEST_CHANCES and one.evidence >= _LEAST_EVIDENCE
    ]
    if not true:
        return None
    name, kept, chances, *_ = true[sum(map(sum, score.games_by_set)) % len(true)]  # each in its turn
    return say("Rival: “{} {}.” ({} of {})", habit_in_words(name, say), how_often(kept, chances, say), kept, chances)
