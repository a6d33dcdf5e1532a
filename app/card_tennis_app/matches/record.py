"""A match record: a small JSON file. docs/play.md describes the format."""

import json
import secrets
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from card_tennis_agents.roster.names import bot_path
from card_tennis_env import Card, CardTennisError, Rules, Shot, encode_action
from card_tennis_env.game.chance import checked_seed
from card_tennis_env.game.errors import suggestion, whole_number

FORMAT_VERSION = 1
MAX_BYTES = 2**20
HUMAN = "human"
_SIDES = "LR"


class Record(NamedTuple):
    started: str
    rules: Rules
    seed: int
    players: list[str]  # HUMAN, an agent's name, or a Bot's path
    points: list[str]  # the shots of each, with commas between

    @classmethod
    def new(cls, rules: Rules, players: Sequence[str], seed: int | None = None) -> Self:
        """Paths are made whole, so that the match resumes from any folder."""
        names = [str(path.resolve()) if name != HUMAN and (path := bot_path(name)) else name for name in players]
        seed = secrets.randbits(53) if seed is None else checked_seed(seed)  # any JSON reader keeps 53 bits
        return cls(datetime.now().astimezone().isoformat(timespec="seconds"), rules, seed, names, [])

    @classmethod
    def parse(cls, content: bytes) -> Self:
        if len(content) > MAX_BYTES:
            raise CardTennisError(f"it is larger than {MAX_BYTES >> 20} MB.")
        try:
            fields = json.loads(content, object_pairs_hook=_without_repeats)
        except CardTennisError:
            raise
        except json.JSONDecodeError as error:
            raise CardTennisError(f"it is cut off or not JSON, at line {error.lineno}.") from None
        except (RecursionError, ValueError):
            raise CardTennisError("it is not JSON.") from None
        if not isinstance(fields, dict) or "version" not in fields:
            raise CardTennisError("it is not a match record.")
        if whole_number("version", fields.pop("version"), 1) > FORMAT_VERSION:
            raise CardTennisError(f"this release reads records up to version {FORMAT_VERSION}. Upgrade Card Tennis.")
        for name in fields.keys() - cls._fields:
            raise CardTennisError(f"a record has no {name!r}. {suggestion(name, cls._fields)}")
        for name, kind in zip(cls._fields, (str, dict, int, list, list), strict=True):
            if not isinstance(fields.get(name), kind):
                raise CardTennisError(f"{name} is missing, or of the wrong kind.")
        players = fields["players"]
        if (
            len(players) != 2
            or players[1] == HUMAN
            or not all(isinstance(text, str) for text in players + fields["points"])
        ):
            raise CardTennisError("it needs two players, the second an agent, and a line of text for each point.")
        return cls(**{**fields, "rules": Rules().replace(**fields["rules"]), "seed": checked_seed(fields["seed"])})

    def to_bytes(self) -> bytes:
        fields = {"version": FORMAT_VERSION, **self._asdict(), "rules": self.rules.options}
        return json.dumps(fields, indent=1).encode() + b"\n"


def read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def write_shot(shot: Shot, action: int) -> str:
    """'9S LR' is the nine of spades, from the left hand to the right. In Random, '9S 12' names the position."""
    if shot.hand is None or shot.aim is None:
        return f"{shot.card} {action}"
    return f"{shot.card} {_SIDES[shot.hand]}{_SIDES[shot.aim]}"


def read_shot(text: str, rules: Rules) -> tuple[Card, int]:
    """The card, and the action that plays it."""
    match text.upper().split():
        case [card, how] if rules.classic and len(how) == 2 and set(how) <= set(_SIDES):
            return Card.parse(card), encode_action(
                rules, _SIDES.index(how[0]), Card.parse(card).rank, _SIDES.index(how[1])
            )
        case [card, how] if not rules.classic and how.isdecimal() and len(how) <= 2:
            return Card.parse(card), int(how)
    raise CardTennisError(f"{text.strip()[:20]!r} is not a shot, such as {'9S LR' if rules.classic else '9S 12'}.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise CardTennisError(f"{name} is given twice.")
        fields[name] = value
    return fields
