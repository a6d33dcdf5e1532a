"""Numba, set up as this project uses it."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])
Array = Any  # inside compiled code, where NumPy's annotations do not hold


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
