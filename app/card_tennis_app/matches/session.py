"""A match in play: its history, its agents and its file, kept in step."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from card_tennis_agents.limits import MOST_POINTS
from card_tennis_agents.roster.champion import stand_in
from card_tennis_env import CardTennisError, Match, View
from card_tennis_env.game.umpire import Say, Umpire

from ..words import Refusal
from .history import History, PlayedShot, Viewer
from .lineup import MatchAgents
from .names import names_on_court
from .record import SEATS, FormerPlayer, Record, lasting_name, now
from .record_file import Damaged, RecordFile


class Session:
    """A match in play, from `start` or `open`. A shot counts once it is saved, so a failed save loses nothing else."""

    def __init__(self, file: RecordFile, trusted: Sequence[str] = ()) -> None:
        self.file, self.path, self.rules = file, file.path, file.record.rules
        self.trusted = trusted
        self.agents = MatchAgents(file.record, trusted)
        try:
            self.history = History(Match(self.rules, file.record.seed), file.record.points)
        except CardTennisError as error:
            raise Damaged(file.path, error.message) from None

    @classmethod
    def start(cls, record: Record, path: Path, trusted: Sequence[str] = ()) -> Self:
        session = cls(RecordFile(path, record), trusted)
        session.load_agents()  # a match that cannot be played leaves no record
        session.file.save(session._seated(record.players))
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
    def steps(self) -> list[PlayedShot]:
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
        self.agents.load()

    def play(self, seat: Viewer, action: int) -> PlayedShot:
        """Play a person's shot."""
        if seat != self.match.mover or seat not in self.record.people:
            raise Refusal("It is not your turn.")
        return self._play(action)

    def let_agent_play(self) -> PlayedShot:
        if self.match.mover is None or self.match.mover in self.record.people:
            raise Refusal("It is not the Bot's turn.")
        if self.watching and len(self.record.points) >= MOST_POINTS and self.steps[-1].point:
            raise Refusal("The match is cut off, unfinished, after {} points: it may never end.", MOST_POINTS)
        return self._play(self.agents.choice(self.history))

    def agree_to_hints(self, seat: int, agreed: bool = True) -> None:
        hints = tuple(agreed if one == seat else before for one, before in enumerate(self.record.hints))
        self.file.save(self.record._replace(hints=hints))

    def replace_players(self, names: Mapping[int, str], memory: str | None = None) -> None:
        """Play on with these players, by seat. `memory` is what a rival among them starts with."""
        players = [lasting_name(names[seat]) if seat in names else old for seat, old in enumerate(self.record.players)]
        record = self._seated(players)._replace(memory=memory)
        agents = MatchAgents(record, self.trusted)
        agents.load()
        self.file.save(record)
        self.agents = agents

    def _play(self, action: int) -> PlayedShot:
        record = self._seated(self.record.players)
        self.file.save(record._replace(points=self.history.points_with(action), played=now()))
        return self.history.play(action)

    def _seated(self, players: list[str]) -> Record:
        """Return the record with these players in the seats. It keeps who made the shots so far."""
        record = self.record
        stand_ins = tuple(stand_in(name, self.rules) for name in players)
        former_players = list(record.former_players)
        for seat in SEATS:
            # A later release may ship a champion in a stand-in's place. The first release recorded no stand-ins.
            stays = players[seat] == record.players[seat] and record.stand_ins[seat] in (None, stand_ins[seat])
            if not stays and self.history.has_hit(seat, since=record.seated_at(seat)):
                former_players.append(FormerPlayer(seat, record.players[seat], record.stand_ins[seat], len(self.steps)))
        return record._replace(players=players, stand_ins=stand_ins, former_players=tuple(former_players))
