"""A recipe: all that decides what a run learns. docs/recipes.md explains each setting."""

import os
import re
import warnings
from collections.abc import Container, Iterator
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, PlainValidator, ValidationError

from card_tennis_agents.methods import Method, has_best_response, method_for
from card_tennis_agents.roster.names import NAMES
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game.errors import one_of, suggestion
from card_tennis_env.game.rules import OPTIONS

from . import yaml_text
from .config import Config, as_whole

FORMAT_VERSION = 1
MAX_ROUND = 2**23  # steps held in memory at once
OWN_OPPONENTS = ("self", "pool")
IN_STEPS = ("steps", "polish")  # the settings that grow and shrink with the time that a run is given
_OF_BOTH_STAGES = {"rules", "hidden", "seed", "threads", "device"}  # a first stage takes these from the second
_A_TREE = "self-play in classic mode, hidden hands of 3 cards at most, and a fresh deal for each point"


def _choice(name: str, *choices: str) -> BeforeValidator:
    return BeforeValidator(lambda word: one_of(name, word, choices))


def _agent_name(name: Any) -> Any:
    """A word has no case, but a path does."""
    if hasattr(name, "act"):
        raise CardTennisError("A recipe is saved as text, so name the agent: a Bot's file, or module:factory.")
    name = os.fspath(name) if isinstance(name, os.PathLike) else name
    return name.lower() if isinstance(name, str) and name.lower() in (*OWN_OPPONENTS, *NAMES) else name


def _auto_as_none(switch: Any) -> Any:
    return None if isinstance(switch, str) and switch.lower() == "auto" else switch


Whole = Annotated[int, Field(strict=True), BeforeValidator(as_whole)]
Count = Annotated[Whole, Field(ge=1)]
Share = Annotated[float, Field(strict=True, ge=0, le=1)]


class Recipe(BaseModel):
    """The settings that the learners share. `from_config` checks a config, and gives the learner's own kind."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    version: Count = FORMAT_VERSION
    rules: Annotated[Rules, PlainValidator(lambda rules: rules), PlainSerializer(lambda rules: rules.options)] = Rules()
    learner: Annotated[str, _choice("learner", "ppo", "tree")] = "ppo"
    seed: Whole = Field(0, ge=0, lt=2**63)
    steps: Count = Field(5_000_000, le=10**13)
    checkpoint_every: Count = 1_000_000
    threads: Count = Field(1, le=256)
    opponent: Annotated[str, BeforeValidator(_agent_name)] = "self"
    start_from: Annotated[str | None, BeforeValidator(_agent_name)] = None
    first_stage: "Recipe | None" = None  # the recipe that `start_from` names, if it names one
    # The network.
    hidden: tuple[Annotated[Count, Field(le=4096)], ...] = Field((96, 64), min_length=1, max_length=8)
    features: Annotated[str, _choice("features", "basic", "full")] = "basic"
    throws_match_points: bool = Field(True, strict=True)
    temperature: Share = Field(1.0, ge=0.05)
    # What is measured on the way. None of it changes what is learned.
    readings: Annotated[Whole, Field(ge=0, le=10_000)] | None = None
    exploitability: Annotated[bool | None, Field(strict=True), BeforeValidator(_auto_as_none)] = None
    precision: Share = Field(0.005, ge=1e-5, le=0.5)
    # The learning.
    games: Count = Field(4096, le=2**20)
    rollout: Count = Field(16, le=4096)
    batch_size: Count = Field(2048, ge=2, le=2**20)
    learning_rate: Share = Field(3e-3, gt=0)
    final_learning_rate: Share = 3e-5
    entropy: Share = 0.06
    final_entropy: Share = 0.002
    exploration: Share = 0.0

    @staticmethod
    def from_config(config: Config) -> "Recipe":
        version = as_whole(config.values.get("version"))
        if isinstance(version, int) and version > FORMAT_VERSION:
            problem = f"this release reads configs up to version {FORMAT_VERSION}, not {version}."
            raise config.error(("version",), f"{problem} Upgrade Card Tennis.")
        for name in config.values:
            if name not in SETTINGS:
                raise config.error((name,), no_such_setting(name))
        values = {**config.values, "rules": _rules(config), "first_stage": None}
        try:
            recipe = _KINDS[Recipe.model_validate(values).learner].model_validate(values)
        except ValidationError as errors:
            error = errors.errors()[0]
            rule = re.sub(r"^\w+ should", "should", error["msg"]).replace("Tuple", "list").replace("tuple", "list")
            message = error.get("ctx", {}).get("error") or f"{error['loc'][0]} {rule}, not {error['input']!r}."
            raise config.error(error["loc"], str(message)) from None
        for name, conflict in recipe._conflicts():
            raise config.error((name,), conflict)
        if names_a_recipe(recipe.start_from) and config.values.get("first_stage"):
            return recipe.model_copy(update={"first_stage": _first_stage(config.section("first_stage"), recipe)})
        return recipe

    @property
    def unread(self) -> dict[str, str]:
        """The settings that have no effect on this run, and why."""
        why = {name: f"on the {self.learner} learner" for name in SETTINGS if name not in type(self).model_fields}
        if not self.first_stage:
            why["first_stage"] = "unless start_from names a recipe"
        if self.rules.independent_points:
            why = dict.fromkeys(("discount", "throws_match_points"), "without refill") | why
        return why

    @property
    def settings(self) -> dict[str, Any]:
        """What a run and its Bot record: each setting that is read."""
        settings = self.model_dump(mode="json", exclude=set(self.unread))
        if self.first_stage:
            settings["first_stage"] = self._first_stages_own
        return settings

    @property
    def flat(self) -> dict[str, Any]:
        """The rules, all of the learner's settings and those of any first stage, side by side."""
        settings = self.model_dump(mode="json", exclude={"first_stage"})
        first_stage = {f"first_stage.{name}": value for name, value in self._first_stages_own.items()}
        return {**settings.pop("rules"), **settings, **first_stage}

    def stretched(self, factor: float, keeping: Container[str] = ()) -> Self:
        """With each stage this many times as long, in whole rounds. The settings in `keeping` stay as they are."""
        own, a_round = self.flat, self.games * self.rollout
        lengths = {name: round(own[name] * factor) for name in IN_STEPS if name in own and name not in keeping}
        lengths["steps"] = max(round(lengths["steps"] / a_round), 1) * a_round
        first_stage = self.first_stage and self.first_stage.stretched(factor)
        return self.model_copy(update={**lengths, "first_stage": first_stage})

    def differences(self, other: "Recipe", ignoring: Container[str] = ()) -> list[str]:
        """Such as "seed=0, not 9", where this one has 0."""
        own, theirs, unread = self.flat, other.flat, self.unread.keys() & other.unread
        names = [name for name in own if name in theirs and name not in unread and name not in ignoring]
        return [f"{name}={own[name]}, not {theirs[name]}" for name in names if own[name] != theirs[name]]

    def to_yaml(self) -> str:
        return yaml_text.dump(self.settings)

    def warn_of_idle_settings(self, config: Config) -> None:
        """Tell the user of each setting that they changed to no effect."""
        idle = self.unread
        if self.rules.independent_points:  # it is read, but to win the most points is then to win the match
            idle.setdefault("reward", "on what is learned without refill")
        for name, why in idle.items():
            if (name,) in config.places and config.values[name] != SETTINGS[name].default:
                warnings.warn(str(config.error((name,), f"{name} has no effect {why}.")), stacklevel=2)
        if self.first_stage:
            self.first_stage.warn_of_idle_settings(config.section("first_stage"))

    @property
    def _first_stages_own(self) -> dict[str, Any]:
        settings, shared = self.first_stage.settings if self.first_stage else {}, _OF_BOTH_STAGES - self.unread.keys()
        return {name: value for name, value in settings.items() if name not in shared}

    @property
    def _has_a_tree(self) -> bool:
        return method_for(self.rules) is Method.TREE and self.opponent == "self"

    def _conflicts(self) -> Iterator[tuple[str, str]]:
        """Each setting that cannot go with the others, and why."""
        steps = self.games * self.rollout
        if steps > MAX_ROUND:
            yield "games", f"games times rollout is {steps:,}, and may be {MAX_ROUND:,} at most."
        if steps < 2 or steps % self.batch_size == 1:  # one step has no spread to normalise by
            yield "batch_size", f"games times rollout is {steps}, which leaves a batch of one step. Change one."
        if self.exploitability and not has_best_response(self.rules):
            yield "exploitability", "These rules have no true best response, so a run cannot record exploitability."
        if self.exploitability and self.readings == 0:
            yield "readings", "exploitability is on, so readings cannot be 0."


class PPORecipe(Recipe):
    device: Annotated[str, _choice("device", "cpu", "gpu", "cuda", "mps", "auto")] = "cpu"
    optimizer: Annotated[str, _choice("optimizer", "adam", "soap")] = "adam"
    epochs: Count = Field(1, le=100)
    clip: Share = Field(0.2, gt=0)
    gae_lambda: Share = 0.9
    discount: Share = 0.95
    reward: Annotated[str, _choice("reward", "point", "match")] = "point"
    # Only ppo/lessons.py reads these.
    lessons: Whole = Field(0, ge=0, le=100_000)
    lesson_weight: Share = 0.08
    ace_lessons: float = Field(0.0, strict=True, ge=0, le=100)

    @property
    def unread(self) -> dict[str, str]:
        idle = () if self.lessons else ("lessons", "lesson_weight", "ace_lessons")
        return super().unread | dict.fromkeys(idle, "without lessons")

    def _conflicts(self) -> Iterator[tuple[str, str]]:
        yield from super()._conflicts()
        if self.lessons and not self._has_a_tree:
            yield "lessons", f"lessons needs {_A_TREE}. Set it to 0."


class TreeRecipe(Recipe):
    polish: Whole = Field(0, ge=0)
    averaging: Share = 0.1
    focus: Share = Field(1.0, ge=0.25)
    weight_decay: Share = 0.0

    def _conflicts(self) -> Iterator[tuple[str, str]]:
        yield from super()._conflicts()
        if not self._has_a_tree:
            yield "learner", f"The tree learner needs {_A_TREE}. Set learner to ppo."


_KINDS: dict[str, type[Recipe]] = {"ppo": PPORecipe, "tree": TreeRecipe}
SETTINGS = PPORecipe.model_fields | TreeRecipe.model_fields


def names_a_recipe(name: object) -> bool:
    """As opposed to a Bot, where `start_from` takes either."""
    return isinstance(name, str | os.PathLike) and str(name).lower().endswith((".yaml", ".yml"))


def no_such_setting(name: str) -> str:
    way_out = {"sweep": "Run it with card-tennis sweep.", "minutes": "Give it to train, as in --minutes 5."}
    way_out |= dict.fromkeys(OPTIONS, "It goes under rules:, indented.")
    return f"There is no setting {name!r}. {way_out.get(name) or suggestion(name, SETTINGS)}"


def _first_stage(config: Config, second: Recipe) -> Recipe:
    if names_a_recipe(config.values.get("start_from")):
        raise config.error(("start_from",), "A run has two stages at most. Name a Bot here, or nothing.")
    shared = {name: value for name, value in second.settings.items() if name in _OF_BOTH_STAGES}
    first = Recipe.from_config(config.updated(shared))
    rules = first.rules
    if (first.features, second.features) == ("full", "basic") and rules.classic and rules.independent_points:
        raise config.error(("features",), "The first stage has features: full, so the second needs that too.")
    return first


def _rules(config: Config) -> Rules:
    options = config.section("rules").values
    try:
        return Rules().replace(**{name: as_whole(value) for name, value in options.items()})
    except CardTennisError as error:
        # Each such message names the option at fault before any other.
        named = [word for word in re.findall(r"[^\s'.]+", str(error)) if word in options]
        raise config.error(("rules", *named[:1]), str(error)) from None
