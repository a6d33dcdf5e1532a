"""What goes wrong through no fault of the program."""

import operator
from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches


class CardTennisError(ValueError):
    """Bad input. The message names the cause and the way out, and is fit to show to a user."""


class IllegalAction(CardTennisError):
    """An action that the mask forbids. The game is left as it was."""


def suggestion(word: object, choices: Iterable[str]) -> str:
    """The way out of a mistyped word: the nearest valid one, or else all of them."""
    choices = list(choices)
    nearest = get_close_matches(str(word), choices, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from {', '.join(choices)}."


def one_of(name: str, word: object, choices: Iterable[str]) -> str:
    """The choice that a word means, whatever its case and hyphens."""
    choices = list(choices)
    clean = word.strip().lower().replace("-", "_").replace(" ", "_") if isinstance(word, str) else None
    if clean is None or clean not in choices:
        raise CardTennisError(f"{name} cannot be {word!r}. {suggestion(clean, choices)}")
    return clean


def true_or_false(name: str, value: object) -> bool:
    """The value as a bool, if it is one. NumPy's count, and numbers do not."""
    plain = value.item() if hasattr(value, "item") and getattr(value, "shape", None) == () else value
    if not isinstance(plain, bool):
        raise CardTennisError(f"{name} must be true or false, not {value!r}.")
    return plain


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """The value as an int, if it is one (NumPy's count, booleans do not) and in range."""
    with suppress(TypeError):
        number = operator.index(value)  # type: ignore[arg-type]
        if not isinstance(value, bool) and low <= number and (high is None or number <= high):
            return number
    span = f"of {low} or more" if high is None else f"from {low} to {high}"
    raise CardTennisError(f"{name} must be a whole number {span}, not {value!r}.")
