"""“Your habits” for the page, which gets the report at once, and asks again while its slow figures are worked out."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from threading import Lock

from card_tennis_env.game.umpire import Say

from ..matches.habits import ReportPart, report, work_out
from ..matches.store import Store

_PATIENCE = 5  # seconds without a request, after which the work stops: its reader has left, perhaps for a match


class HabitsDesk:
    def __init__(self, store: Store) -> None:
        self._store, self._lock, self._worker = store, Lock(), ThreadPoolExecutor(1)
        self._parts: list[ReportPart] | None = None
        self._work: Future[None] | None = None
        self._progress = self._asked_at = 0.0

    def answer(self, say: Say, afresh: bool, closing: Callable[[], bool]) -> dict[str, object]:
        """Return the tables as they stand, and how far the work has come. `afresh` reads the matches again."""
        with self._lock:
            if afresh or self._parts is None:
                self._parts, self._progress = report(self._store), 0.0
            self._asked_at = time.monotonic()
            if self._work and self._work.done():
                finished, self._work = self._work, None
                finished.result()  # so that a fault is not tried over and over unseen
            ready = all(part.ready for part in self._parts)
            if not ready and not self._work:
                self._work = self._worker.submit(self._work_out, self._parts, closing)
            tables = [table._asdict() for part in self._parts if (table := part.table(say))]
            return {"tables": tables, "ready": ready, "progress": self._progress}

    def _work_out(self, parts: list[ReportPart], closing: Callable[[], bool]) -> None:
        def on_progress(share: float) -> None:
            if parts is not self._parts or closing() or time.monotonic() > self._asked_at + _PATIENCE:
                raise InterruptedError
            self._progress = share

        with suppress(InterruptedError):
            work_out(parts, on_progress)
