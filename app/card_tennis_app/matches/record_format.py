"""What a record's file must hold, and how those of earlier releases are read."""

import json
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from card_tennis_env import CardTennisError
from card_tennis_env.game import suggestion, whole_number

from ..translation import Refusal

_BASE64 = r"^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?$"
_ONE_PER_SEAT = Field(min_length=2, max_length=2)


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class _StoredFormerPlayer(_Strict):
    seat: int = Field(ge=0, le=1)
    player: str
    stand_in: str | None
    left_after: int = Field(ge=0)


class _StoredRecord(_Strict):
    """The newest version. Each description ends the sentence "It must be"."""

    started: str = Field(description="a date and time, in quotes")
    rules: dict[str, Any] = Field(description="an object of options")
    seed: int = Field(description="a whole number")
    players: Annotated[list[str], _ONE_PER_SEAT] = Field(description="a list of two names")
    points: list[str] = Field(description="a list with a line of text for each point")
    screens: int = Field(ge=1, le=2, description="1 or 2")
    hints: Annotated[list[bool], _ONE_PER_SEAT] = Field(description="a list with true or false for each player")
    stand_ins: Annotated[list[str | None], _ONE_PER_SEAT] = Field(
        description="a list with a name or null for each seat"
    )
    memory: str | None = Field(pattern=_BASE64, description="text in base64, or null")
    played: str | None = Field(description="a date and time in quotes, or null")
    former_players: list[_StoredFormerPlayer] = Field(
        description="a list of objects with seat, player, stand_in and left_after"
    )


def checked_fields(content: bytes, newest: int) -> dict[str, Any] | None:
    """Return a record's fields as version `newest` has them, or None if the record is newer still."""
    fields = _json_object(content)
    version = whole_number("version", fields.pop("version"), 1)
    if version > newest:
        return None
    if version < newest:
        fields = _migrated(fields)
    try:
        return vars(_StoredRecord.model_validate(fields))
    except ValidationError as error:
        raise _in_words(error, fields) from None


def _migrated(fields: dict[str, Any]) -> dict[str, Any]:
    """Bring versions 1 to 3 up to date. Each only added keys, and left out those that held nothing."""
    added = {
        "screens": 1,
        "hints": [False, False],
        "stand_ins": [None, None],
        "memory": None,
        "played": None,
        "former_players": [],
    }
    return added | fields


def _in_words(error: ValidationError, fields: dict[str, Any]) -> CardTennisError:
    for name in fields:
        if name not in _StoredRecord.model_fields:  # named first, since a mistyped key leaves another missing
            return CardTennisError(f"a record has no {name!r}. {suggestion(name, _StoredRecord.model_fields)}")
    name = str(error.errors()[0]["loc"][0])
    if name not in fields:
        return CardTennisError(f"{name} is missing.")
    return CardTennisError(f"{name} must be {_StoredRecord.model_fields[name].description}.")


def _json_object(content: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(content.decode("utf-8-sig"), object_pairs_hook=_without_repeats)
    except CardTennisError:
        raise
    except UnicodeDecodeError:
        raise Refusal("it is not UTF-8 text. Save it as UTF-8.") from None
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
