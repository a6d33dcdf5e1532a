"""A record on disk."""

import errno
import os
from pathlib import Path
from typing import Self

from card_tennis_agents.files.output import write_whole
from card_tennis_env import CardTennisError
from card_tennis_env.game.errors import Message

from ..words import Refusal
from .record import MAX_BYTES, NewerFormat, Record

_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


class Damaged(CardTennisError):
    """A record that cannot be opened."""

    def __init__(self, path: Path, cause: Message) -> None:
        super().__init__(Message("{} cannot be opened, and is left as it is: {}", path, cause))
        self.path = path

    @property
    def brief(self) -> Message:
        """The message with no folder and no details."""
        return Message("{} cannot be opened, and is left as it is.", self.path.name)


class FromNewerRelease(Damaged):
    """A record that may well be sound, in a format that this release does not know."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, Message("a newer release saved it. Upgrade Card Tennis."))

    @property
    def brief(self) -> Message:
        return Message("{} is from a newer release. Upgrade Card Tennis to open it.", self.path.name)


class NotSaved(Refusal):
    """The file is as it was, and so is the match."""


class RecordFile:
    """A record and its file. It knows what it last read or wrote, and so never writes over someone else's shots."""

    def __init__(self, path: Path, record: Record, content: bytes | None = None) -> None:
        self.path, self.record, self._content = path, record, content

    @classmethod
    def open(cls, path: Path) -> Self:
        content = read_record(path)
        try:
            return cls(path, Record.parse(content), content)
        except NewerFormat:
            raise FromNewerRelease(path) from None
        except CardTennisError as error:
            raise Damaged(path, error.message) from None

    @property
    def changed_elsewhere(self) -> bool:
        return self._content is not None and read_record(self.path) != self._content

    def save(self, record: Record) -> None:
        if self.changed_elsewhere:
            raise Refusal("This match has been played on elsewhere. Resume it to go on from there.")
        content = record.to_bytes()
        if len(content) > MAX_BYTES:
            raise NotSaved("The match stops here: its record would grow past {} MB.", MAX_BYTES >> 20)
        try:
            write_whole(self.path, content, private=True)  # its seed gives away the hidden cards
        except OSError as error:
            raise failure_to_write(error) from error
        self.record, self._content = record, content


def failure_to_write(error: OSError) -> NotSaved:
    if error.errno in _NO_ROOM:
        return NotSaved("The disk is full, so that could not be saved. Free some space, and try again.")
    return NotSaved("The folder of matches cannot be written to. Allow that, or set CARD_TENNIS_HOME to another.")


def read_record(path: Path | str) -> bytes:
    """Return a file's content, or enough of it to show that it is too large for a record."""
    with open(path, "rb") as file:  # noqa: PTH123  # making a Path would slow a long listing
        size = min(os.fstat(file.fileno()).st_size, MAX_BYTES)  # asking for a megabyte would allocate one
        return file.read(size + 1)
