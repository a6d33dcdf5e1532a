"""The matches that the server holds in memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock

from fastapi import HTTPException

from ..matches.review import Review
from ..matches.session import Session
from ..matches.store import Store

MAX_LIVE = 64


@dataclass
class Live:
    session: Session
    review: Review | None = None
    lock: Lock = field(default_factory=Lock)


class LiveMatches:
    """Every match is on disk, so the one least lately used can be let go, and read again when asked for."""

    def __init__(self, store: Store, trusted: Sequence[str]) -> None:
        self._store, self._trusted = store, trusted
        self._matches: dict[str, Live] = {}  # the latest used last
        self._lock = Lock()

    def __len__(self) -> int:
        return len(self._matches)

    def add(self, session: Session) -> None:
        with self._lock:
            self._keep(session.path.stem, Live(session))

    @contextmanager
    def held(self, name: str) -> Iterator[Live]:
        """The match as its record now has it, for one request at a time."""
        with self._lock:
            live = self._matches.pop(name, None)
            if not (live and live.session.path.exists()):
                if not (path := self._store.find(name)):
                    raise HTTPException(404, "There is no such match.")
                live = Live(Session.open(path, self._trusted))
            self._keep(name, live)
        with live.lock:
            if live.session.outdated:
                live.session, live.review = Session.open(live.session.path, self._trusted), None
            yield live

    def _keep(self, name: str, live: Live) -> None:
        self._matches[name] = live
        if len(self._matches) > MAX_LIVE:
            idle = next((other for other, old in self._matches.items() if not old.lock.locked()), name)
            del self._matches[idle]
