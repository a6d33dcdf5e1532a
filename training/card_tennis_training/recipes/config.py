"""A config: settings as they were written, not yet checked, and the line that each came from."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from card_tennis_env import CardTennisError

from ..text import read_text
from .yaml_text import Key, Places, load_yaml

MAX_BYTES = 64 * 1024


@dataclass(frozen=True)
class Config:
    values: dict[str, Any] = field(default_factory=dict)  # plain dicts, lists and scalars
    places: Places = field(default_factory=dict)  # of what the user wrote; "" for a flag or a keyword
    folder: Path = field(default_factory=Path)  # that of its file

    @classmethod
    def read(cls, path: Path) -> Self:
        values, places = load_yaml(read_text(path, "a config", MAX_BYTES), str(path))
        if not isinstance(values, dict):
            found = "is empty" if values is None else "is not a config"
            raise CardTennisError(f"{path} {found}. Write one setting a line, such as steps: 2e6.")
        return cls(values, places, path.parent)

    def updated(self, changes: dict[str, Any]) -> Self:
        """Return it with these settings on top. A dotted name, such as rules.surface, reaches inside a section."""
        values, places = dict(self.values), dict(self.places)
        for name, value in changes.items():
            key = tuple(name.split(".", 1))
            if len(key) == 1:
                values[name] = value
            elif isinstance(section := values.get(key[0]) or {}, dict):
                values[key[0]] = {**section, key[1]: value}
            places = {old: place for old, place in places.items() if old[: len(key)] != key}
            places[key] = ""
        return replace(self, values=values, places=places)

    def with_first_stage(self, stage: Self) -> Self:
        """Return it with the stage's settings beneath those of its own `first_stage` section."""
        values = stage.values | (self.values.get("first_stage") or {})
        places = {("first_stage", *key): place for key, place in stage.places.items()}
        return replace(self, values=self.values | {"first_stage": values}, places=places | self.places)

    def error(self, key: Key, message: str) -> CardTennisError:
        """Return an error that begins with the line of this setting, or of the section around it."""
        while key and key not in self.places:
            key = key[:-1]
        return CardTennisError(f"{self.places[key]}: {message}" if self.places.get(key) else message)


def as_whole(value: Any) -> Any:
    """Return 2e6, 2000000.0 or a NumPy integer as an int. Anything else is left for its setting to judge."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    return value.__index__() if hasattr(value, "__index__") and not isinstance(value, bool) else value
