"""Settings that are given as keywords, or with --set."""

from collections.abc import Iterable
from typing import Any

from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game.rules import OPTIONS

from .recipe import RETIRED, SETTINGS, no_such_setting
from .yaml_text import clean_name, load_yaml


def as_changes(rules: Rules | None, keywords: dict[str, Any]) -> dict[str, Any]:
    """Return rules and keywords as `Config.updated` takes them. Options among the keywords go on top of `rules`."""
    if not isinstance(rules, Rules | None):
        raise CardTennisError(f"rules takes a Rules, such as Rules(ties='good') or TASKS['full'], not {rules!r}.")
    keywords = {**(rules.options if rules else {}), **keywords}
    if isinstance(keywords.get("first_stage"), dict):
        keywords |= {f"first_stage.{name}": value for name, value in keywords.pop("first_stage").items()}
    return {f"rules.{name}" if name in OPTIONS else name: value for name, value in keywords.items()}


def typed_settings(texts: Iterable[str]) -> dict[str, Any]:
    """Return each NAME=VALUE of a command line as a keyword. None may pass for another argument, such as `out`."""
    settings = {}
    for text in texts:
        label, equals, value = text.partition("=")
        if not equals:
            raise CardTennisError(f"{text!r} is not a setting. Write NAME=VALUE, such as entropy=0.02.")
        name = clean_name(label)
        if name.partition(".")[0] not in {*SETTINGS, *RETIRED, *OPTIONS, "sweep"}:
            raise CardTennisError(no_such_setting(name))
        settings[name] = load_yaml(value, f"--set {label}", (name,))[0]
    if isinstance(section := settings.pop("rules", {}) or {}, dict):
        return {f"rules.{name}": value for name, value in section.items()} | settings
    raise CardTennisError("rules holds options. Write one at a time, such as rules.surface=grass.")
