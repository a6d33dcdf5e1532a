"""Write docs/reference.md from the docstrings of the public names. A test says when it is out of date."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

PAGE = Path(__file__).resolve().parents[1] / "docs/reference.md"
MODULES = [f"card_tennis_{name}" for name in ("env", "env.jax", "env.openspiel", "agents", "training")]
NEVER_CALLED = {"Agent", "CardTennisError", "IllegalAction", "Observation", "Side", "State"}
INTRODUCTION = """\
# Reference

These are the public names, which keep working in later releases. `python scripts/write_reference.py` makes this page
from their docstrings. For the commands and their flags, run `card-tennis --help`."""


def call(name: str, function: Any) -> str:
    """Without the types, which an editor shows and which would bury the names."""
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name not in ("self", "cls")]
    return re.sub(r"<function .*? at \w+>", "...", f"{name}{inspect.Signature(bare)}")


def members(kind: type) -> Iterator[str]:
    """Those that the class defines itself, and that have a docstring."""
    for name, member in vars(kind).items():
        is_method = inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)
        if name.startswith("_") or not (is_method or isinstance(member, property | cached_property)):
            continue
        if member.__doc__:
            title = call(name, getattr(kind, name)) if is_method else name
            yield f"- `{title}`: " + re.sub(r"\s+", " ", member.__doc__).strip()


def entry(name: str, thing: Any) -> Iterator[str]:
    yield f"### `{name}`"
    if not callable(thing):
        yield f"A mapping with the keys {', '.join(f'`{key}`' for key in thing)}."
        return
    if name not in NEVER_CALLED:
        yield f"`{call(name, thing)}`"
    yield inspect.cleandoc(thing.__doc__)
    if isinstance(thing, type) and (listed := "\n".join(members(thing))):
        yield listed


def page() -> str:
    paragraphs = [INTRODUCTION]
    for module in map(import_module, MODULES):
        paragraphs.append(f"## `{module.__name__}`")
        for name in sorted(module.__all__, key=str.lower):
            paragraphs += entry(name, getattr(module, name))
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
