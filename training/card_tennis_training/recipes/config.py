"""Configs: settings as people write them in YAML, where their files are found, and the line that each came from.

The values are built from the parser's events. ruamel.yaml's own loader would keep `Steps` and `steps` apart, read
`2 000 000` and `yes` as text, and follow aliases, with which a few bytes can fill the memory.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any, Self

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, DocumentStartEvent, ScalarEvent, SequenceStartEvent
from ruamel.yaml.reader import ReaderError

from card_tennis_agents.files import AnyPath, parse_number, user_path
from card_tennis_env import CardTennisError
from card_tennis_env.game import suggestion

_PACKAGE = Path(__file__).parents[1]
# In a wheel the shipped recipes are inside the package, and in a checkout at its top.
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"
CONFIG_NAME, FIRST_STAGE_NAME = "config.yaml", "start"  # in a run's folder

_MAX_BYTES, _MAX_DEPTH = 64 * 1024, 8
_NAMES = {"opponent", "start_from"}  # text, even if it looks like a number. Elsewhere "2000000" is the number.
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NOTHING = ("", "~", "null")
_RENAMED = {"readings": "evaluations", "polish": "fine_tune_steps"}  # stored recipes and users' programs have the old

Key = tuple[str | int, ...]  # the way to a value, such as ("rules", "surface")
Places = dict[Key, str]  # such as "run.yaml, line 3"


@dataclass(frozen=True)
class Config:
    """Settings that are not yet checked, and where each was written."""

    values: dict[str, Any] = field(default_factory=dict)  # plain dicts, lists and scalars
    places: Places = field(default_factory=dict)  # of what the user wrote; "" for a flag or a keyword
    folder: Path = field(default_factory=Path)  # that of its file

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a file. The lines of a shipped one are not the user's, so no message names them."""
        values, places = load_yaml(read_text(path, "a config", _MAX_BYTES), str(path))
        if not isinstance(values, dict):
            found = "is empty" if values is None else "is not a config"
            raise CardTennisError(f"{path} {found}. Write one setting a line, such as steps: 2e6.")
        return cls(values, {} if path.parent == SHIPPED else places, path.parent)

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


def find_config(name: AnyPath, beside: Path = Path()) -> Path:
    """Return the file of that name in the current folder, or else in `beside`, or else among the shipped recipes."""
    path = user_path(name)
    for file in (path, beside / path):
        if file.is_file():
            return file
    shipped = {recipe.stem: recipe for recipe in sorted(SHIPPED.glob("*.yaml"))}
    stem = path.name.lower().removesuffix(".yaml").replace("_", "-")
    if path.parent in (Path(), Path("configs")) and stem in shipped:
        return shipped[stem]
    way_out = "Check the path." if path.suffix or len(path.parts) > 1 else suggestion(stem, ["best", *shipped])
    raise CardTennisError(f"There is no config file or recipe called {str(name)!r}. {way_out}")


def shipped_settings(name: str) -> dict[str, Any]:
    return Config.read(SHIPPED / f"{name}.yaml").values


def read_text(path: Path, kind: str, max_bytes: int) -> str:
    """Return the text of a UTF-8 file. `kind`, such as "a recipe", names it in messages."""
    if path.stat().st_size > max_bytes:
        raise CardTennisError(f"{path} is too large for {kind}, which has {max_bytes >> 10:,} KB at most.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise CardTennisError(f"{path} is not UTF-8 text. Save the file as UTF-8.") from None


def clean_name(name: str) -> str:
    return current_name(name.strip().lower().replace("-", "_"))


def current_name(name: str) -> str:
    """Return the name that a setting has now. It may be dotted, as first_stage.steps is."""
    return ".".join(_RENAMED.get(part, part) for part in name.split("."))


def as_whole(value: Any) -> Any:
    """Return 2e6, 2000000.0 or a NumPy integer as an int. Anything else is left for its setting to judge."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    return value.__index__() if hasattr(value, "__index__") and not isinstance(value, bool) else value


def dump_yaml(values: dict[str, Any]) -> str:
    """Return YAML in block style and in order, spelled so that readers of YAML 1.1 and 1.2 agree."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.version, yaml.default_flow_style, yaml.width = (1, 1), False, 10_000
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.allow_unicode = all(str(value).isprintable() for value in values.values())  # or a name would not read back
    yaml.dump(values, text)
    return text.getvalue().removeprefix("%YAML 1.1\n---\n")


def load_yaml(text: str, source: str, key: Key = ()) -> tuple[Any, Places]:
    """Return plain dicts, lists and scalars, and where each was written. The whole text is the value of `key`."""
    text = _tidied(text)
    reader = _EventReader(YAML(typ="safe", pure=True).parse(text), source)
    try:
        return reader.document(key), reader.places
    except MarkedYAMLError as error:
        is_unclosed = str(error.context).startswith("while scanning")  # then the fault is where it was opened
        mark = (error.context_mark if is_unclosed else None) or error.problem_mark or error.context_mark
        place = f"{source}, line {mark.line + 1}" if mark else source
        raise CardTennisError(f"{place}: {_fault(error)}") from None
    except ReaderError as error:
        line = text[: error.position].count("\n") + 1
        raise CardTennisError(f"{source}, line {line}: remove the control character there.") from None
    except CardTennisError:
        raise
    except (AssertionError, OverflowError, ValueError):  # an unknown %YAML version, or an escape beyond Unicode
        raise CardTennisError(f"{source} is not valid YAML. Write one setting a line, such as steps: 2e6.") from None


class _EventReader:
    def __init__(self, events: Iterator[Any], source: str) -> None:
        self._events, self._source = events, source
        self.places: Places = {}

    def document(self, key: Key) -> Any:
        """Return the value of the one document that is not empty."""
        values = None
        for event in self._events:
            if not isinstance(event, DocumentStartEvent):
                continue
            start = next(self._events)
            found = self._value(start, key)
            if values is None:
                values = found
            elif found is not None:
                raise self._error(start, "a second document starts here. Keep one to a file.")
        return values

    def _value(self, start: Any, key: Key) -> Any:
        """Return the value that begins with this event, and use up its other events."""
        if isinstance(start, AliasEvent) or start.tag:
            raise self._error(start, "a config takes no aliases or tags. Write the value out.")
        if len(key) > _MAX_DEPTH:
            raise self._error(start, f"settings may nest {_MAX_DEPTH} deep at most.")
        self.places.setdefault(key, self._place(start))
        if isinstance(start, ScalarEvent):
            return _scalar(start.value.strip(), key)
        inside = takewhile(lambda event: not isinstance(event, CollectionEndEvent), self._events)
        if isinstance(start, SequenceStartEvent):
            return [self._value(item, (*key, number)) for number, item in enumerate(inside)]
        section: dict[str, Any] = {}
        for label in inside:
            if not isinstance(label, ScalarEvent) or label.tag:
                raise self._error(label, "a setting's name must be a plain word.")
            if (name := clean_name(label.value)) in section:
                raise self._error(label, f"{name} is set twice. Keep one.")
            self.places[*key, name] = self._place(label)
            section[name] = self._value(next(self._events), (*key, name))
        return section

    def _place(self, event: Any) -> str:
        return f"{self._source}, line {event.start_mark.line + 1}"

    def _error(self, event: Any, problem: str) -> CardTennisError:
        return CardTennisError(f"{self._place(event)}: {problem}")


def _tidied(text: str) -> str:
    """Return the text without the harmless things that the parser would refuse."""
    text = re.sub(r"\r\n?|[\x85\u2028\u2029]", "\n", text).replace("\N{NO-BREAK SPACE}", " ")
    text = re.sub(r"(?<![ \t])[ \t]++(?=#|$)", " ", text, flags=re.M)  # tabs that end a line, or precede a comment
    return re.sub(r"(?<=\n\.\.\.\n)(\.\.\.\n)+", "\n", text)  # the end of the document, said again


def _scalar(text: str, key: Key) -> Any:
    if text.lower() in _NOTHING:
        return None
    if _NAMES.intersection(key):
        return text
    number = parse_number(text)
    return _WORDS.get(text.lower(), text) if number is None else number


def _fault(error: MarkedYAMLError) -> str:
    if r"'\t'" in str(error.problem):
        return "YAML allows no tab here. Use spaces."
    return f"this is not valid YAML: {error.problem}. Write one setting a line, such as steps: 2e6."
