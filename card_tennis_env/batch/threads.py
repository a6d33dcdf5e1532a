"""Plain threads for the kernel, which releases Python's lock.

Numba's own parallel loops will not do: with OpenMP they kill a forked child, and with their fallback layer they abort
when two Python threads use them at once.
"""

import os
import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any

_FEWEST_GAMES = 1024  # to a thread: with fewer, waking it takes longer than it saves


class _Worker:
    """Two bare queues: an executor's futures would cost a third of a step."""

    def __init__(self) -> None:
        self.jobs: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=self._serve, name="card-tennis-engine", daemon=True).start()

    def _serve(self) -> None:
        while True:
            job, results = self.jobs.get()
            try:
                job()
            except Exception as error:
                results.put(error)
            else:
                results.put(None)
            del job  # or its arrays would live until the next one


_workers: list[_Worker] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.clear)  # a child has none of its parent's threads


def in_parts(work: Callable[..., None], count: int, threads: int, *arguments: Any) -> None:
    """Call `work(first, stop, *arguments)` on parts of `range(count)`, in up to this many threads, the caller's too."""
    parts = min(threads, count // _FEWEST_GAMES)
    if parts <= 1:
        work(0, count, *arguments)
        return
    while len(_workers) < parts - 1:
        _workers.append(_Worker())
    results: SimpleQueue[Exception | None] = SimpleQueue()
    for part, worker in zip(range(1, parts), _workers, strict=False):
        job = partial(work, count * part // parts, count * (part + 1) // parts, *arguments)
        worker.jobs.put((job, results))
    try:
        work(0, count // parts, *arguments)
    finally:
        errors = [results.get() for _ in range(1, parts)]
    for error in filter(None, errors):
        raise error
