"""The secret links: the owner's opens everything, and a friend's opens one seat of one match and its rematches.

Both are derived from one key in the data folder. So they outlive a restart, and no record holds a secret.
"""

import base64
import hmac
import re
import secrets
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from card_tennis_agents.files.output import write_whole

from ..matches.record_file import failure_to_write

KEY_FILE = "links.key"
_KEY_BYTES = 32
_SECRET_BYTES = 15  # 120 bits: beyond guessing, and short enough for a QR code that a phone reads at once
_LINK = re.compile(r"/(?:k|seat/(?P<match>[^/]+))/(?P<secret>[\w-]+)(?P<rest>/.*)?", re.ASCII | re.DOTALL)


class Visitor(NamedTuple):
    guest_of: str | None = None  # the id of the match that a friend may open, with its rematches; None for the owner


class Links:
    def __init__(self, home: Path) -> None:
        self._file = home / KEY_FILE
        self._key = self._stored_key() or secrets.token_bytes(_KEY_BYTES)

    def owners(self) -> str:
        return f"/k/{self._secret(None)}/"

    def guests(self, match: str) -> str:
        return f"/seat/{quote(match, safe='')}/{self._secret(match)}/"

    def visitor(self, path: str) -> tuple[Visitor, str] | None:
        """Return whose link a path starts with, and the rest of the path."""
        link = _LINK.fullmatch(path)
        if link and hmac.compare_digest(link["secret"], self._secret(link["match"])):
            return Visitor(link["match"]), link["rest"] or ""
        return None

    def keep(self) -> None:
        """Store the key, if it is new. Where that fails, links still work until the server stops."""
        if self._stored_key():
            return
        try:
            write_whole(self._file, self._key, private=True)
        except OSError as error:
            raise failure_to_write(error) from error

    def _secret(self, match: str | None) -> str:
        purpose = "owner" if match is None else f"guest of {match}"
        digest = hmac.digest(self._key, purpose.encode(errors="backslashreplace"), "sha256")
        return base64.urlsafe_b64encode(digest[:_SECRET_BYTES]).decode()

    def _stored_key(self) -> bytes | None:
        try:
            key = self._file.read_bytes()
        except OSError:
            return None
        return key if len(key) == _KEY_BYTES else None
