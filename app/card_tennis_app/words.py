"""English and Russian. A text is written in English, and ru.json maps it to Russian."""

import json
import locale
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

LANGUAGES = ("en", "ru")


@cache
def translations(language: str) -> dict[str, str]:
    return {} if language == "en" else dict(json.loads(Path(__file__).with_name(f"{language}.json").read_bytes()))


def speaker(language: str) -> Callable[..., str]:
    """say(template, *values), which is str.format in that language."""
    return lambda template, *values: translations(language).get(template, template).format(*values)


def system_language() -> str:
    settings = [os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")]
    chosen = next(filter(None, settings), None) or locale.getlocale()[0] or ""  # Windows sets none of those
    return "ru" if chosen.lower().startswith("ru") else "en"
