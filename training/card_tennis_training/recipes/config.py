"""Settings as people write them in YAML, not yet checked, and the line that each came from.

Its own loader would not do: it keeps `Steps` and `steps` apart, and reads `2 000 000` and `yes` as text.
"""

import io
import re
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.events import AliasEvent
from ruamel.yaml.nodes import Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from card_tennis_agents.files import parse_number
from card_tennis_env import CardTennisError


def read_text(path: Path, kind: str, max_bytes: int) -> str:
    """Return the text of a UTF-8 file. `kind`, such as "a recipe", names it in messages."""
    if path.stat().st_size > max_bytes:
        raise CardTennisError(f"{path} is too large for {kind}, which has {max_bytes >> 10:,} KB at most.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise CardTennisError(f"{path} is not UTF-8 text. Save the file as UTF-8.") from None


Key = tuple[str | int, ...]  # the way to a value, such as ("rules", "surface")
Places = dict[Key, str]  # such as "run.yaml, line 3"

MAX_DEPTH = 8
_NAMES = {"opponent", "start_from"}  # text, even if it looks like a number. Elsewhere "2000000" is the number.
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NOTHING = ("", "~", "null")


def clean_name(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def load_yaml(text: str, source: str, key: Key = ()) -> tuple[Any, Places]:
    """Return plain dicts, lists and scalars, and where each was written. The whole text is the value of `key`."""
    text = _tidied(text)
    lines: dict[Key, int] = {}
    yaml, values = YAML(typ="safe", pure=True), None
    yaml.Composer = _PlainComposer
    try:
        with warnings.catch_warnings(action="ignore"):  # of anchors, which nothing here can refer to
            documents = list(yaml.compose_all(text))
        for document in documents:
            if (found := _value(document, key, lines)) is None:
                continue
            if values is not None:
                raise _Refused(document, "a second document starts here. Keep one to a file.")
            values = found
    except _Refused as error:
        raise CardTennisError(f"{source}, line {error.line + 1}: {error}") from None
    except MarkedYAMLError as error:
        is_unclosed = str(error.context).startswith("while scanning")  # then the fault is where it was opened
        mark = (error.context_mark if is_unclosed else None) or error.problem_mark or error.context_mark
        raise CardTennisError(f"{source}{f', line {mark.line + 1}' if mark else ''}: {_fault(error)}") from None
    except ReaderError as error:
        line = text[: error.position].count("\n") + 1
        raise CardTennisError(f"{source}, line {line}: remove the control character there.") from None
    except (AssertionError, OverflowError, ValueError):  # an unknown %YAML version, or an escape beyond Unicode
        raise CardTennisError(f"{source} is not valid YAML. Write one setting a line, such as steps: 2e6.") from None
    return values, {place: f"{source}, line {line + 1}" for place, line in lines.items()}


def dump_yaml(values: dict[str, Any]) -> str:
    """Return YAML in block style and in order, spelled so that readers of YAML 1.1 and 1.2 agree."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.version, yaml.default_flow_style, yaml.width = (1, 1), False, 10_000
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.allow_unicode = all(str(value).isprintable() for value in values.values())  # or a name would not read back
    yaml.dump(values, text)
    return text.getvalue().removeprefix("%YAML 1.1\n---\n")


class _Refused(Exception):
    def __init__(self, where: Any, problem: str) -> None:
        super().__init__(problem)
        self.line: int = where.start_mark.line


class _PlainComposer(Composer):
    """A composer that refuses aliases and deep nesting, which let a few bytes fill the memory or the stack."""

    _levels = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.parser.peek_event()
        if isinstance(event, AliasEvent) or event.tag:
            raise _Refused(event, "a config takes no aliases or tags. Write the value out.")
        if self._levels > MAX_DEPTH:
            raise _Refused(event, f"settings may nest {MAX_DEPTH} deep at most.")
        self._levels += 1
        node = super().compose_node(parent, index)
        self._levels -= 1
        return node


def _tidied(text: str) -> str:
    """Return the text without the harmless things that the parser would refuse."""
    text = re.sub(r"\r\n?|[\x85\u2028\u2029]", "\n", text).replace("\N{NO-BREAK SPACE}", " ")
    text = re.sub(r"(?<![ \t])[ \t]++(?=#|$)", " ", text, flags=re.M)  # tabs that end a line, or precede a comment
    return re.sub(r"(?<=\n\.\.\.\n)(\.\.\.\n)+", "\n", text)  # the end of the document, said again


def _value(node: Node, key: Key, lines: dict[Key, int]) -> Any:
    lines.setdefault(key, node.start_mark.line)
    if isinstance(node, ScalarNode):
        return _scalar(node.value.strip(), key)
    if isinstance(node, SequenceNode):
        return [_value(item, (*key, number), lines) for number, item in enumerate(node.value)]
    section: dict[str, Any] = {}
    for label, item in node.value:
        if not isinstance(label, ScalarNode):
            raise _Refused(label, "a setting's name must be a plain word.")
        if (name := clean_name(label.value)) in section:
            raise _Refused(label, f"{name} is set twice. Keep one.")
        lines[*key, name] = label.start_mark.line
        section[name] = _value(item, (*key, name), lines)
    return section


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
