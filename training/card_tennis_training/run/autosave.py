"""When a run is saved: by its steps, by the clock, and before it stops."""

import signal
import threading
from pathlib import Path
from time import monotonic
from typing import Any, Self

from .checkpoint import Checkpoint
from .folder import RunFolder

_SECONDS_BETWEEN_SAVES = 60
_SAVES_BY_CLOCK_KEPT = 2  # the older one stands in if the newer is damaged
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Autosave:
    """Saves the latest round whenever that is due, and on leaving the `with` block in any way.

    On a signal to stop it saves first, and then lets the signal do what it would have done. The save needs no
    terminal, which is gone by the time of a SIGHUP.
    """

    def __init__(self, run: RunFolder, start: Checkpoint) -> None:
        self._run, self._latest = run, start
        self._saved_at = monotonic()
        self._saved_by_clock: list[Path] = []
        self._handlers: dict[int, Any] = {}  # the caller's own

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():  # no other may set a handler
            handlers = {number: signal.getsignal(number) for number in _STOP_SIGNALS}
            # One that is ignored, as under nohup, stays so. None is a handler that Python could not put back.
            self._handlers = {number: old for number, old in handlers.items() if old not in (signal.SIG_IGN, None)}
        self._handle_signals_with(self._stop)
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._save()
        finally:
            self._restore_handlers()
        if self._finished:
            self._prune(kept=0)

    def update(self, checkpoint: Checkpoint) -> None:
        """Take the state after another round, and save it if that is due."""
        before, self._latest = self._latest, checkpoint
        every = checkpoint.recipe.checkpoint_every
        if checkpoint.steps // every > before.steps // every:
            self._save()
        elif monotonic() - self._saved_at >= _SECONDS_BETWEEN_SAVES and not self._finished:
            self._saved_by_clock.append(self._save())
            self._prune(kept=_SAVES_BY_CLOCK_KEPT)

    @property
    def _finished(self) -> bool:
        return self._latest.steps >= self._latest.recipe.steps

    def _save(self) -> Path:
        self._saved_at = monotonic()
        return self._run.save(self._latest)

    def _prune(self, kept: int) -> None:
        while len(self._saved_by_clock) > kept:
            self._saved_by_clock.pop(0).unlink(missing_ok=True)

    def _stop(self, number: int, _frame: object) -> None:
        self._handle_signals_with(signal.SIG_IGN)  # a closing terminal often sends two
        try:
            self._save()
        finally:
            self._restore_handlers()
            signal.raise_signal(number)

    def _handle_signals_with(self, handler: Any) -> None:
        for number in self._handlers:
            signal.signal(number, handler)

    def _restore_handlers(self) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
