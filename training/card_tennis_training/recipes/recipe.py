"""A recipe: all that decides what a run learns. docs/training.md explains each setting."""

import os
import re
from collections.abc import Container
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, PlainValidator, ValidationError

from card_tennis_agents.methods import Method, has_best_response, method_for
from card_tennis_agents.roster.names import NAMES
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game.errors import one_of, suggestion
from card_tennis_env.game.rules import OPTIONS

from . import yaml_text
from .config import Config, as_whole, find_config, names_a_recipe

FORMAT_VERSION = 1
MAX_ROUND = 2**23  # steps held in memory at once
OWN_OPPONENTS = ("self", "pool")
_NOT_FOR = {
    "ppo": ("polish", "averaging", "focus", "weight_decay"),
    "tree": ("lessons", "reward"),
}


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
    """Make one with `from_config`, which checks it."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    version: Count = FORMAT_VERSION
    rules: Annotated[Rules, PlainValidator(lambda rules: rules), PlainSerializer(lambda rules: rules.options)] = Rules()
    seed: Whole = Field(0, ge=0, lt=2**63)
    steps: Count = Field(5_000_000, le=10**13)
    checkpoint_every: Count = 1_000_000
    learner: Annotated[str, _choice("learner", "ppo", "tree")] = "ppo"
    polish: Whole = Field(0, ge=0)
    averaging: Share = 0.1
    focus: Share = Field(1.0, ge=0.25)
    weight_decay: Share = 0.0
    start_from: Annotated[str | None, BeforeValidator(_agent_name)] = None
    hidden: tuple[Annotated[Count, Field(le=4096)], ...] = Field((96, 64), min_length=1, max_length=8)
    features: Annotated[str, _choice("features", "basic", "full")] = "basic"
    reward: Annotated[str, _choice("reward", "point", "match")] = "point"
    throws_match_points: bool = Field(True, strict=True)
    temperature: Share = Field(1.0, ge=0.05)
    learning_rate: Share = Field(3e-3, gt=0)
    final_learning_rate: Share = 3e-5
    batch_size: Count = Field(2048, ge=2, le=2**20)
    threads: Count = Field(1, le=256)
    device: Annotated[str, _choice("device", "cpu", "gpu", "cuda", "mps", "auto")] = "cpu"
    opponent: Annotated[str, BeforeValidator(_agent_name)] = "self"
    games: Count = Field(4096, le=2**20)
    rollout: Count = Field(16, le=4096)
    epochs: Count = Field(1, le=100)
    entropy: Share = 0.06
    final_entropy: Share = 0.002
    exploration: Share = 0.0
    lessons: Whole = Field(0, ge=0, le=100_000)
    lesson_weight: Share = 0.08
    ace_lessons: float = Field(0.0, strict=True, ge=0, le=100)
    discount: Share = 0.95
    gae_lambda: Share = 0.9
    clip: Share = Field(0.2, gt=0)
    optimizer: Annotated[str, _choice("optimizer", "adam", "soap")] = "adam"
    # What is measured on the way. None of it changes what is learned.
    readings: Annotated[Whole, Field(ge=0, le=10_000)] | None = None
    exploitability: Annotated[bool | None, Field(strict=True), BeforeValidator(_auto_as_none)] = None
    precision: Share = Field(0.005, ge=1e-5, le=0.5)

    @classmethod
    def from_config(cls, config: Config) -> Self:
        version = as_whole(config.values.get("version"))
        if isinstance(version, int) and version > FORMAT_VERSION:
            problem = f"this release reads configs up to version {FORMAT_VERSION}, not {version}."
            raise config.error(("version",), f"{problem} Upgrade Card Tennis.")
        for name in config.values:
            if name not in cls.model_fields:
                raise config.error((name,), f"There is no setting {name!r}. {_way_out(name)}")
        try:
            recipe = cls.model_validate({**config.values, "rules": _rules(config)})
        except ValidationError as errors:
            error = errors.errors()[0]
            rule = re.sub(r"^\w+ should", "should", error["msg"]).replace("Tuple", "list").replace("tuple", "list")
            message = error.get("ctx", {}).get("error") or f"{error['loc'][0]} {rule}, not {error['input']!r}."
            raise config.error(error["loc"], str(message)) from None
        if conflict := recipe._conflict():
            raise config.error((conflict[0],), conflict[1])
        return recipe

    @property
    def settings(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    @property
    def flat(self) -> dict[str, Any]:
        """Settings and rules side by side."""
        settings = self.settings
        return {**settings.pop("rules"), **settings}

    @property
    def earlier_stage(self) -> Self | None:
        """The recipe that `start_from` names, if it is one, for this run's rules, network and seed."""
        if not (self.start_from and names_a_recipe(self.start_from)):
            return None
        shared = {name: self.settings[name] for name in ("rules", "hidden", "seed", "threads", "device")}
        config = Config.read(find_config(self.start_from))
        if names_a_recipe(config.values.get("start_from")):
            raise config.error(("start_from",), "A run has two stages at most. Name a Bot here, or nothing.")
        return self.from_config(config.updated(shared))

    def differences(self, other: Self, ignoring: Container[str] = ()) -> list[str]:
        """Such as "seed=0, not 9", where this one has 0."""
        own, theirs = self.flat, other.flat
        changed = [name for name in own if own[name] != theirs[name] and name not in ignoring]
        return [f"{name}={own[name]}, not {theirs[name]}" for name in changed]

    def to_yaml(self) -> str:
        return yaml_text.dump(self.settings)

    def _conflict(self) -> tuple[str, str] | None:
        steps = self.games * self.rollout
        if steps > MAX_ROUND:
            return "games", f"games times rollout is {steps:,}, and may be {MAX_ROUND:,} at most."
        if steps < 2 or steps % self.batch_size == 1:  # one step has no spread to normalise by
            return ("batch_size", f"games times rollout is {steps}, which leaves a batch of one step. Change one.")
        if not (method_for(self.rules) is Method.TREE and self.opponent == "self"):
            needs = "self-play in classic mode, hidden hands of 3 cards at most, and a fresh deal for each point"
            if self.learner == "tree":
                return "learner", f"The tree learner needs {needs}. Set learner to ppo."
            if self.lessons:
                return "lessons", f"lessons needs {needs}. Set it to 0."
        for name in _NOT_FOR[self.learner]:
            if getattr(self, name) != (usual := Recipe.model_fields[name].default):
                return name, f"The {self.learner} learner has no use for {name}. Leave it out, or at {usual}."
        if self.exploitability and not has_best_response(self.rules):
            return "exploitability", "These rules have no true best response, so a run cannot record exploitability."
        if self.exploitability and self.readings == 0:
            return "readings", "exploitability is on, so readings cannot be 0."
        return None


def _way_out(unknown: str) -> str:
    if unknown == "sweep":
        return "Run it with card-tennis sweep."
    return "It goes under rules:, indented." if unknown in OPTIONS else suggestion(unknown, Recipe.model_fields)


def _rules(config: Config) -> Rules:
    options = config.values.get("rules") or {}
    if not isinstance(options, dict):
        raise config.error(("rules",), "rules holds options, one a line and indented, such as surface: grass.")
    try:
        return Rules().replace(**{name: as_whole(value) for name, value in options.items()})
    except CardTennisError as error:
        # Each such message names the option at fault before any other.
        named = [word for word in re.findall(r"[^\s'.]+", str(error)) if word in options]
        raise config.error(("rules", *named[:1]), str(error)) from None
