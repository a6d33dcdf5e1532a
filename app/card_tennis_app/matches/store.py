"""The folder of saved matches."""

import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from platformdirs import user_data_path

from card_tennis_agents.files.paths import user_path


def id_of(path: Path) -> str:
    """A record's name, as text that fits in a URL even if the file's name is not UTF-8."""
    return path.stem.encode(errors="backslashreplace").decode()


class Store:
    def __init__(self) -> None:
        self.home = user_path(os.environ.get("CARD_TENNIS_HOME") or user_data_path("card-tennis", appauthor=False))
        self.folder = self.home / "matches"

    def new_path(self) -> Path:
        return self.folder / f"{datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(3)}.json"

    def find(self, name: str) -> Path | None:
        """The record of that name in the folder's listing. The name itself never becomes a path."""
        return next((path for path in self.folder.glob("*.json") if id_of(path) == name), None)

    def paths(self) -> list[Path]:
        """Every record, the one last played first."""
        return last_played_first(self.folder.glob("*.json"))


def last_played_first(paths: Iterable[Path]) -> list[Path]:
    """Those of these records that are still there."""
    times = {}
    for path in paths:
        with suppress(OSError):
            times[path] = path.stat().st_mtime_ns, path.name
    return sorted(times, key=times.__getitem__, reverse=True)
