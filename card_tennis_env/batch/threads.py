"""Plain threads for the kernel, which releases Python's lock.

Numba's own parallel loops will not do: with OpenMP they kill a forked child, and with their fallback layer they abort
when two Python threads use them at once.

Waking a thread can take a third as long as a step. So the caller starts at once, and helpers take what parts of the
batch are left when they come. The caller never waits for a helper that has not begun.
"""

import os
import threading
import time
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any

import numpy as np

_FEWEST_GAMES = 1024  # to a thread: with fewer, it would come too late to help
_PATIENCE = 20_000  # looks at the helpers' progress: enough for their last part, unless they have lost their core
_NAP = 1e-4  # seconds, after that


class _Helpers:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._jobs: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._count = 0

    def call(self, count: int, job: Callable[[], object]) -> None:
        while self._count < count:
            self._count += 1
            threading.Thread(target=self._serve, name="card-tennis-engine", daemon=True).start()
        for _ in range(count):
            self._jobs.put(job)

    def _serve(self) -> None:
        while True:
            self._jobs.get()()


_helpers = _Helpers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_helpers.forget)  # a child has none of its parent's threads


def share_out(work: Callable[..., bool], games: int, threads: int, *arguments: Any) -> None:
    """Run the kernel's `advance` in up to this many threads, the caller's among them."""
    progress = np.zeros(2, np.int64)
    if (helpers := min(threads, games // _FEWEST_GAMES) - 1) > 0:
        _helpers.call(helpers, partial(work, progress, 0, *arguments))
    while not work(progress, _PATIENCE, *arguments):
        time.sleep(_NAP)
