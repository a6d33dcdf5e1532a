"""The data folder: the saved matches in order, and a cache that is safe to delete."""

import hashlib
import json
import os
import re
import secrets
import stat
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_data_path

from card_tennis_agents.files import user_path, write_whole

from .record import moment, read_record

_REMATCH = re.compile(r"(.+)~([2-9]|[1-9][0-9]{1,5})", re.DOTALL)


def id_of(path: Path) -> str:
    """Return a record's name, as text that fits in a URL even if the file's name is not UTF-8."""
    return path.stem.encode(errors="backslashreplace").decode()


class Store:
    """The data folder, `home`, and the records in its `folder`."""

    def __init__(self) -> None:
        chosen = os.environ.get("CARD_TENNIS_HOME")
        self.home = user_path(chosen or user_data_path("card-tennis", appauthor=False))
        self.folder = self.home / "matches"
        self._close_once(self.folder if chosen else self.home)  # a chosen folder may hold other things too

    def new_path(self) -> Path:
        return self.folder / f"{datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(3)}.json"

    def find(self, name: str) -> Path | None:
        """Return the record of that name in the folder's listing. The name itself never becomes a path."""
        return next((path for path in self.files() if id_of(path) == name), None)

    def files(self) -> list[Path]:
        """Return every record, in no order."""
        return list(self.folder.glob("*.json"))

    def paths(self) -> list[Path]:
        """Return every record, the one last played first."""
        return sorted(self.files(), key=lambda path: (_last_played(path), path.name), reverse=True)

    def _close_once(self, folder: Path) -> None:
        """Keep other accounts out of a folder that an earlier release left open. A mode set after that is kept."""
        marker = self.home / "made-private"
        with suppress(OSError):  # a read-only folder can still be listed
            if marker.exists():
                return
            if folder.is_dir():
                folder.chmod(folder.stat().st_mode & ~(stat.S_IRWXG | stat.S_IRWXO))
            write_whole(marker, b"", private=True)


class Meeting(NamedTuple):
    first: str  # the id of the friends' first match
    number: int  # counted from 1


def meeting(name: str) -> Meeting:
    found = _REMATCH.fullmatch(name)
    return Meeting(found[1], int(found[2])) if found else Meeting(name, 1)


def rematch_path(path: Path) -> Path:
    first, number = meeting(path.stem)
    return path.with_stem(f"{first}~{number + 1}")


def latest_meeting(store: Store, first: str) -> str:
    """Return the id of the last rematch, or else of the first match."""
    names = (name for name in map(id_of, store.files()) if meeting(name).first == first)
    return max(names, key=meeting, default=first)


def _last_played(path: Path) -> datetime:
    """Return when a record says that it was. One that cannot say counts as the latest, so that it is noticed."""
    try:
        fields = json.loads(read_record(path).decode("utf-8-sig"))
        return moment(fields.get("played") or fields["started"])
    except (OSError, ValueError, RecursionError, AttributeError, KeyError, TypeError):
        return datetime.max.replace(tzinfo=UTC)


class CacheEntry:
    """This release's answer to one question, which is told from others by its `repr`."""

    def __init__(self, store: Store, question: object) -> None:
        self._path = store.home / "cache" / digest((_release(), question))
        self._answer: Any = None

    @property
    def answer(self) -> Any:
        """Anything that JSON holds. It is None until someone has kept one, or if its file fails the checksum."""
        if self._answer is None:
            with suppress(OSError):
                checksum, _, content = self._path.read_bytes().partition(b"\n")
                if checksum == _checksum(content):
                    self._answer = json.loads(content)
        return self._answer

    def keep(self, answer: object) -> None:
        self._answer = answer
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
