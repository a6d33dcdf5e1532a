"""Paths and numbers as users give them, and files that are written whole."""

import csv
import io
import os
import re
import secrets
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from itertools import takewhile
from pathlib import Path

from card_tennis_env import CardTennisError

AnyPath = str | os.PathLike[str]
# The files that users keep, by their endings. No table or picture may replace one.
_STORED = {
    ".onnx": "a Bot",
    ".npz": "a checkpoint",
    ".zip": "an archive",
    ".yaml": "a recipe",
    ".yml": "a recipe",
    ".json": "a match record or other JSON",
}
_RETRY_WAITS = (0.01, 0.05, 0.2, 0.5, 1.0)  # seconds: long enough for a scanner, short enough for a real refusal
# Spaces, of any width, may part groups of three digits. A comma may not: 1,500 is a fraction in Russian.
_WHOLE = r"(?:\d{1,3}(?:[ \xa0\u2009\u202f]\d{3}){1,12}|\d[\d_]{0,40})"
_NUMBER = re.compile(rf"[-+]?(?:{_WHOLE}(?:\.[\d_]{{0,40}})?|\.\d[\d_]{{0,40}})(?:e[-+]?\d{{1,2}})?", re.I | re.A)


def user_path(path: AnyPath) -> Path:
    """Return the path with `~` expanded, which no shell does after an equals sign or inside a file."""
    return Path(os.path.expanduser(path))  # noqa: PTH111  # Path's own raises for an unknown user


def names_a_folder(path: AnyPath) -> bool:
    """Whether it is one, or is spelled as one. A `Path` has forgotten its final slash, so pass the user's text."""
    return os.fspath(path).endswith(("/", os.sep)) or user_path(path).is_dir()


def output_file(path: AnyPath, inputs: Iterable[Path] = ()) -> Path:
    """Return the path for an output, or raise if it cannot or must not be written. Call it before the work."""
    if names_a_folder(path):
        raise CardTennisError("{} is a folder. Name a file in it.", os.fspath(path))
    file = user_path(path)
    if file.is_file():
        is_input = any(other.exists() and other.samefile(file) for other in inputs)
        if kind := "an input of this command" if is_input else _STORED.get(file.suffix.lower()):
            raise CardTennisError(f"{file} is {kind}, and would be lost. Choose another name.")
    require_writable(file.parent)
    return file


def require_writable(folder: Path) -> None:
    """Raise if the folder cannot be made, or written to. Nothing is created."""
    nearest = next(one for one in (folder, *folder.absolute().parents) if os.path.lexists(one))
    if not nearest.is_dir():
        raise CardTennisError("{} is not a folder, so nothing can be written in it. Choose another place.", nearest)
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise CardTennisError("{} is read-only. Choose another place.", nearest)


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


def parse_number(text: str) -> int | float | None:
    """Return the number, or None. `2 000 000`, `2_000_000` and `2e6` are ints; `2.0` and `1e-3` are floats."""
    if not _NUMBER.fullmatch(text.strip()):
        return None
    number = Decimal(re.sub(r"[\s_]", "", text))
    written_as_fraction = "." in text and "e" not in text.lower()
    return float(number) if written_as_fraction or number != number.to_integral_value() else int(number)
