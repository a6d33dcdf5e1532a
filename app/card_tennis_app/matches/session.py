"""A match in play: its history, its agents and its file, kept in step."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from card_tennis_agents.limits import MOST_POINTS
from card_tennis_env import CardTennisError, Match, View
from card_tennis_env.game.umpire import Say, Umpire

from ..words import Refusal
from .history import History, Step, Viewer
from .lineup import Lineup
from .names import names_on_court, stand_in
from .record import Record, lasting_name
from .record_file import Damaged, RecordFile


class Session:
    """Make one with `start` or `open`. A shot counts once it is saved, so a failed save loses nothing else."""

    def __init__(self, file: RecordFile, trusted: Sequence[str] = ()) -> None:
        self.file, self.path, self.rules = file, file.path, file.record.rules
        self._trusted, self.lineup = trusted, Lineup(file.record, trusted)
        try:
            self.history = History(Match(self.rules, file.record.seed), file.record.points)
        except CardTennisError as error:
            raise Damaged(file.path, error.message) from None

    @classmethod
    def start(cls, record: Record, path: Path, trusted: Sequence[str] = ()) -> Self:
        session = cls(RecordFile(path, record), trusted)
        session.load_agents()  # a match that cannot be played leaves no record
        session._save(record)
        return session

    @classmethod
    def open(cls, path: Path, trusted: Sequence[str] = ()) -> Self:
        return cls(RecordFile.open(path), trusted)

    @property
    def record(self) -> Record:
        return self.file.record

    @property
    def match(self) -> Match:
        return self.history.match

    @property
    def steps(self) -> list[Step]:
        return self.history.steps

    @property
    def watching(self) -> bool:
        return not self.record.people

    @property
    def two_people(self) -> bool:
        return len(self.record.people) == 2

    @property
    def needs_cover(self) -> bool:
        """Whether two people who share a screen have cards to hide from each other."""
        return self.two_people and self.rules.classic and not self.rules.open_hands

    @property
    def hints_allowed(self) -> bool:
        return all(self.record.hints) or not self.two_people

    @property
    def owner(self) -> Viewer:
        """Whose side the match is shown from, unless someone else asks."""
        return next(iter(self.record.people), None)

    def view(self, viewer: Viewer) -> View:
        return self.match.view(viewer)

    def umpire(self, say: Say) -> Umpire:
        return Umpire(names_on_court(self.record, say), say)

    def load_agents(self) -> None:
        self.lineup.load()

    def play(self, seat: Viewer, action: int) -> Step:
        """A person's shot."""
        if seat != self.match.mover or seat not in self.record.people:
            raise Refusal("It is not your turn.")
        return self._play(action)

    def let_agent_play(self) -> Step:
        if self.match.mover is None or self.match.mover in self.record.people:
            raise Refusal("It is not the Bot's turn.")
        if self.watching and len(self.record.points) >= MOST_POINTS and self.steps[-1].point:
            raise Refusal("The match is cut off, unfinished, after {} points: it may never end.", MOST_POINTS)
        return self._play(self.lineup.choice(self.history))

    def agree_to_hints(self, seat: int, agreed: bool = True) -> None:
        hints = tuple(agreed if one == seat else before for one, before in enumerate(self.record.hints))
        self._save(self.record._replace(hints=hints))

    def replace_players(self, names: Mapping[int, str]) -> None:
        """Play on with these, by seat, as when a Bot's file has moved."""
        players = [lasting_name(names[seat]) if seat in names else old for seat, old in enumerate(self.record.players)]
        record = self.record._replace(players=players)
        lineup = Lineup(record, self._trusted)
        lineup.load()
        self._save(record)
        self.lineup = lineup

    def _play(self, action: int) -> Step:
        self._save(self.record._replace(points=self.history.points_with(action)))
        return self.history.play(action)

    def _save(self, record: Record) -> None:
        self.file.save(record._replace(stand_ins=tuple(stand_in(name, self.rules) for name in record.players)))
