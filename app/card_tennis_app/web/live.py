"""The matches that the server holds in memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from threading import Lock

from card_tennis_agents.coach.hints import Advice

from ..matches.history import Viewer
from ..matches.record_file import failure_to_write
from ..matches.review import Review
from ..matches.session import Session
from ..matches.store import Store, id_of
from .replies import NotFound

MAX_LIVE = 64


class Live:
    """A match, and what the coach has worked out for it, so that asking again costs nothing."""

    def __init__(self, session: Session) -> None:
        self.lock = Lock()
        self.renew(session)

    def renew(self, session: Session) -> None:
        self.session = session
        self.reviews: dict[Viewer, Review] = {}
        self.hints: dict[tuple[Viewer, int], list[Advice]] = {}  # the latest alone, by its seat and turn


class LiveMatches:
    """The matches that were used most lately. Any other is read from disk when it is asked for."""

    def __init__(self, store: Store, trusted: Sequence[str]) -> None:
        self._store, self._trusted = store, trusted
        self._matches: dict[str, Live] = {}  # the latest used last
        self._lock = Lock()

    def __len__(self) -> int:
        return len(self._matches)

    def add(self, session: Session) -> None:
        with self._lock:
            self._keep(id_of(session.path), Live(session))

    @contextmanager
    def held(self, name: str) -> Iterator[Live]:
        """Yield the match as its record now has it, to one request at a time."""
        with self._lock:
            live = self._matches.pop(name, None)
            if not (live and live.session.path.exists()):
                live = Live(Session.open(self._path(name), self._trusted))
            self._keep(name, live)
        with live.lock:
            if live.session.file.changed_elsewhere:
                live.renew(Session.open(live.session.path, self._trusted))
            yield live

    def remove(self, name: str) -> None:
        """Delete a record without opening it, so that a damaged one can go too."""
        with self._lock:
            path, live = self._path(name), self._matches.pop(name, None)
        with live.lock if live else nullcontext():  # a shot that is being saved would bring the file back
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise failure_to_write(error) from error

    def _path(self, name: str) -> Path:
        if not (path := self._store.find(name)):
            raise NotFound("There is no such match. It may have been removed.")
        return path

    def _keep(self, name: str, live: Live) -> None:
        self._matches[name] = live
        if len(self._matches) > MAX_LIVE:
            idle = next((other for other, old in self._matches.items() if not old.lock.locked()), name)
            del self._matches[idle]
