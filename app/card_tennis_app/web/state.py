"""What the server keeps between requests: open matches, work on the habits, and the agents on offer."""

import hashlib
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from threading import Lock, Semaphore

from card_tennis_agents.levels import GRANDMASTER, LEVELS
from card_tennis_agents.registry import bot_path
from card_tennis_env import Rules
from card_tennis_env.game import Say

from ..matches.habits import ReportPart, report, work_out
from ..matches.record import HUMAN, lasting_name, saving
from ..matches.review import Reviews
from ..matches.session import Session
from ..matches.store import Store, id_of
from ..matches.wording import RIVAL
from ..translation import Refusal
from .access import Links
from .replies import NotFound, TooMany

MAX_LIVE = 64
_PATIENCE = 5  # seconds without a request, after which no other figure of the habits is begun: the reader has left
NEW_MATCHES_AN_HOUR = 120  # with --lan: more than people can play, and too few to fill a disk
_COACHES = 2  # at work at once: each keeps a core busy


class LiveMatch:
    """A match, and what the coach has worked out for it, so that asking again costs nothing."""

    def __init__(self, session: Session) -> None:
        self.lock = Lock()
        self.renew(session)

    def renew(self, session: Session) -> None:
        self.session = session
        self.reviews = Reviews(session)


class LiveMatches:
    """The matches that were used most lately. Any other is read from disk when it is asked for."""

    def __init__(self, store: Store, trusted: Sequence[str]) -> None:
        self._store, self._trusted = store, trusted
        self._matches: dict[str, LiveMatch] = {}  # the latest used last
        self._lock = Lock()

    def __len__(self) -> int:
        return len(self._matches)

    def add(self, session: Session) -> None:
        with self._lock:
            self._keep(id_of(session.path), LiveMatch(session))

    @contextmanager
    def held(self, name: str) -> Iterator[LiveMatch]:
        """Yield the match as its record now has it, to one request at a time."""
        with self._lock:
            live = self._matches.pop(name, None)
            if not (live and live.session.path.exists()):
                live = LiveMatch(Session.open(self._path(name), self._trusted))
            self._keep(name, live)
        with live.lock:
            if live.session.file.changed_elsewhere:
                live.renew(Session.open(live.session.path, self._trusted))
            yield live

    def remove(self, name: str) -> None:
        """Delete a record without opening it, so that a damaged one can go too."""
        with self._lock:
            path, live = self._path(name), self._matches.pop(name, None)
        with live.lock if live else nullcontext(), saving():  # a shot that is being saved would bring the file back
            path.unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        if not (path := self._store.find(name)):
            raise NotFound("There is no such match. It may have been removed.")
        return path

    def _keep(self, name: str, live: LiveMatch) -> None:
        self._matches[name] = live
        if len(self._matches) > MAX_LIVE:
            idle = next((other for other, old in self._matches.items() if not old.lock.locked()), name)
            del self._matches[idle]


class HabitsWorker:
    """Works out the slow figures of “Your habits” on a thread, for as long as the page asks after them.

    A figure that it has begun is finished and kept, whatever the page does.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._lock, self._worker = store, Lock(), ThreadPoolExecutor(1)
        self._parts: list[ReportPart] = []
        self._work: Future[None] | None = None
        self._progress = self._asked_at = 0.0

    def answer(self, say: Say, afresh: bool, closing: Callable[[], bool]) -> dict[str, object]:
        """Return the tables as they stand, and how far the work has come. `afresh` reads the matches again."""
        with self._lock:
            if afresh or not self._parts:
                self._parts = report(self._store)
            self._asked_at = time.monotonic()
            if self._work and self._work.done():
                finished, self._work = self._work, None
                finished.result()  # so that a fault is not tried over and over unseen
            ready = all(part.ready for part in self._parts)
            if not ready and not self._work:
                self._progress = 0.0
                self._work = self._worker.submit(self._work_out, closing)
            tables = [table._asdict() for part in self._parts if (table := part.table(say))]
            return {"tables": tables, "ready": ready, "progress": self._progress}

    def _wanted(self) -> list[ReportPart]:
        has_reader = time.monotonic() < self._asked_at + _PATIENCE
        return self._parts if has_reader else []

    def _work_out(self, closing: Callable[[], bool]) -> None:
        def on_progress(share: float) -> None:
            if closing():
                raise InterruptedError
            self._progress = share

        with suppress(InterruptedError):
            work_out(self._wanted, on_progress)


class ServerState:
    """What all requests share.

    `rules` fills in the form, and the `named` agents join the levels on offer. `lan` maps the addresses that are served
    beside loopback to their interfaces.
    """

    def __init__(
        self, store: Store, rules: Rules, named: Sequence[str], language: str | None, port: int, lan: Mapping[str, str]
    ) -> None:
        self.store, self.rules, self.named, self.language = store, rules, named, language
        self.port, self.lan = port, lan
        self.links, self.live = Links(store.home, bool(lan)), LiveMatches(store, named)
        agents = dict.fromkeys([*LEVELS, GRANDMASTER, *(name for name in named if name != HUMAN), RIVAL])
        self.agents = {agent_id(name): name for name in agents}
        self.bots = {name: path for name in agents if (path := bot_path(name))}
        self.coaches = Semaphore(_COACHES)
        self._reviewing = Lock()
        self.joined: set[str] = set()  # first matches, whose friend has come since the server started
        self.closing: Callable[[], bool] = lambda: False  # asked by those who wait, or they would hold it open
        self.habits = HabitsWorker(store)
        self._starts: deque[float] = deque(maxlen=NEW_MATCHES_AN_HOUR)
        self._starts_lock = Lock()

    def url(self, address: str, path: str) -> str:
        return f"http://{address}:{self.port}{path}"

    def agent(self, offered_as: str) -> str:
        """Return the name of the agent that has this id. A request never names a file or a module."""
        if not (name := self.agents.get(offered_as)):
            raise Refusal("That opponent is no longer on offer. Pick another.")
        return name

    def review_meanwhile(self, reviews: Reviews) -> None:
        """Bring a match's reviews up to date, unless some are being worked on: then they wait for its next point."""
        if self._reviewing.acquire(blocking=False):
            try:
                reviews.catch_up(self.closing)
            finally:
                self._reviewing.release()

    def count_new_match(self) -> None:
        now = time.monotonic()
        with self._starts_lock:
            if self.lan and len(self._starts) == self._starts.maxlen and now - self._starts[0] < 3600:
                raise TooMany("Too many matches have been started in the last hour. Go on with one of those.")
            self._starts.append(now)


def agent_id(name: str) -> str:
    """Return an id that gives away no path, and is the same after a restart only if the agent is."""
    if name in (*LEVELS, GRANDMASTER, RIVAL):
        return name
    return "agent-" + hashlib.sha256(lasting_name(name).encode(errors="backslashreplace")).hexdigest()[:12]
