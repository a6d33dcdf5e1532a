"""The folder of saved matches."""

import os
import secrets
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from platformdirs import user_data_path

from card_tennis_env import CardTennisError

from ..console import note
from .session import Session


class Store:
    def __init__(self, folder: Path | None = None) -> None:
        home = os.environ.get("CARD_TENNIS_HOME") or user_data_path("card-tennis", appauthor=False)
        self.folder = folder or Path(home, "matches")

    def new_path(self) -> Path:
        return self.folder / f"{datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(3)}.json"

    def find(self, name: str) -> Path | None:
        """The record of that name in the folder's listing. The name itself never becomes a path."""
        return next((path for path in self.folder.glob("*.json") if path.stem == name), None)

    def matches(self) -> Iterator[Session | str]:
        """Each match, the one last played first; or, for a damaged record, what is wrong with it."""
        times = {}
        for path in self.folder.glob("*.json"):
            with suppress(OSError):  # deleted since the listing
                times[path] = path.stat().st_mtime_ns
        for path in sorted(times, key=times.__getitem__, reverse=True):
            try:
                yield Session.open(path)
            except (CardTennisError, OSError) as error:
                yield str(error)

    def latest_unfinished(self) -> Path:
        for match in self.matches():
            if isinstance(match, str):
                note(match)
            elif match.match.mover is not None and not match.watching:
                return match.path
        raise CardTennisError(f"{self.folder} holds no unfinished match. Leave out --resume to start one.")
