"""English and Russian. A text is written in English, and ru.json maps it to Russian."""

import json
import locale
import os
from functools import cache
from pathlib import Path

from card_tennis_env import CardTennisError
from card_tennis_env.game import Message, Say, one_of

LANGUAGES = ("en", "ru")
_COMMON_CAUSES = {
    FileNotFoundError: Message("No such file or directory."),
    PermissionError: Message("Permission denied."),
    IsADirectoryError: Message("Is a directory."),
}


class Refusal(CardTennisError):
    """An error that any player may be shown as it is, and that has a translation."""

    def worded(self, say: Say) -> str:
        return self.message.worded(say)


def message_of(error: CardTennisError | OSError) -> Message:
    """Return what to tell the user of an error, ready to be translated."""
    if isinstance(error, CardTennisError):
        return error.message
    cause = cause_of(error)
    return Message("{}: {}", error.filename, cause) if error.filename else cause


def cause_of(error: OSError) -> Message:
    """Return the system's reason, without the file's name."""
    return _COMMON_CAUSES.get(type(error)) or Message(f"{error.strerror or error}.")


@cache
def translations(language: str) -> dict[str, str]:
    return {} if language == "en" else dict(json.loads(Path(__file__).with_name(f"{language}.json").read_bytes()))


def speaker(language: str) -> Say:
    """Return say(template, *values), which is str.format in that language."""
    return lambda template, *values: translations(language).get(template, template).format(*values)


def chosen_language(flag: str | None) -> str:
    return one_of("--lang", flag or system_language(), LANGUAGES)


def system_language() -> str:
    settings = [os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")]
    chosen = next(filter(None, settings), None) or locale.getlocale()[0] or ""  # Windows sets none of those
    return "ru" if chosen.lower().startswith("ru") else "en"


def decimal(number: float, digits: int, say: Say, signed: bool = False) -> str:
    """Write a number with the language's own decimal mark. A zero has no sign."""
    rounded = round(number, digits)
    text = f"{rounded:+.{digits}f}" if signed and rounded else f"{rounded:z.{digits}f}"
    return say("{}.{}", *text.split("."))


def percent(share: float, certain: bool = False, digits: int = 0, say: Say = str.format) -> str:
    """Write a share in percent. 0% and 100% are kept for what is certain."""

    def shown(number: float) -> str:
        return f"{decimal(number, digits, say) if digits else round(number)}%"

    rounded, least = round(100 * share, digits), 10**-digits
    if rounded not in (0, 100):
        return shown(rounded)
    if certain:
        return f"{rounded:.0f}%"
    return f">{shown(100 - least)}" if rounded else f"<{shown(least)}"
