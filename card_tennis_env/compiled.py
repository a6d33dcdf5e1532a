"""Numba, set up as this project uses it."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])
Array = Any  # inside compiled code, where NumPy's annotations do not hold
_STOPS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def compiled(function: F, **options: bool) -> F:
    """Compile on first use, and cache the result if there is anywhere to write it."""
    dispatcher = _jit(function, no_cfunc_wrapper=True, **options)
    if dispatcher is not function:
        with suppress(RuntimeError):
            dispatcher._cache = _Cache(function)
    return cast(F, dispatcher)


def inlined(function: F) -> F:
    """For helpers that allocate nothing, and that only compiled code calls.

    Counting references to shared arrays would stall the threads, and a way in from Python takes time to compile.
    A helper's code is cached as part of its callers'.
    """
    options = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, _jit(function, **options))


def _jit(function: Callable[..., Any], **options: bool) -> Any:
    dispatcher = numba.njit(**{"nogil": True, "error_model": "numpy", **options})(function)
    if hasattr(dispatcher, "compile"):  # it is the plain function under NUMBA_DISABLE_JIT
        dispatcher.compile = _stops_held_back()(dispatcher.compile)
    return dispatcher


def _fetch_and_add(typing_context: Any, counters: Any, amount: Any) -> tuple[Any, Any]:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(counters)(context, builder, values[0])
        return builder.atomic_rmw("add", array.data, values[1], "seq_cst")

    return numba.int64(counters, numba.int64), write


# For compiled code: add to an int64 array's first item, and return what it was, in one step that no thread can split.
fetch_and_add: Callable[[Array, int], int] = intrinsic(_fetch_and_add)


class _Cache(FunctionCache):  # type: ignore[misc]
    """What `cache=True` sets up, except that a fault in it costs only the time to compile."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except (EOFError, UnpicklingError):  # a file is empty or cut short, as after a power cut
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        try:
            super().save_overload(*arguments)
        except (OSError, EOFError, UnpicklingError) as error:
            cause = getattr(error, "strerror", "its cache is damaged")
            _say_once(f"The compiled engine cannot be kept ({cause}), so the next run compiles it again.")


@contextmanager
def _stops_held_back() -> Iterator[None]:
    """Deliver a signal to stop only as a function's compile ends, be it one that another's compile called for.

    LLVM calls back into Python. An exception raised there is printed and lost, and the compile then fails.
    """
    if threading.current_thread() is not threading.main_thread():
        yield  # handlers run in the main thread alone
        return
    before = {number: signal.getsignal(number) for number in _STOPS}
    holders = {number: _Holder.of(handler) for number, handler in before.items() if callable(handler)}
    for number, holder in holders.items():
        signal.signal(number, holder)
    try:
        yield
    finally:
        for number in holders:
            signal.signal(number, before[number])
        for holder in holders.values():
            holder.deliver()


class _Holder:
    """A signal handler that keeps its calls for another."""

    def __init__(self, handler: Callable[..., Any]) -> None:
        self._handler, self._calls = handler, list[tuple[Any, ...]]()

    @classmethod
    def of(cls, handler: Callable[..., Any]) -> "_Holder":
        return handler if isinstance(handler, cls) else cls(handler)

    def __call__(self, *call: Any) -> None:
        self._calls = [call]  # pressing twice is still one stop

    def deliver(self) -> None:
        if self._calls:
            self._handler(*self._calls.pop())


@cache
def _say_once(message: str) -> None:
    print(message, file=sys.stderr)


class _Notice(event.Listener):  # type: ignore[misc]
    """Explains the wait. Code that comes from the cache raises no such event."""

    def on_start(self, compiling: Any) -> None:
        if compiling.data["dispatcher"].py_func.__module__.startswith("card_tennis"):
            _say_once("Compiling the Card Tennis engine. This takes a few seconds, the first time.")

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Notice())
