"""Which recipe, and which folder, a call of `train` means."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from card_tennis_agents.files.paths import AnyPath, user_path
from card_tennis_agents.roster.names import rules_for
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game.errors import suggestion
from card_tennis_env.game.rules import OPTIONS

from .config import Config, as_whole, find_config, names_a_recipe, parse_setting, shipped_recipes
from .recipe import OWN_OPPONENTS, SETTINGS, Recipe

CONFIG_NAME = "config.yaml"
_RUNS = Path("runs")


def usual_recipe(rules: Rules) -> str:
    return "refill" if rules.refill else "default"


def as_changes(rules: Rules | None, keywords: dict[str, Any]) -> dict[str, Any]:
    """Rules and keywords, as `Config.updated` takes them. Rule options among the keywords go on top of `rules`."""
    if not isinstance(rules, Rules | None):
        raise CardTennisError(f"rules takes a Rules, such as Rules(ties='good') or TASKS['full'], not {rules!r}.")
    keywords = {**(rules.options if rules else {}), **keywords}
    return {f"rules.{name}" if name in OPTIONS else name: value for name, value in keywords.items()}


def typed_settings(texts: Iterable[str]) -> dict[str, Any]:
    """Each NAME=VALUE of a command line, as keywords. None may pass for another argument, such as `out`."""
    settings = dict(map(parse_setting, texts))
    for name in settings:
        if name.partition(".")[0] not in {*SETTINGS, *OPTIONS, "sweep"}:
            raise CardTennisError(f"There is no setting {name!r}. {suggestion(name, SETTINGS)}")
    if isinstance(section := settings.pop("rules", {}) or {}, dict):
        return {f"rules.{name}": value for name, value in section.items()} | settings
    raise CardTennisError("rules holds options. Write one at a time, such as rules.surface=grass.")


def folder_for(config: Path, out: AnyPath | None) -> Path:
    return _RUNS / config.stem if out is None else user_path(out)


def choose(name: AnyPath | None, out: AnyPath | None, resume: bool, changes: dict[str, Any]) -> tuple[Recipe, Path]:
    """With no name: the settings of the run that goes on, or else the recipe that suits the rules."""
    if isinstance(name, Rules):
        raise CardTennisError("The first argument names a recipe. Write train(rules=...).")
    if name is not None:
        path = find_config(name)
        folder = folder_for(path, out)
        if resume and _is_retuned(path) and (folder / CONFIG_NAME).exists():
            path = folder / CONFIG_NAME
        return Recipe.from_config(Config.read(path).updated(changes)), folder
    if resume and (run := _run_to_resume(out, changes)):
        return Recipe.from_config(Config.read(run / CONFIG_NAME).updated(changes)), run

    rules = _rules_meant(changes)
    path = find_config(usual_recipe(rules))
    recipe = Recipe.from_config(Config.read(path).updated(as_changes(rules, {}) | changes))
    if not recipe.rules.classic and "steps" not in changes:  # luck alone: one round makes as good a Bot as any
        recipe = recipe.model_copy(update={"steps": 1})
    return recipe, folder_for(path, out)


def _is_retuned(recipe: Path) -> bool:
    """Whether it changes from release to release. A run that began with it keeps its own settings."""
    retuned = [path for name, path in shipped_recipes().items() if name == "default" or name.startswith("champion-")]
    return any(map(recipe.samefile, retuned))


def _run_to_resume(out: AnyPath | None, changes: dict[str, Any]) -> Path | None:
    if out is not None:
        folders = [user_path(out)]
    else:
        try:
            folders = [_RUNS / usual_recipe(_rules_meant(changes))]
        except CardTennisError:  # the Bot that it started from has gone, and only the runs know its rules
            start = os.fspath(changes.get("start_from") or "")
            configs = [_RUNS / name / CONFIG_NAME for name in ("default", "refill")]
            started = [
                path for path in configs if path.exists() and Config.read(path).values.get("start_from") == start
            ]
            folders = [path.parent for path in started]
    return next((folder for folder in folders if (folder / CONFIG_NAME).exists()), None)


def _rules_meant(changes: dict[str, Any]) -> Rules:
    """The options given, over the rules of the Bot that the run starts from or plays against."""
    given = {name: as_whole(changes[f"rules.{name}"]) for name in OPTIONS if f"rules.{name}" in changes}
    named = [changes.get("start_from"), changes.get("opponent")]
    names = [os.fspath(name) for name in named if isinstance(name, str | os.PathLike)]
    return rules_for([name for name in names if name.lower() not in OWN_OPPONENTS and not names_a_recipe(name)], given)
