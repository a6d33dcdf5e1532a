"""From a config's `sweep:` section to the recipes that it stands for."""

from dataclasses import replace
from itertools import product
from math import exp, log, prod
from random import Random
from typing import Any, NamedTuple

from card_tennis_env import CardTennisError
from card_tennis_env.game.errors import one_of, suggestion, whole_number

from ..recipes.config import Config, as_whole
from ..recipes.finding import checked_recipe
from ..recipes.recipe import SETTINGS, Recipe
from ..recipes.yaml_text import Key

MAX_RUNS = 1000
_DEFAULTS: dict[str, Any] = {"search": "grid", "samples": 8, "seeds": None, "settings": {}}


class Trial(NamedTuple):
    settings: dict[str, Any]  # those that the sweep varies
    recipes: list[Recipe]  # one for each seed


def plan(config: Config) -> list[Trial]:
    """Return a sweep's trials. The same config always gives the same ones, which is what lets it resume."""
    section = config.values.get("sweep")
    if not isinstance(section, dict):
        raise config.error(("sweep",), "A sweep needs a sweep: section, with settings: or seeds: under it.")
    for name in section.keys() - _DEFAULTS:
        raise config.error(("sweep", name), f"A sweep has no {name!r}. {suggestion(name, _DEFAULTS)}")
    section = _DEFAULTS | section
    base = replace(config, values={name: value for name, value in config.values.items() if name != "sweep"})
    own_seed = Recipe.from_config(base).seed
    seeds, settings = [own_seed] if section["seeds"] is None else section["seeds"], section["settings"]
    if not isinstance(seeds, list) or not seeds or any(seeds.count(seed) > 1 for seed in seeds):
        raise config.error(("sweep", "seeds"), "seeds is a list of different numbers, such as [1, 2, 3].")
    if not isinstance(settings, dict) or "seed" in settings:
        raise config.error(("sweep", "settings"), "settings holds lines such as entropy: [0.02, 0.06], but no seed.")

    grid = _checked(config, "search", one_of, ("grid", "random"), section) == "grid"
    for name, values in settings.items():
        if not (isinstance(values, list) and values) and (grid or not _is_span(values)):
            span = "{low: 1e-4, high: 1e-2, log: true} with search: random"
            raise config.error(("sweep", "settings", name), f"{name} needs a list of values, or {span}.")
    count = prod(map(len, settings.values())) if grid else _checked(config, "samples", whole_number, 1, section)
    if count * len(seeds) > MAX_RUNS:
        raise config.error(("sweep",), f"That is {count * len(seeds):,} runs. A sweep has {MAX_RUNS:,} at most.")

    generator = Random(own_seed)
    drawn = ([_draw(values, generator, _counts(name)) for name, values in settings.items()] for _ in range(count))
    choices = [dict(zip(settings, row, strict=True)) for row in (product(*settings.values()) if grid else drawn)]
    return [Trial(chosen, [_recipe(base, chosen, seed) for seed in seeds]) for chosen in choices]


def _checked(config: Config, name: str, check: Any, allowed: Any, section: dict[str, Any]) -> Any:
    try:
        return check(name, as_whole(section[name]), allowed)
    except CardTennisError as error:
        raise config.error(("sweep", name), str(error)) from None


def _is_span(span: Any) -> bool:
    if not isinstance(span, dict) or span.keys() - {"log"} != {"low", "high"}:
        return False
    numbers = all(type(span[end]) in (int, float) for end in ("low", "high"))
    return numbers and span["low"] < span["high"] and (span["low"] > 0 or not span.get("log"))


def _counts(name: str) -> bool:
    """Whether a setting takes only whole numbers. Every other number in a recipe is a share, from 0 to 1."""
    setting = SETTINGS.get(name.removeprefix("first_stage."))
    return not setting or setting.annotation is not float


def _draw(values: Any, generator: Random, counts: bool) -> Any:
    share = generator.random()  # the one method that Python keeps the same between versions
    if isinstance(values, list):
        return values[int(share * len(values))]
    low, high = values["low"], values["high"]
    value = exp(log(low) + share * log(high / low)) if values.get("log") else low + share * (high - low)
    return round(value) if counts else float(f"{value:.3g}")


def _recipe(base: Config, chosen: dict[str, Any], seed: Any) -> Recipe:
    config = base.updated({**chosen, "seed": seed})
    origins: dict[Key, Key] = {tuple(name.split(".", 1)): ("sweep", "settings", name) for name in chosen}
    origins["seed",] = ("sweep", "seeds")
    config.places.update({key: base.places.get(origin, "") for key, origin in origins.items()})
    return checked_recipe(config)
