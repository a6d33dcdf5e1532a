"""One process to a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from card_tennis_agents.files.paths import require_writable
from card_tennis_env import CardTennisError


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder for this process alone. The system lets go of it however the process ends."""
    require_writable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise CardTennisError(f"Another process is training in {folder}. Choose another --out.") from None
    with lock:
        yield
