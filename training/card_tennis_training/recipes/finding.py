"""From a recipe's name to its file, and from there to a checked recipe."""

import warnings
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from card_tennis_agents.files.paths import AnyPath, user_path
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game.errors import suggestion

from .config import Config
from .recipe import SETTINGS, Recipe, names_a_recipe
from .yaml_text import Key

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
