"""Settings from a file or the command line, and the line that each came from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from card_tennis_agents.files.paths import AnyPath, user_path
from card_tennis_env import CardTennisError
from card_tennis_env.game.errors import suggestion

from ..text import read_text
from . import yaml_text
from .yaml_text import Key, Places

MAX_BYTES = 64 * 1024


@dataclass(frozen=True)
class Config:
    """Settings as plain dicts, lists and scalars."""

    values: dict[str, Any] = field(default_factory=dict)
    places: Places = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        values, places = yaml_text.load(read_text(path, "a config", MAX_BYTES), str(path))
        if not isinstance(values, dict):
            found = "is empty" if values is None else "is not a config"
            raise CardTennisError(f"{path} {found}. Write one setting a line, such as steps: 2e6.")
        return cls(values, places)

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
        return type(self)(merged, places)

    def error(self, key: Key, message: str) -> CardTennisError:
        while key and key not in self.places:
            key = key[:-1]
        return CardTennisError(f"{self.places[key]}: {message}" if self.places.get(key) else message)


def shipped_recipes() -> dict[str, Path]:
    """In a wheel they are inside the package, and in a checkout at its top."""
    package = Path(__file__).parents[1]
    folder = package / "configs" if (package / "configs").is_dir() else package.parents[1] / "configs"
    return {recipe.stem: recipe for recipe in sorted(folder.glob("*.yaml"))}


def find_config(name: AnyPath) -> Path:
    """A path, or the name of a recipe that comes with the package."""
    if (path := user_path(name)).is_file():
        return path
    shipped = shipped_recipes()
    stem = path.name.lower().removesuffix(".yaml").replace("_", "-")
    if path.parent in (Path(), Path("configs")) and stem in shipped:
        return shipped[stem]
    way_out = "Check the path." if path.suffix or len(path.parts) > 1 else suggestion(stem, shipped)
    raise CardTennisError(f"There is no config file or recipe called {str(name)!r}. {way_out}")


def names_a_recipe(name: object) -> bool:
    """As opposed to a Bot, where `start_from` takes either."""
    return isinstance(name, str) and name.lower().endswith((".yaml", ".yml"))


def parse_setting(text: str) -> tuple[str, Any]:
    """A NAME=VALUE from the command line, with the value as a config would have it."""
    label, equals, value = text.partition("=")
    if not equals:
        raise CardTennisError(f"{text!r} is not a setting. Write NAME=VALUE, such as entropy=0.02.")
    name = yaml_text.clean_name(label)
    return name, yaml_text.load(value, f"--set {label}", (name,))[0]


def as_whole(value: Any) -> Any:
    """2e6, 2000000.0 and NumPy's integers as an int. Anything else is left as it is, for its setting to judge."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    return value.__index__() if hasattr(value, "__index__") and not isinstance(value, bool) else value
