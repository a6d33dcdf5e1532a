"""A match record, and its file. docs/formats/record.md describes the format."""

import errno
import json
import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from card_tennis_agents.files import write_whole
from card_tennis_agents.registry import bot_path
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game import Message, checked_seed

from ..translation import Refusal

HUMAN = "human"
SEATS = (0, 1)
FORMAT_VERSION = 4
MAX_BYTES = 2**20
_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


class NewerFormat(CardTennisError):
    """A record's version is beyond `FORMAT_VERSION`."""


class FormerPlayer(NamedTuple):
    """Someone who made shots in a match, and then gave the seat to another."""

    seat: int
    player: str
    stand_in: str | None
    left_after: int  # shots, counting both seats'


class Record(NamedTuple):
    started: str  # a date and time, as ISO 8601 writes it
    rules: Rules
    seed: int
    players: list[str]  # HUMAN, an agent's name, or a Bot's path
    points: list[str]  # the shots of each, with commas between
    screens: int = 1  # 2 if two people play, each on their own
    hints: tuple[bool, ...] = (False, False)  # between two people: who has agreed to them
    stand_ins: tuple[str | None, ...] = (None, None)  # each seat's fallback, where no champion ships
    memory: str | None = None  # the rival's state when it took its seat, if it remembered earlier matches
    played: str | None = None  # when the latest shot was made, if that is known
    former_players: tuple[FormerPlayer, ...] = ()  # the earliest first

    @classmethod
    def new(cls, rules: Rules, players: Sequence[str], seed: int | None = None, screens: int = 1) -> Self:
        seed = secrets.randbits(53) if seed is None else checked_seed(seed)  # any JSON reader keeps 53 bits
        return cls(now(), rules, seed, [lasting_name(name) for name in players], [], screens)

    @classmethod
    def parse(cls, content: bytes) -> Self:
        from .record_format import checked_fields  # pydantic is slow to load, and a new match reads no record

        if len(content) > MAX_BYTES:
            raise CardTennisError(f"it is larger than {MAX_BYTES >> 20} MB.")
        fields = checked_fields(content, FORMAT_VERSION)
        if fields is None:
            raise NewerFormat
        fields["rules"] = _rules(json.dumps(fields["rules"]))
        fields["seed"] = checked_seed(fields["seed"])
        fields["hints"] = tuple(fields["hints"])
        fields["stand_ins"] = tuple(fields["stand_ins"])
        fields["former_players"] = tuple(FormerPlayer(**dict(one)) for one in fields["former_players"])
        return cls(**fields)

    @property
    def people(self) -> list[int]:
        """The seats that no agent plays."""
        return [seat for seat in SEATS if self.players[seat] == HUMAN]

    @property
    def agents(self) -> list[int]:
        """The seats that no person plays."""
        return [seat for seat in SEATS if self.players[seat] != HUMAN]

    @property
    def is_one_persons(self) -> bool:
        """Whether a person plays an agent, and made all the shots from that seat."""
        return len(self.people) == 1 and not self.formerly_in(self.people[0])

    def rematch(self) -> Self:
        """Return a new match of the same players, with other deals."""
        return self.new(self.rules, self.players, screens=self.screens)._replace(hints=self.hints)

    def formerly_in(self, seat: int) -> list[FormerPlayer]:
        return [former for former in self.former_players if former.seat == seat]

    def seated_at(self, seat: int) -> int:
        """Return the number of shots after which this seat's player took it."""
        return max((former.left_after for former in self.formerly_in(seat)), default=0)

    def to_bytes(self) -> bytes:
        fields = {"version": FORMAT_VERSION, **self._asdict()}
        fields["rules"] = self.rules.options
        fields["former_players"] = [former._asdict() for former in self.former_players]
        return json.dumps(fields, indent=1).encode() + b"\n"


def now() -> str:
    """Return the local time as a record holds it, finely enough to order matches that start together."""
    return datetime.now().astimezone().isoformat(timespec="microseconds")


def moment(time: str) -> datetime:
    """Return the moment that a record's time stands for. Text that is no time counts as long ago."""
    try:
        return datetime.fromisoformat(time).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(0, UTC)


def lasting_name(player: str) -> str:
    """Return a player's name for a record. A Bot's path is made whole, so that the match resumes from any folder."""
    path = None if player == HUMAN else bot_path(player)
    return str(path.resolve()) if path else player


@lru_cache(maxsize=64)  # records share a few sets of rules, and a listing reads thousands
def _rules(options: str) -> Rules:
    return Rules().replace(**json.loads(options))


class Damaged(CardTennisError):
    """A record that cannot be opened."""

    def __init__(self, path: Path, cause: Message) -> None:
        super().__init__(Message("{} cannot be opened, and is left as it is: {}", path, cause))
        self.path = path

    @property
    def brief(self) -> Message:
        """The message with no folder and no details."""
        return Message("{} cannot be opened, and is left as it is.", self.path.name)


class FromNewerRelease(Damaged):
    """A record that may well be sound, in a format that this release does not know."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, Message("a newer release saved it. Upgrade Card Tennis."))

    @property
    def brief(self) -> Message:
        return Message("{} is from a newer release. Upgrade Card Tennis to open it.", self.path.name)


class NotSaved(Refusal):
    """The file is as it was, and so is the match."""


class RecordFile:
    """A record and its file. It knows what it last read or wrote, and so never writes over someone else's shots."""

    def __init__(self, path: Path, record: Record, content: bytes | None = None) -> None:
        self.path, self.record, self._content = path, record, content

    @classmethod
    def open(cls, path: Path) -> Self:
        content = read_record(path)
        try:
            return cls(path, Record.parse(content), content)
        except NewerFormat:
            raise FromNewerRelease(path) from None
        except CardTennisError as error:
            raise Damaged(path, error.message) from None

    @property
    def changed_elsewhere(self) -> bool:
        return self._content is not None and read_record(self.path) != self._content

    def save(self, record: Record) -> None:
        if self.changed_elsewhere:
            raise Refusal("This match has been played on elsewhere. Resume it to go on from there.")
        content = record.to_bytes()
        if len(content) > MAX_BYTES:
            raise NotSaved("The match stops here: its record would grow past {} MB.", MAX_BYTES >> 20)
        with saving():
            write_whole(self.path, content, private=True)  # its seed gives away the hidden cards
        self.record, self._content = record, content


@contextmanager
def saving() -> Iterator[None]:
    """Turn a failure to write into words for a player."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise NotSaved("The disk is full, so that could not be saved. Free some space, and try again.") from error
        raise NotSaved(
            "The folder of matches cannot be written to. Allow that, or set CARD_TENNIS_HOME to another."
        ) from error


def read_record(path: Path | str) -> bytes:
    """Return a file's content, or enough of it to show that it is too large for a record."""
    with open(path, "rb") as file:  # noqa: PTH123  # making a Path would slow a long listing
        size = min(os.fstat(file.fileno()).st_size, MAX_BYTES)  # asking for a megabyte would allocate one
        return file.read(size + 1)
