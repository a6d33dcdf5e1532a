"""A config: settings as they were written, not yet checked, and the line that each came from."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from card_tennis_env import CardTennisError

from ..text import read_text
from . import yaml_text
from .yaml_text import Key, Places

MAX_BYTES = 64 * 1024


@dataclass(frozen=True)
class Config:
    values: dict[str, Any] = field(default_factory=dict)  # plain dicts, lists and scalars
    places: Places = field(default_factory=dict)  # of what the user wrote; "" for a flag or a keyword
    folder: Path = field(default_factory=Path)  # that of its file

    @classmethod
    def read(cls, path: Path) -> Self:
        values, places = yaml_text.load(read_text(path, "a config", MAX_BYTES), str(path))
        if not isinstance(values, dict):
            found = "is empty" if values is None else "is not a config"
            raise CardTennisError(f"{path} {found}. Write one setting a line, such as steps: 2e6.")
        return cls(values, places, path.parent)

    def updated(self, values: dict[str, Any]) -> Self:
        """With these settings on top. A dotted name, such as rules.surface, reaches inside a section."""
        merged, places = dict(self.values), dict(self.places)
        for name, value in values.items():
            key = tuple(name.split(".", 1))
            if len(key) == 1:
                merged[name] = value
            elif isinstance(section := merged.get(key[0]) or {}, dict):
                merged[key[0]] = {**section, key[1]: value}
            places = {old: place for old, place in places.items() if old[: len(key)] != key} | {key: ""}
        return replace(self, values=merged, places=places)

    def with_section(self, name: str, section: Self) -> Self:
        places = {(name, *key): place for key, place in section.places.items()}
        return replace(self, values=self.values | {name: section.values}, places=self.places | places)

    def section(self, name: str) -> Self:
        if not isinstance(values := self.values.get(name) or {}, dict):
            raise self.error((name,), f"{name} is a section. Write its settings under it, one a line and indented.")
        places = {key[1:]: place for key, place in self.places.items() if key[:1] == (name,)}
        return replace(self, values=values, places=places)

    def error(self, key: Key, message: str) -> CardTennisError:
        while key and key not in self.places:
            key = key[:-1]
        return CardTennisError(f"{self.places[key]}: {message}" if self.places.get(key) else message)


def as_whole(value: Any) -> Any:
    """2e6, 2000000.0 and NumPy's integers as an int. Anything else is left as it is, for its setting to judge."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    return value.__index__() if hasattr(value, "__index__") and not isinstance(value, bool) else value
