"""A match record: a small JSON file. docs/play.md describes the format."""

import json
import re
import secrets
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple, Self

from card_tennis_agents.roster.names import bot_path
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game.chance import checked_seed
from card_tennis_env.game.errors import suggestion, whole_number

from ..words import Refusal

FORMAT_VERSION = 3
MAX_BYTES = 2**20
HUMAN = "human"
SEATS = (0, 1)
_BASE64 = re.compile(r"([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?")


class Record(NamedTuple):
    started: str
    rules: Rules
    seed: int
    players: list[str]  # HUMAN, an agent's name, or a Bot's path
    points: list[str]  # the shots of each, with commas between
    # Since version 2:
    screens: int = 1  # 2 if two people play, each on their own
    hints: tuple[bool, ...] = (False, False)  # between two people: who has agreed to them
    stand_ins: tuple[str | None, ...] = (None, None)  # who really plays a level, where no champion ships
    # Since version 3:
    memory: str | None = None  # the rival's state at the start, if it remembered earlier matches

    @classmethod
    def new(cls, rules: Rules, players: Sequence[str], seed: int | None = None, screens: int = 1) -> Self:
        seed = secrets.randbits(53) if seed is None else checked_seed(seed)  # any JSON reader keeps 53 bits
        started = datetime.now().astimezone().isoformat(timespec="seconds")
        return cls(started, rules, seed, [lasting_name(name) for name in players], [], screens)

    @classmethod
    def parse(cls, content: bytes) -> Self:
        fields = _json_object(content)
        if whole_number("version", fields.pop("version"), 1) > FORMAT_VERSION:
            raise Refusal("this release reads records up to version {}. Upgrade Card Tennis.", FORMAT_VERSION)
        for name in fields.keys() - cls._fields:
            raise CardTennisError(f"a record has no {name!r}. {suggestion(name, cls._fields)}")
        for name, (is_sound, wanted) in _KINDS.items():
            if name not in fields and name not in cls._field_defaults:
                raise CardTennisError(f"{name} is missing.")
            if name in fields and not is_sound(fields[name]):
                raise CardTennisError(f"{name} must be {wanted}.")
        fields |= {name: tuple(fields[name]) for name in ("hints", "stand_ins") if name in fields}
        fields["rules"], fields["seed"] = _rules(json.dumps(fields["rules"])), checked_seed(fields["seed"])
        return cls(**fields)

    @property
    def people(self) -> list[int]:
        """The seats that no agent plays."""
        return [seat for seat in SEATS if self.players[seat] == HUMAN]

    def to_bytes(self) -> bytes:
        """As the oldest version that can hold it, so that earlier releases open it too."""
        fields = {**self._asdict(), "rules": self.rules.options}
        for name, default in self._field_defaults.items():
            if fields[name] == default:
                del fields[name]
        needs_version_2 = self.players[1] == HUMAN or fields.keys() & self._field_defaults.keys()
        version = 3 if "memory" in fields else 2 if needs_version_2 else 1
        return json.dumps({"version": version, **fields}, indent=1).encode() + b"\n"


def lasting_name(player: str) -> str:
    """A Bot's path is made whole, so that the match resumes from any folder."""
    path = None if player == HUMAN else bot_path(player)
    return str(path.resolve()) if path else player


def _list_of(*kinds: type, length: int | None = None) -> Callable[[Any], bool]:
    return lambda value: type(value) is list and length in (None, len(value)) and set(map(type, value)) <= set(kinds)


_KINDS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "started": (lambda value: type(value) is str, "a date and time, in quotes"),
    "rules": (lambda value: type(value) is dict, "an object of options"),
    "seed": (lambda value: type(value) is int, "a whole number"),
    "players": (_list_of(str, length=2), "a list of two names"),
    "points": (_list_of(str), "a list with a line of text for each point"),
    "screens": (lambda value: type(value) is int and value in (1, 2), "1 or 2"),
    "hints": (_list_of(bool, length=2), "a list with true or false for each player"),
    "stand_ins": (_list_of(str, type(None), length=2), "a list with a name or null for each player"),
    "memory": (lambda value: type(value) is str and bool(_BASE64.fullmatch(value)), "text in base64"),
}


@lru_cache(maxsize=64)
def _rules(options: str) -> Rules:
    """Records share a few sets of rules, and a listing reads thousands."""
    return Rules().replace(**json.loads(options))


def _json_object(content: bytes) -> dict[str, Any]:
    if len(content) > MAX_BYTES:
        raise CardTennisError(f"it is larger than {MAX_BYTES >> 20} MB.")
    try:
        fields = json.loads(content, object_pairs_hook=_without_repeats)
    except CardTennisError:
        raise
    except json.JSONDecodeError as error:
        raise Refusal("it is cut off or not JSON, at line {}.", error.lineno) from None
    except (RecursionError, ValueError):
        raise Refusal("it is not JSON.") from None
    if not isinstance(fields, dict) or "version" not in fields:
        raise Refusal("it is not a match record.")
    return fields


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise CardTennisError(f"{name} is given twice.")
        fields[name] = value
    return fields
