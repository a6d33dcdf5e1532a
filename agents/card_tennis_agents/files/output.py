"""Writing files safely."""

import csv
import io
import os
import secrets
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

_RETRY_WAITS = (0.01, 0.05, 0.2, 0.5, 1.0)  # seconds: long enough for a scanner, short enough for a real refusal


def write_whole(path: Path, content: bytes, *, private: bool = False) -> None:
    """Write a file so that a reader, or a crash at any moment, finds either the old one or all of the new.

    A file that is there keeps its mode. With `private`, a new file and any new folder are for their owner alone.
    """
    _make_folder(path.parent, 0o700 if private else 0o777)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")  # threads and processes may write at once
    try:
        kept_mode = _mode_of(path)
        first_mode = 0o600 if private or kept_mode is not None else 0o666
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, first_mode)) as file:
            if kept_mode is not None:
                with suppress(OSError):  # some file systems have no modes
                    partial.chmod(kept_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):  # on a read-only disk even a file that is not there cannot be removed
            partial.unlink()


def _make_folder(folder: Path, mode: int) -> None:
    """Make a folder, and those above it. `mkdir` would give its mode to the last alone."""
    missing = takewhile(lambda one: not one.is_dir(), [folder, *folder.parents])
    for one in reversed(list(missing)):
        one.mkdir(mode, exist_ok=True)


def _mode_of(path: Path) -> int | None:
    try:
        return stat.S_IMODE(path.stat().st_mode)
    except FileNotFoundError:
        return None


def _replace(partial: Path, path: Path) -> None:
    """Rename the file, with retries: on Windows a virus scanner or a reader makes that fail for a moment."""
    for wait in _RETRY_WAITS:
        try:
            partial.replace(path)
            return
        except PermissionError:
            time.sleep(wait)
    partial.replace(path)


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """Return the rows as CSV. Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    text, signs = io.StringIO(), tuple("=+-@\t\r")
    for row in rows:
        csv.writer(text).writerow(
            f"'{cell}" if isinstance(cell, str) and cell.startswith(signs) else cell for cell in row
        )
    return text.getvalue().encode(errors="backslashreplace")  # a file's name need not be UTF-8
