"""Numba, set up as this project uses it."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])
Array = Any  # inside compiled code, where NumPy's annotations do not hold


class _Notice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once. Code that comes from the cache raises no such event."""

    given = False

    def on_start(self, compiling: Any) -> None:
        if not self.given and compiling.data["dispatcher"].py_func.__module__.startswith("card_tennis"):
            self.given = True
            print("Compiling the Card Tennis engine. This takes a few seconds, the first time.", file=sys.stderr)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Notice())


def compiled(function: F, **options: bool) -> F:
    """Compile on first use, and cache the result if there is anywhere to write it."""
    jit = {"nogil": True, "error_model": "numpy", **options}
    try:
        return cast(F, numba.njit(cache=True, **jit)(function))
    except RuntimeError:
        return cast(F, numba.njit(**jit)(function))


def inlined(function: F) -> F:
    """For helpers that allocate nothing. Counting references to shared arrays would stall the threads."""
    return compiled(function, _nrt=False, forceinline=True)
