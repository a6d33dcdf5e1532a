"""From a recipe's name, flags and keywords to the recipe and the folder of a run."""

import os
import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from card_tennis_agents.files import AnyPath, user_path
from card_tennis_agents.registry import rules_for
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game import OPTIONS

from .best import USUAL_MINUTES, best_settings
from .config import (
    CONFIG_NAME,
    FIRST_STAGE_NAME,
    SHIPPED,
    Config,
    Key,
    as_whole,
    clean_name,
    current_name,
    find_config,
    load_yaml,
    shipped_settings,
)
from .recipe import (
    IN_STEPS,
    MAY_CHANGE,
    OWN_OPPONENTS,
    RETIRED,
    SETTINGS,
    Recipe,
    is_a_label,
    label_of,
    names_a_recipe,
    no_such_setting,
)

RUNS = Path("runs")
_MOST_MINUTES = 100_000
# Of first stages that stored recipes may name.
_SUCCESSORS = {"champion-clay-start.yaml": "champion-clay.yaml", "champion-refill-start.yaml": "refill-sets.yaml"}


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
    if resume and not begun and name is None and all(setting in MAY_CHANGE for setting in changes):
        # Only the run could have said what to train. The usual recipe in its place would pass for it.
        raise CardTennisError(f"{nothing_to_resume(folder, CONFIG_NAME)} To start a new run, leave out --resume.")

    if path:
        config = Config.read(path)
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
    if hasattr(changes.get("opponent"), "act"):
        changes = changes | {"opponent": label_of(changes["opponent"])}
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
    """Return the name of the folder for a run that names neither that nor a recipe."""
    try:
        return usual_recipe(_rules_meant(changes))
    except CardTennisError:  # perhaps the Bot that a run started from has gone, and only that run knows the rules
        start = os.fspath(changes.get("start_from") or "")
        for path in (RUNS / name / CONFIG_NAME for name in ("default", "refill")):
            if resume and path.exists() and Config.read(path).values.get("start_from") == start:
                return path.parent.name
        raise


def _rules_meant(changes: dict[str, Any]) -> Rules:
    """Return the options given, over the rules of the agent that the run starts from or plays against."""
    given = {name: as_whole(changes[f"rules.{name}"]) for name in OPTIONS if f"rules.{name}" in changes}
    if isinstance(its_rules := getattr(changes.get("opponent"), "rules", None), Rules):
        return its_rules.replace(**given)
    named = [changes.get("start_from"), changes.get("opponent")]
    names = [os.fspath(name) for name in named if isinstance(name, str | os.PathLike)]
    return rules_for([name for name in names if _names_an_agent(name)], given)


def _names_an_agent(name: str) -> bool:
    """Whether `load` takes this name."""
    return name.lower() not in OWN_OPPONENTS and not names_a_recipe(name) and not is_a_label(name)


def usual_recipe(rules: Rules) -> str:
    """Return the name of the shipped recipe that these rules get when none is named."""
    return "refill" if rules.refill else "default"


def nothing_to_resume(folder: Path, marker: str) -> str:
    """Return a message that says so. It names a folder beside this one that has the file `marker` and a like name."""
    others = [path.parent.name for path in folder.parent.glob(f"*/{marker}")]
    hint = "".join(f" Did you mean {folder.with_name(name)}?" for name in get_close_matches(folder.name, others, n=1))
    return f"{folder} holds nothing to resume.{hint}"


def checked_recipe(config: Config, run: Path | None = None) -> Recipe:
    """Return the recipe, with the first stage that it names, and warn of settings that were changed to no effect.

    `run` is the folder of one that goes on, which keeps the first stage that it began.
    """
    start, section = config.values.get("start_from"), config.values.get("first_stage") or {}
    if start and names_a_recipe(start) and isinstance(section, dict) and "version" not in section:  # else it is whole
        begun = run and run / FIRST_STAGE_NAME / CONFIG_NAME
        path = begun if begun and begun.exists() else _find_first_stage(start, config.folder)
        config = config.with_first_stage(Config.read(path))
    recipe = Recipe.from_config(config)
    _warn_of_idle_settings(recipe, config)
    return recipe


def _find_first_stage(name: AnyPath, beside: Path) -> Path:
    try:
        return find_config(name, beside)
    except CardTennisError:
        if not (successor := _SUCCESSORS.get(Path(name).name)):
            raise
    warnings.warn(f"{name} no longer ships, so the first stage is {successor}.", stacklevel=2)
    return SHIPPED / successor


def _warn_of_idle_settings(recipe: Recipe, config: Config, section: Key = ()) -> None:
    written = config.values["first_stage"] if section else config.values
    idle = recipe.unread | {"lessons": "in this release: the tree learner does their job better"}
    if recipe.rules.independent_points:  # it is read, but to win the most points is then to win the match
        idle.setdefault("reward", "on what is learned without refill")
    given = {place[: len(section) + 1] for place in config.places}  # a setting of a section counts for the section
    for name, why in idle.items():
        usual = SETTINGS[name].default if name in SETTINGS else 0
        if (*section, name) in given and written[name] != usual:
            warnings.warn(str(config.error((*section, name), f"{name} has no effect {why}.")), stacklevel=2)
    if recipe.first_stage:
        _warn_of_idle_settings(recipe.first_stage, config, ("first_stage",))


def as_changes(rules: Rules | None, keywords: dict[str, Any]) -> dict[str, Any]:
    """Return rules and keywords as `Config.updated` takes them. Options among the keywords go on top of `rules`."""
    if not isinstance(rules, Rules | None):
        raise CardTennisError(f"rules takes a Rules, such as Rules(ties='good') or TASKS['full'], not {rules!r}.")
    keywords = {**(rules.options if rules else {}), **keywords}
    if isinstance(keywords.get("first_stage"), dict):
        keywords |= {f"first_stage.{name}": value for name, value in keywords.pop("first_stage").items()}
    return {f"rules.{name}" if name in OPTIONS else current_name(name): value for name, value in keywords.items()}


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
