"""From a recipe's name to its file, and from there to a checked recipe."""

from pathlib import Path
from typing import Any

from card_tennis_agents.files.paths import AnyPath, user_path
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game.errors import suggestion

from .config import Config
from .recipe import Recipe, names_a_recipe

RUNS = Path("runs")
CONFIG_NAME, FIRST_STAGE_NAME = "config.yaml", "start"  # in a run's folder
_PACKAGE = Path(__file__).parents[1]
# In a wheel the shipped recipes are inside the package, and in a checkout at its top.
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"


def usual_recipe(rules: Rules) -> str:
    return "refill" if rules.refill else "default"


def find_config(name: AnyPath, beside: Path = Path()) -> Path:
    """A file in the current folder, or else in `beside`; or else a shipped recipe."""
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


def shipped_settings(name: str) -> dict[str, Any]:
    return Config.read(SHIPPED / f"{name}.yaml").values


def read_config(path: Path) -> Config:
    """The lines of a shipped recipe are not the user's, so no message blames them."""
    config = Config.read(path)
    return Config(config.values) if path.parent == SHIPPED else config


def checked_recipe(config: Config, run: Path | None = None) -> Recipe:
    """The recipe, with the first stage that it names. `run` is one that goes on, and keeps the stage that it began."""
    start, given = config.values.get("start_from"), config.section("first_stage").values
    if start and names_a_recipe(start) and "version" not in given:  # one with a version is a whole recipe
        begun = run and run / FIRST_STAGE_NAME / CONFIG_NAME
        path = begun if begun and begun.exists() else find_config(start, config.folder)
        config = config.with_section("first_stage", read_config(path).updated(given))
    recipe = Recipe.from_config(config)
    recipe.warn_of_idle_settings(config)
    return recipe
