"""What to tell a user who lacks a package that one of the extras brings."""

from collections.abc import Iterator
from contextlib import contextmanager

_EXTRAS = {
    "train": ("filelock", "onnxscript", "sb3_contrib", "stable_baselines3", "tensorboard", "torch"),
    "sweep": ("ray",),
    "jax": ("jax", "pgx", "svgwrite"),
    "openspiel": ("open_spiel", "pyspiel"),
}


def install_advice(error: ModuleNotFoundError) -> str | None:
    """Return the line that installs the missing package, or None if no extra has it.

    The line names the clone, as the manual does: the project is not on PyPI, where its name may be a stranger's.
    """
    package, _, _ = (error.name or "").partition(".")
    for extra, packages in _EXTRAS.items():
        if package in packages:
            return f'This needs {package}. In your clone of Card Tennis, run: pip install ".[{extra}]"'
    return None


@contextmanager
def with_install_advice() -> Iterator[None]:
    """Give a failed import of an extra's package the advice as its message."""
    try:
        yield
    except ModuleNotFoundError as error:
        if advice := install_advice(error):
            raise ModuleNotFoundError(advice, name=error.name) from None
        raise
