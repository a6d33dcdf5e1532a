"""Paths as users give them, in flags, recipes or the environment."""

import os
from collections.abc import Iterable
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
