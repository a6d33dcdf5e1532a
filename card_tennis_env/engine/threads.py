"""Plain threads for the kernel, which releases Python's lock.

Numba's own parallel loops will not do: with OpenMP they kill a forked child, and with their fallback layer they abort
when two Python threads use them at once.

A step is over in a tenth of a millisecond, so three things decide what a second thread gains. Each thread keeps its
own games from step to step, and so finds them in its core's cache. A helper stays awake in the kernel for a moment
after its share, as waking it takes a good part of a step. And the caller never waits for a helper that has not begun,
but does that share too.
"""

import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

import numpy as np

_FEWEST_GAMES = 1024  # to a thread: with fewer, it would come too late to help
_CACHE_LINE = 16  # in int64s, and generous: a row of counters this long is not slowed by a neighbour's

Job = list[tuple[Any, ...]]  # the kernel's function and its arguments, until the step is over


class _Helpers:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.bell = np.zeros(_CACHE_LINE, np.int64)  # its first item counts the steps that were shared out
        self._inboxes: list[SimpleQueue[Job]] = []
        self._hiring = threading.Lock()

    def offer(self, job: Job, count: int) -> None:
        while len(self._inboxes) < count:
            self._hire()
        for inbox in self._inboxes[:count]:
            inbox.put(job)

    def _hire(self) -> None:
        with self._hiring:
            inbox, number = SimpleQueue[Job](), len(self._inboxes) + 1
            threading.Thread(target=self._serve, args=(inbox, number), name="card-tennis-engine", daemon=True).start()
            self._inboxes.append(inbox)

    @staticmethod
    def _serve(inbox: SimpleQueue[Job], number: int) -> None:
        while True:
            _join(inbox.get(), number)


def _join(job: Job, number: int) -> None:
    for advance, *arguments in job:
        advance(number, *arguments)


_helpers = _Helpers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_helpers.forget)  # a child has none of its parent's threads


def share_out(advance: Callable[..., int], games: int, threads: int, *arguments: Any) -> int:
    """Run the kernel's `advance` in up to this many threads, and return what it does in the caller's, number 0.

    Helpers move games only while the caller is inside the kernel, where Python raises nothing. So Ctrl-C finds a step
    either whole or not begun.
    """
    threads = max(min(threads, games // _FEWEST_GAMES), 1)
    shared = _helpers.bell, np.zeros((threads + 1, _CACHE_LINE), np.int64), *arguments
    job: Job = [(advance, *shared)]
    if threads > 1:
        _helpers.offer(job, threads - 1)
    result = advance(0, *shared)
    job.clear()  # or a helper that is behind would keep many steps' arrays alive
    return result
