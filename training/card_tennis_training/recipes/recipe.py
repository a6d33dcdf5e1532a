"""A recipe: all that decides what a run learns. docs/train/recipes.md explains each setting."""

import os
from collections.abc import Container
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from card_tennis_agents.methods import Method, has_best_response, method_for
from card_tennis_agents.registry import NAMES
from card_tennis_env import Agent, CardTennisError, Rules
from card_tennis_env.agent import name_of
from card_tennis_env.game import OPTIONS, one_of, suggestion

from .config import Config, Key, as_whole, current_name, dump_yaml

FORMAT_VERSION = 1
_MAX_ROUND = 2**23  # steps held in memory at once
# The tree learner gives a thread no fewer. In a smaller sample few holdings meet, and Python's calls take most time.
POSITIONS_FOR_A_THREAD = 2048
OWN_OPPONENTS = ("self", "pool")
IN_STEPS = ("steps", "fine_tune_steps")  # the settings that grow and shrink with the time that a run is given
# The settings that may change on resuming. Only those that the second adds can change what is learned.
HARMLESS = ("version", "checkpoint_every", "evaluations", "exploitability", "precision")
MAY_CHANGE = (*HARMLESS, "steps", "threads", "device")
RETIRED = ("lessons", "lesson_weight", "ace_lessons")  # stored recipes may name these, and open without them
_OF_BOTH_STAGES = ("rules", "hidden", "seed", "threads", "device")  # a first stage takes these from the second
_ONLY_PPO = ("optimizer", "epochs", "clip", "reward")
_ONLY_THE_TREE_LEARNER = ("fine_tune_steps", "averaging", "focus", "weight_decay")
_UNREAD_BY = {
    "ppo": (*_ONLY_THE_TREE_LEARNER, "critic_hidden"),
    "tree": (*_ONLY_PPO, "device", "gae_lambda", "discount", "critic_hidden"),
    "actor_critic": (*_ONLY_PPO, *_ONLY_THE_TREE_LEARNER),
}


def _choice(name: str, *choices: str) -> BeforeValidator:
    return BeforeValidator(lambda word: one_of(name, word, choices))


def _agent_name(name: Any) -> Any:
    """Return the name as text, in lower case if it is one of ours and not a path."""
    if hasattr(name, "act"):
        raise CardTennisError("A recipe is saved as text, so name the agent: a Bot's file, or module:factory.")
    name = os.fspath(name) if isinstance(name, os.PathLike) else name
    return name.lower() if isinstance(name, str) and name.lower() in (*OWN_OPPONENTS, *NAMES) else name


def _auto_as_none(switch: Any) -> Any:
    return None if isinstance(switch, str) and switch.lower() == "auto" else switch


def _rules(section: Any) -> Rules:
    if isinstance(section, Rules):
        return section
    options = _section("rules", section)
    return Rules().replace(**{name: as_whole(value) for name, value in options.items()})


def _section(name: str, settings: Any) -> dict[str, Any]:
    if settings and not isinstance(settings, dict):
        raise CardTennisError(f"{name} is a section. Write its settings under it, one a line and indented.")
    return settings or {}


Whole = Annotated[int, Field(strict=True), BeforeValidator(as_whole)]
Count = Annotated[Whole, Field(ge=1)]
Widths = Annotated[tuple[Annotated[Count, Field(le=4096)], ...], Field(min_length=1, max_length=8)]
Share = Annotated[float, Field(strict=True, ge=0, le=1)]


class Recipe(BaseModel):
    """The checked settings of a run. `unread` has those that its learner or its rules have no use for."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    version: Count = FORMAT_VERSION
    rules: Annotated[Rules, PlainValidator(_rules), PlainSerializer(lambda rules: rules.options)] = Rules()
    learner: Annotated[str, _choice("learner", *_UNREAD_BY)] = "ppo"
    seed: Whole = Field(0, ge=0, lt=2**63)
    steps: Count = Field(5_000_000, le=10**13)
    checkpoint_every: Count = 1_000_000
    threads: Count = Field(1, le=256)
    opponent: Annotated[str, BeforeValidator(_agent_name)] = "self"
    start_from: Annotated[str | None, BeforeValidator(_agent_name)] = None
    # The network.
    hidden: Widths = (96, 64)
    features: Annotated[str, _choice("features", "basic", "full")] = "basic"
    throws_match_points: bool = Field(True, strict=True)
    temperature: Share = Field(1.0, ge=0.05)
    # What is measured on the way. None of it changes what is learned.
    evaluations: Annotated[Whole, Field(ge=0, le=10_000)] | None = None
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
    # PPO's own, of which the actor-critic reads `device`, `gae_lambda` and `discount`.
    device: Annotated[str, _choice("device", "cpu", "gpu", "cuda", "mps", "auto")] = "cpu"
    optimizer: Annotated[str, _choice("optimizer", "adam", "soap")] = "adam"
    epochs: Count = Field(1, le=100)
    clip: Share = Field(0.2, gt=0)
    gae_lambda: Share = 0.9
    discount: Share = 0.95
    reward: Annotated[str, _choice("reward", "point", "match")] = "point"
    # The tree learner's own.
    fine_tune_steps: Whole = Field(0, ge=0)
    averaging: Share = 0.1
    focus: Share = Field(1.0, ge=0.25)
    weight_decay: Share = 0.0
    # The actor-critic's own.
    critic_hidden: Widths = (256, 128)
    # The recipe that `start_from` names, if it names one. It comes last, as it takes some of the settings above.
    first_stage: "Recipe | None" = None

    @classmethod
    def from_config(cls, config: Config) -> Self:
        """Check a config. The first fault is raised with the line that it is on."""
        try:
            return cls.model_validate(config.values)
        except ValidationError as faults:
            raise config.error(*_first_fault(faults)) from None

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return {current_name(name): value for name, value in settings.items() if name not in RETIRED}

    @field_validator("version")
    @classmethod
    def _check_version(cls, version: int) -> int:
        if version > FORMAT_VERSION:
            problem = f"this release reads recipes up to version {FORMAT_VERSION}, not {version}."
            raise CardTennisError(f"{problem} Upgrade Card Tennis.")
        return version

    @field_validator("first_stage", mode="before")
    @classmethod
    def _share_with_first_stage(cls, section: Any, second: ValidationInfo) -> dict[str, Any] | None:
        own = _section("first_stage", section)
        if not (own and names_a_recipe(second.data.get("start_from"))):
            return None
        if names_a_recipe(own.get("start_from")):
            raise CardTennisError("A run has two stages at most. Name a Bot here, or nothing.", option="start_from")
        unread = _UNREAD_BY.get(second.data.get("learner", ""), ())
        return own | {name: second.data[name] for name in _OF_BOTH_STAGES if name in second.data and name not in unread}

    @field_validator("first_stage")
    @classmethod
    def _check_features(cls, first: Self | None, second: ValidationInfo) -> Self | None:
        drops_features = first and (first.features, second.data.get("features")) == ("full", "basic")
        if first and drops_features and first.rules.classic and first.rules.independent_points:
            problem = "The first stage has features: full, so the second needs that too."
            raise CardTennisError(problem, option="features")
        return first

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        steps = self.round_steps
        if steps > _MAX_ROUND:
            problem = f"games times rollout is {steps:,}, and may be {_MAX_ROUND:,} at most."
            raise CardTennisError(problem, option="games")
        if steps < 2 or steps % self.batch_size == 1:  # one step has no spread to normalise by
            problem = f"games times rollout is {steps}, which leaves a batch of one step. Change one."
            raise CardTennisError(problem, option="batch_size")
        if self.exploitability and not has_best_response(self.rules):
            problem = "These rules have no true best response, so a run cannot record exploitability."
            raise CardTennisError(problem, option="exploitability")
        if self.exploitability and self.evaluations == 0:
            raise CardTennisError("exploitability is on, so evaluations cannot be 0.", option="evaluations")
        if self.learner == "tree" and (method_for(self.rules) is not Method.TREE or self.opponent != "self"):
            needs = "self-play in classic mode, hidden hands of 3 cards at most, and a fresh deal for each point"
            raise CardTennisError(f"The tree learner needs {needs}. Set learner to ppo.", option="learner")
        if self.learner == "actor_critic" and not (self.rules.refill and self.opponent == "self"):
            raise CardTennisError("The actor-critic needs self-play with refill. Set learner to ppo.", option="learner")
        return self

    @property
    def round_steps(self) -> int:
        """The steps in one round."""
        return self.games * self.rollout

    @property
    def unread(self) -> dict[str, str]:
        """The settings that have no effect on this run, and why."""
        why = {}
        if not self.first_stage:
            why["first_stage"] = "unless start_from names a recipe"
        if self.rules.independent_points:
            why["discount"] = why["throws_match_points"] = "without refill"
        return why | dict.fromkeys(_UNREAD_BY[self.learner], f"on the {self.learner} learner")

    @property
    def settings(self) -> dict[str, Any]:
        """What a run and its Bot record: each setting that is read."""
        settings = self.model_dump(mode="json", exclude={*self.unread, "first_stage"})
        if self.first_stage:
            shared = settings.keys() & _OF_BOTH_STAGES
            of_first_stage = self.first_stage.settings
            settings["first_stage"] = {name: value for name, value in of_first_stage.items() if name not in shared}
        return settings

    @property
    def flat(self) -> dict[str, Any]:
        """The same without sections: the rule options by name, and such as `first_stage.steps`."""
        settings = self.settings
        options, first_stage = settings.pop("rules"), settings.pop("first_stage", {})
        return options | settings | {f"first_stage.{name}": value for name, value in first_stage.items()}

    def differences(self, other: Self, ignoring: Container[str] = ()) -> list[str]:
        """Return each setting in which they differ, as "seed=0, not 9" where this one has 0."""
        own, theirs = self.flat, other.flat
        names = [name for name in own if name in theirs and name not in ignoring]
        return [f"{name}={own[name]}, not {theirs[name]}" for name in names if own[name] != theirs[name]]

    def to_yaml(self) -> str:
        return dump_yaml(self.settings)


SETTINGS = Recipe.model_fields


def names_a_recipe(name: object) -> bool:
    """Whether a `start_from` names a recipe, and not a Bot."""
    return isinstance(name, str | os.PathLike) and str(name).lower().endswith((".yaml", ".yml"))


def label_of(agent: Agent) -> str:
    """Return what a recipe records of an opponent that was given as an object, and that it therefore cannot load."""
    return f"<{name_of(agent)}>"


def is_a_label(opponent: str) -> bool:
    return opponent.startswith("<") and opponent.endswith(">")


def no_such_setting(name: str) -> str:
    way_out = {"sweep": "Run it with card-tennis sweep.", "minutes": "Give it to train, as in --minutes 5."}
    way_out |= dict.fromkeys(OPTIONS, "It goes under rules:, indented.")
    return f"There is no setting {name!r}. {way_out.get(name) or suggestion(name, SETTINGS)}"


def _first_fault(faults: ValidationError) -> tuple[Key, str]:
    """Return the setting that pydantic first objects to, and the objection in a recipe's words."""
    fault = faults.errors()[0]
    key = fault["loc"]
    if isinstance(error := fault.get("ctx", {}).get("error"), CardTennisError):
        return (*key, error.option or ""), str(error)
    name = next(part for part in reversed(key) if isinstance(part, str))  # it may end in an index of a list
    if fault["type"] == "extra_forbidden":
        return key, no_such_setting(name)
    _, rule = fault["msg"].split(" ", 1)  # such as "Input should be less than 5"
    return key, f"{name} {rule.replace('tuple', 'list')}, not {fault['input']!r}."
