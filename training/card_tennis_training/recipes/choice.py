"""Which recipe, and which folder, a call of `train` means."""

import os
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from card_tennis_agents.files.paths import AnyPath, user_path
from card_tennis_agents.roster.names import rules_for
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game.rules import OPTIONS

from .best import USUAL_MINUTES, best_settings
from .config import Config, as_whole
from .finding import CONFIG_NAME, RUNS, checked_recipe, find_config, read_config, shipped_settings, usual_recipe
from .recipe import IN_STEPS, OWN_OPPONENTS, Recipe, is_a_label, names_a_recipe

_MOST_MINUTES = 100_000


class Choice(NamedTuple):
    recipe: Recipe
    folder: Path
    minutes: float | None  # that are still to be turned into steps
    remark: str  # for the user, on what was chosen; it may be empty


def choose(
    name: AnyPath | None, out: AnyPath | None, resume: bool, changes: dict[str, Any], minutes: float | None = None
) -> Choice:
    """Work out the recipe and the folder of a call of `train`.

    The settings come from the first of these that there is: the named recipe, the run that is resumed, the choice of
    `best`, and the usual recipe for the rules. The changes go on top.
    """
    _check(name, minutes, changes)
    best = isinstance(name, str) and name.lower() == "best" and not Path(name).is_file()
    path = None if name is None or best else find_config(name)
    if out is None:
        out = RUNS / (path.stem if path else "best" if best else _usual_run(resume, changes))
    folder, remark = user_path(out), ""
    begun = Config.read(folder / CONFIG_NAME) if resume and (folder / CONFIG_NAME).exists() else None

    if path:
        config = read_config(path)
    elif begun:
        config = begun
    else:
        rules = _rules_meant(changes)
        if best:
            settings, remark = best_settings(rules, minutes or USUAL_MINUTES, changes)
            minutes = None if "steps" in changes or not rules.classic else minutes or USUAL_MINUTES
        else:
            settings = shipped_settings(usual_recipe(rules))
        if not rules.classic:  # luck alone: one round makes as good a Bot as any
            settings["steps"] = 1
        config = Config(settings | {"rules": rules.options})

    if "start_from" in changes:  # the config's own first stage went with its own start_from
        config = config.updated({"first_stage": None})
    if begun and minutes:
        changes = changes | _lengths(Recipe.from_config(begun))
        minutes, remark = None, "The run keeps the length that it began with. To change that, give --steps instead."
    return Choice(checked_recipe(config.updated(changes), folder if begun else None), folder, minutes, remark)


def _lengths(recipe: Recipe) -> dict[str, int]:
    return {name: value for name, value in recipe.flat.items() if name.removeprefix("first_stage.") in IN_STEPS}


def _check(name: object, minutes: Any, changes: dict[str, Any]) -> None:
    if isinstance(name, Rules):
        raise CardTennisError("The first argument names a recipe. Write train(rules=...).")
    if minutes is None:
        return
    if isinstance(minutes, bool) or not isinstance(minutes, Real) or not 0 < float(minutes) <= _MOST_MINUTES:
        raise CardTennisError(f"minutes must be a number above 0, and {_MOST_MINUTES:,} at most, not {minutes!r}.")
    if "steps" in changes:
        raise CardTennisError("minutes and steps both say how long to train. Give one of them.")


def _usual_run(resume: bool, changes: dict[str, Any]) -> str:
    try:
        return usual_recipe(_rules_meant(changes))
    except CardTennisError:  # perhaps the Bot that a run started from has gone, and only that run knows the rules
        start = os.fspath(changes.get("start_from") or "")
        for path in (RUNS / name / CONFIG_NAME for name in ("default", "refill")):
            if resume and path.exists() and Config.read(path).values.get("start_from") == start:
                return path.parent.name
        raise


def _rules_meant(changes: dict[str, Any]) -> Rules:
    """Return the options given, over the rules of the Bot that the run starts from or plays against."""
    given = {name: as_whole(changes[f"rules.{name}"]) for name in OPTIONS if f"rules.{name}" in changes}
    named = [changes.get("start_from"), changes.get("opponent")]
    names = [os.fspath(name) for name in named if isinstance(name, str | os.PathLike)]
    return rules_for([name for name in names if _is_loaded(name)], given)


def _is_loaded(name: str) -> bool:
    return name.lower() not in OWN_OPPONENTS and not names_a_recipe(name) and not is_a_label(name)
