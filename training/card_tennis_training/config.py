"""Reading YAML as people write it, and remembering the line that each setting came from."""

import codecs
import re
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any, Self

import yaml

from card_tennis_env import CardTennisError
from card_tennis_env.game.errors import suggestion

MAX_BYTES, MAX_DEPTH = 64 * 1024, 8
Key = tuple[str | int, ...]
_NUMBER = re.compile(r"[-+]?(\d[\d_]{0,40}(\.[\d_]{0,40})?|\.\d[\d_]{0,40})(e[-+]?\d{1,2})?", re.I | re.A)
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NOTHING = ("", "~", "null")


@dataclass(frozen=True)
class Config:
    """Settings as plain dicts, lists and scalars."""

    values: dict[str, Any] = field(default_factory=dict)
    places: dict[Key, str] = field(default_factory=dict)  # such as 'run.yaml, line 3'

    @classmethod
    def read(cls, path: Path) -> Self:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise CardTennisError(f"{path} is too large for a config, which has {MAX_BYTES >> 10} KB at most.")
        try:
            text = raw.decode("utf-16" if raw[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig")
        except UnicodeDecodeError as error:
            line = raw[: error.start].count(b"\n") + 1
            raise CardTennisError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
        reader = _Reader(text, str(path))
        values = reader.read()
        if not isinstance(values, dict):
            found = "is empty" if values is None else "is not a config"
            raise CardTennisError(f"{path} {found}. Write one setting a line, such as steps: 2e6.")
        return cls(values, reader.places)

    def updated(self, values: dict[str, Any]) -> Self:
        """With these settings on top. A dotted name, such as rules.surface, reaches inside a section."""
        merged, places = dict(self.values), dict(self.places)
        for name, value in values.items():
            key = tuple(name.split(".", 1))
            section = merged.get(key[0]) or {}
            if len(key) == 1 or isinstance(section, dict):
                merged[key[0]] = value if len(key) == 1 else {**section, key[1]: value}
            places = {old: place for old, place in places.items() if old[: len(key)] != key} | {key: ""}
        return type(self)(merged, places)

    def error(self, key: Key, message: str) -> CardTennisError:
        while key and key not in self.places:
            key = key[:-1]
        return CardTennisError(f"{self.places[key]}: {message}" if self.places.get(key) else message)


def find_config(name: str) -> Path:
    """A path, or the name of a recipe that comes with the package."""
    if (path := Path(name)).is_file():
        return path
    package = Path(__file__).parent
    folder = package / "configs" if (package / "configs").is_dir() else package.parents[1] / "configs"
    shipped = {recipe.stem: recipe for recipe in sorted(folder.glob("*.yaml"))}
    if path.parent in (Path(), Path("configs")) and path.name.removesuffix(".yaml") in shipped:
        return shipped[path.name.removesuffix(".yaml")]
    way_out = "Check the path." if path.suffix or len(path.parts) > 1 else suggestion(name, shipped)
    raise CardTennisError(f"There is no config file or recipe called {name!r}. {way_out}")


def parse_setting(text: str) -> tuple[str, Any]:
    """A NAME=VALUE from the command line, with the value as a config would have it."""
    name, equals, value = text.partition("=")
    if not equals:
        raise CardTennisError(f"{text!r} is not a setting. Write NAME=VALUE, such as entropy=0.02.")
    return clean_name(name), _Reader(value, f"--set {name}").read()


def clean_name(name: str) -> str:
    return name.strip().lower().replace("-", "_")


class _Reader:
    """Builds values from YAML's events. PyYAML's own loader drops repeated keys, and reads 1e-3 as text."""

    def __init__(self, text: str, source: str) -> None:
        self._text, self._source = re.sub(r"\r\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " "), source
        self.places: dict[Key, str] = {}

    def read(self) -> Any:
        # A tab that ends a line, or comes before a comment, means nothing.
        text = re.sub(r"(?<![ \t])[ \t]++(?=#|$)", lambda gap: " " * len(gap[0]), self._text, flags=re.M)
        self._events = yaml.parse(text, yaml.SafeLoader)
        try:
            starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
            documents = [(start, self._value(next(self._events), ())) for start in starts]
        except yaml.MarkedYAMLError as error:
            problem = f"this is not valid YAML: {error.problem}. Write one setting a line, such as steps: 2e6."
            if r"'\t'" in str(error.problem):
                problem = "YAML allows no tab here. Use spaces."
            unclosed = error.context_mark if str(error.context).startswith("while scanning") else None
            raise self._error(unclosed or error.problem_mark, problem) from None
        except yaml.reader.ReaderError as error:
            line = text[: error.position].count("\n") + 1
            raise CardTennisError(f"{self._source}, line {line}: remove the control character there.") from None
        documents = [document for document in documents if document[1] is not None]
        if len(documents) > 1:
            raise self._error(documents[1][0].start_mark, "a second document starts here. Keep one to a file.")
        return documents[0][1] if documents else None

    def _value(self, event: Any, key: Key) -> Any:
        self.places.setdefault(key, self._place(event.start_mark))
        if len(key) > MAX_DEPTH:
            raise self._error(event.start_mark, f"settings may nest {MAX_DEPTH} deep at most.")
        if isinstance(event, yaml.AliasEvent) or event.tag:
            raise self._error(event.start_mark, "a config takes no aliases or tags. Write the value out.")
        if isinstance(event, yaml.ScalarEvent):
            return _scalar(event.value)
        items: dict[Any, Any] = {}
        while not isinstance(item := next(self._events), yaml.CollectionEndEvent):
            name: str | int = len(items)
            if isinstance(event, yaml.MappingStartEvent):
                if not isinstance(item, yaml.ScalarEvent):
                    raise self._error(item.start_mark, "a setting's name must be a plain word.")
                if (name := clean_name(item.value)) in items:
                    raise self._error(item.start_mark, f"{name} is set twice. Keep one.")
                self.places[*key, name] = self._place(item.start_mark)
                item = next(self._events)
            items[name] = self._value(item, (*key, name))
        return items if isinstance(event, yaml.MappingStartEvent) else list(items.values())

    def _place(self, mark: Any) -> str:
        return f"{self._source}, line {mark.line + 1}"

    def _error(self, mark: Any, message: str) -> CardTennisError:
        return CardTennisError(f"{self._place(mark)}: {message}")


def _scalar(text: str) -> Any:
    word = text.strip().lower()
    if _NUMBER.fullmatch(word):
        number = Decimal(word.replace("_", ""))
        return int(number) if number == number.to_integral_value() else float(number)
    return None if word in _NOTHING else _WORDS.get(word, text.strip())
