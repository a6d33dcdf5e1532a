"""Answers that take time to work out, kept in the data folder. All of them are safe to delete."""

import hashlib
import json
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from card_tennis_agents.files.output import write_whole

from .store import Store


class CacheEntry:
    """This release's answer to one question, which is told from others by its `repr`.

    `answer` is anything that JSON holds. It is None if none is kept, or if its file fails the checksum.
    """

    def __init__(self, store: Store, question: object) -> None:
        self._path = store.home / "cache" / digest((_release(), question))
        self.answer: Any = None
        with suppress(OSError):
            checksum, _, content = self._path.read_bytes().partition(b"\n")
            if checksum == _checksum(content):
                self.answer = json.loads(content)

    def keep(self, answer: object) -> None:
        self.answer = answer
        content = json.dumps(answer).encode()
        with suppress(OSError):  # it can be worked out again
            write_whole(self._path, _checksum(content) + b"\n" + content, private=True)


def digest(value: object) -> str:
    """Return a file name that stands for the value's `repr`."""
    return _checksum(repr(value).encode()).decode()


@cache
def fingerprint(shipped_file: Path) -> str:
    """Return a name for what a file holds. Its date would change with every copy."""
    return _checksum(shipped_file.read_bytes()).decode()


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest()[:32].encode()


@cache
def _release() -> str:
    return version("card-tennis")
