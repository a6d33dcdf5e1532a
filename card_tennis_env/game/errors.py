"""What goes wrong through no fault of the program: bad input, and packages that are not installed."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from typing import Self

_EXTRAS = {
    "train": ("filelock", "onnxscript", "sb3_contrib", "stable_baselines3", "tensorboard", "torch"),
    "sweep": ("ray",),
    "jax": ("jax", "pgx", "svgwrite"),
    "openspiel": ("open_spiel", "pyspiel"),
}


class Message(str):
    """English text that keeps its template and values, so that it can be put into another language.

    Each `{}` takes a value, which may be a message itself. Without values the text is taken as it is, braces and all.
    """

    _template: str
    _values: list[str]

    def __new__(cls, template: str, *values: object) -> Self:
        message = super().__new__(cls, template.format(*values) if values else template)
        message._template = template if values else template.replace("{", "{{").replace("}", "}}")
        message._values = [value if isinstance(value, Message) else str(value) for value in values]
        return message

    @classmethod
    def joined(cls, messages: Sequence[Self]) -> Self:
        """Return one message of them all, with semicolons between."""
        return cls("; ".join(["{}"] * len(messages)), *messages)

    def worded(self, say: Callable[..., str]) -> str:
        """Return it in the language of `say`, which translates a template and fills it in."""
        return say(self._template, *(one.worded(say) if isinstance(one, Message) else one for one in self._values))


class CardTennisError(ValueError):
    """Bad input. The message names the cause and the way out, and is fit to show to a user."""

    def __init__(self, template: str = "", *values: object, option: str | None = None) -> None:
        self.message = template if isinstance(template, Message) else Message(str(template), *values)
        self.option = option  # the name of the option or argument at fault, if it is one
        super().__init__(str(self.message))


class IllegalAction(CardTennisError):
    """An action that the mask forbids. The game is left as it was."""


def suggestion(word: object, choices: Iterable[str]) -> Message:
    """The way out of a mistyped word: the nearest valid one, or else all of them."""
    choices = list(choices)
    nearest = get_close_matches(str(word), choices, n=1)
    return Message("Did you mean {}?", nearest[0]) if nearest else Message("Choose from {}.", ", ".join(choices))


def one_of(name: str, word: object, choices: Iterable[str]) -> str:
    """The choice that a word means, whatever its case and hyphens."""
    choices = list(choices)
    clean = word.strip().lower().replace("-", "_").replace(" ", "_") if isinstance(word, str) else None
    if clean is None or clean not in choices:
        raise CardTennisError("{} cannot be {}. {}", name, repr(word), suggestion(clean, choices), option=name)
    return clean


def true_or_false(name: str, value: object) -> bool:
    """The value as a bool, if it is one. NumPy's count, and numbers do not."""
    plain = value.item() if hasattr(value, "item") and getattr(value, "shape", None) == () else value
    if not isinstance(plain, bool):
        raise CardTennisError(f"{name} must be true or false, not {value!r}.", option=name)
    return plain


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """The value as an int, if it is one (NumPy's count, booleans do not) and in range."""
    with suppress(TypeError):
        number = operator.index(value)  # type: ignore[arg-type]
        if not isinstance(value, bool) and low <= number and (high is None or number <= high):
            return number
    if high is None:
        raise CardTennisError(f"{name} must be a whole number of {low} or more, not {value!r}.", option=name)
    raise CardTennisError("{} must be a whole number from {} to {}, not {}.", name, low, high, repr(value), option=name)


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
