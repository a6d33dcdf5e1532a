"""A match record: a small JSON file. docs/play.md describes the format."""

import json
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple, Self

from card_tennis_agents.roster.names import bot_path
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game.chance import checked_seed

HUMAN = "human"
SEATS = (0, 1)
FORMAT_VERSION = 4
MAX_BYTES = 2**20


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
    stand_ins: tuple[str | None, ...] = (None, None)  # who really plays a level, where no champion ships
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
    def last_played(self) -> str:
        return self.played or self.started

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
