"""The folder of saved matches."""

import json
import os
import secrets
from datetime import UTC, datetime
from pathlib import Path

from platformdirs import user_data_path

from card_tennis_agents.files.paths import user_path

from .record import moment
from .record_file import read_record


def id_of(path: Path) -> str:
    """Return a record's name, as text that fits in a URL even if the file's name is not UTF-8."""
    return path.stem.encode(errors="backslashreplace").decode()


class Store:
    """The data folder, `home`, and the records in its `folder`."""

    def __init__(self) -> None:
        self.home = user_path(os.environ.get("CARD_TENNIS_HOME") or user_data_path("card-tennis", appauthor=False))
        self.folder = self.home / "matches"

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


def _last_played(path: Path) -> datetime:
    """Return when a record says that it was. One that cannot say counts as the latest, so that it is noticed."""
    try:
        fields = json.loads(read_record(path).decode("utf-8-sig"))
        return moment(fields.get("played") or fields["started"])
    except (OSError, ValueError, RecursionError, AttributeError, KeyError, TypeError):
        return datetime.max.replace(tzinfo=UTC)
