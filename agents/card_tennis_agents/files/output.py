"""Writing files safely."""

import csv
import io
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_RETRY_WAITS = (0.01, 0.05, 0.2, 0.5, 1.0)  # seconds: long enough for a scanner, short enough for a real refusal


def write_whole(path: Path, content: bytes) -> None:
    """A reader, or a crash at any moment, finds either the old file or all of the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):  # on a read-only disk even a file that is not there cannot be removed
            partial.unlink()


def _replace(partial: Path, path: Path) -> None:
    """On Windows a virus scanner or a reader that holds either file makes this fail for a moment."""
    for wait in _RETRY_WAITS:
        try:
            partial.replace(path)
            return
        except PermissionError:
            time.sleep(wait)
    partial.replace(path)


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    text, signs = io.StringIO(), tuple("=+-@\t\r")
    for row in rows:
        csv.writer(text).writerow(
            f"'{cell}" if isinstance(cell, str) and cell.startswith(signs) else cell for cell in row
        )
    return text.getvalue().encode(errors="backslashreplace")  # a file's name need not be UTF-8
