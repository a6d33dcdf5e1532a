"""From a recipe's name, flags and keywords to the recipe and folder of a run, with what `train best` picks."""

import os
import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from math import ceil
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from card_tennis_agents.files import AnyPath, user_path
from card_tennis_agents.methods import MOST_CARDS_IN_A_TREE, Method, method_for
from card_tennis_agents.registry import rules_for
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game.errors import suggestion
from card_tennis_env.game.rules import OPTIONS

from .config import Config, Key, as_whole, clean_name, load_yaml
from .recipe import IN_STEPS, OWN_OPPONENTS, RETIRED, SETTINGS, Recipe, is_a_label, names_a_recipe, no_such_setting

RUNS = Path("runs")
CONFIG_NAME, FIRST_STAGE_NAME = "config.yaml", "start"  # in a run's folder
_PACKAGE = Path(__file__).parents[1]
# In a wheel the shipped recipes are inside the package, and in a checkout at its top.
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"
_SUCCESSORS = {"champion-clay-start.yaml": "champion-clay.yaml"}  # of first stages that stored recipes may name


def usual_recipe(rules: Rules) -> str:
    return "refill" if rules.refill else "default"


def find_config(name: AnyPath, beside: Path = Path()) -> Path:
    """Return the file of that name in the current folder, or else in `beside`, or else among the shipped recipes."""
    path = user_path(name)
    for file in (path, beside / path):
        if file.is_file():
            return file
    shipped = {recipe.stem: recipe for recipe in sorted(SHIPPED.glob("*.yaml"))}
    stem = path.name.lower().removesuffix(".yaml").replace("_", "-")
    if path.parent in (Path(), Path("configs")) and stem in shipped:
        return shipped[stem]
    way_out = "Check the path." if path.suffix or len(path.parts) > 1 else suggestion(stem, ["best", *shipped])
    raise CardTennisError(f"There is no config file or recipe called {str(name)!r}. {way_out}")


def warn_of_a_fresh_start(folder: Path, marker: str) -> None:
    """Say that there is nothing to resume, and name a folder beside it that has the file `marker` and a like name."""
    others = [path.parent.name for path in folder.parent.glob(f"*/{marker}")]
    hint = "".join(f" Did you mean {folder.with_name(name)}?" for name in get_close_matches(folder.name, others, n=1))
    warnings.warn(f"{folder} holds nothing to resume, so training starts from the beginning.{hint}", stacklevel=3)


def shipped_settings(name: str) -> dict[str, Any]:
    return Config.read(SHIPPED / f"{name}.yaml").values


def read_config(path: Path) -> Config:
    """Read a recipe's file. The lines of a shipped one are not the user's, so no message names them."""
    config = Config.read(path)
    return Config(config.values) if path.parent == SHIPPED else config


def checked_recipe(config: Config, run: Path | None = None) -> Recipe:
    """Return the recipe, with the first stage that it names, and warn of settings that were changed to no effect.

    `run` is the folder of one that goes on, which keeps the first stage that it began.
    """
    start, section = config.values.get("start_from"), config.values.get("first_stage") or {}
    if start and names_a_recipe(start) and isinstance(section, dict) and "version" not in section:  # else it is whole
        begun = run and run / FIRST_STAGE_NAME / CONFIG_NAME
        path = begun if begun and begun.exists() else _find_first_stage(start, config.folder)
        config = config.with_first_stage(read_config(path))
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
    for name, why in idle.items():
        usual = SETTINGS[name].default if name in SETTINGS else 0
        if (*section, name) in config.places and written[name] != usual:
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


USUAL_MINUTES = 5


class _Size(NamedTuple):
    """How large the tree learner's batches and network are, in a run of some length."""

    from_minutes: float
    batch_size: int
    hidden: tuple[int, ...]
    learning_rate: float


_SIZES_FOR_A_LARGE_GAME = (  # a smaller game keeps to the first
    _Size(0, 2048, (128, 64), 0.008),
    _Size(1, 4096, (128, 64), 0.008),
    _Size(2, 4096, (256, 128), 0.006),
    _Size(3, 8192, (256, 128), 0.006),
    _Size(15, 16384, (256, 128), 0.006),
)


def best_settings(rules: Rules, minutes: float, changes: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """Return the settings, and why they were chosen. `changes` are the user's, which will go on top of them."""
    if not rules.classic:
        return shipped_settings("default"), "Using one round of PPO, as no training can beat luck."
    shared = {"seed": 0, "checkpoint_every": 1_000_000 * ceil(minutes), "readings": 10, "exploitability": False}
    if why := _why_not_the_tree_learner(rules, changes):
        settings = _for_refill(minutes) if rules.refill else _for_single_points(rules, minutes)
        return settings | shared, f"Using PPO, as {why}."
    why = "Using the tree learner, which works under these rules and comes closer to perfect play than PPO."
    return shared | _for_the_tree_learner(rules, minutes, _cores()), why


def _for_the_tree_learner(rules: Rules, minutes: float, cores: int) -> dict[str, Any]:
    large_game = rules.ranks >= 9 and rules.hand_size == MOST_CARDS_IN_A_TREE
    sizes = _SIZES_FOR_A_LARGE_GAME if large_game else _SIZES_FOR_A_LARGE_GAME[:1]
    size = [size for size in sizes if minutes >= size.from_minutes][-1]
    long_rallies = rules.ties == "good"
    needs_more_entropy = not large_game or (long_rallies and minutes < 2)
    return {
        "learner": "tree",
        "threads": max(min(cores, size.batch_size // 4096), 1),  # a thread gains little on fewer positions
        "hidden": size.hidden,
        "features": "full" if long_rallies else "basic",
        "averaging": 0.3,
        "batch_size": size.batch_size,
        "learning_rate": size.learning_rate,
        "final_learning_rate": 0.0015 if long_rallies else 0,
        "entropy": 0.02 if needs_more_entropy else 0.01,
        "final_entropy": 0.0003 if minutes >= 2 else 0.0006,
        "exploration": 0.003,
    }


def _for_single_points(rules: Rules, minutes: float) -> dict[str, Any]:
    settings = shipped_settings("default")
    if minutes >= 10:
        settings |= {"hidden": [256, 128], "batch_size": 2048, "learning_rate": 3e-3}
    if rules.nothing_hidden:  # then mixing shots gains nothing
        settings |= {"temperature": 0.1}
    return settings


def _for_refill(minutes: float) -> dict[str, Any]:
    """Return the champions' recipe if there is time, or else their first stage alone, sharpened as the second is."""
    if minutes >= 30:
        return shipped_settings("champion-refill-clay")
    smaller = {"hidden": [128, 128], "batch_size": 2048, "learning_rate": 6e-3} if minutes < 10 else {}
    return shipped_settings("champion-refill-start") | {"temperature": 0.3} | smaller


def _why_not_the_tree_learner(rules: Rules, changes: dict[str, Any]) -> str | None:
    if rules.refill:
        return "the tree learner needs a fresh deal for each point"
    if rules.open_hands:
        return "the tree learner needs hidden hands"
    if method_for(rules) is not Method.TREE:
        return f"the tree learner needs hands of {MOST_CARDS_IN_A_TREE} cards at most"
    if str(changes.get("opponent", "self")).lower() != "self":
        return "the tree learner plays only against itself"
    return "you asked for it" if str(changes.get("learner")).lower() == "ppo" else None


def _cores() -> int:
    """Count the physical cores, but no more than this process may use."""
    process = psutil.Process()
    allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else 256  # macOS has no such limit
    return min(psutil.cpu_count(logical=False) or psutil.cpu_count() or 1, allowed, 256)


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
