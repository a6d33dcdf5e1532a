"""A recipe: all that decides what a run learns. docs/training.md explains each setting."""

import re
from typing import Annotated, Any, Self

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, PlainValidator, ValidationError

from card_tennis_agents.methods import Method, method_for
from card_tennis_agents.roster.names import NAMES
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game.errors import one_of, suggestion
from card_tennis_env.game.rules import OPTIONS

from .config import Config, find_config

FORMAT_VERSION = 1
MAX_ROUND = 2**23  # steps held in memory at once


def _choice(name: str, *choices: str) -> BeforeValidator:
    return BeforeValidator(lambda word: one_of(name, word, choices))


def _agent_name(name: Any) -> Any:
    """A word has no case, but a path does."""
    if not isinstance(name, str):
        return name
    return name.lower() if name.lower() in ("self", "pool", *NAMES) else name


Whole = Annotated[int, Field(strict=True)]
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
    start_from: Annotated[str | None, BeforeValidator(_agent_name)] = None
    hidden: tuple[Annotated[Count, Field(le=4096)], ...] = Field((96, 64), min_length=1, max_length=8)
    learning_rate: Share = Field(3e-3, gt=0)
    final_learning_rate: Share = 3e-5
    batch_size: Count = Field(2048, ge=2, le=2**20)
    threads: Count = Field(1, le=256)
    device: Annotated[str, _choice("device", "cpu", "cuda", "mps", "auto")] = "cpu"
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

    @classmethod
    def from_config(cls, config: Config) -> Self:
        version = config.values.get("version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            problem = f"this release reads configs up to version {FORMAT_VERSION}, not {version}."
            raise config.error(("version",), f"{problem} Upgrade Card Tennis.")
        for name in config.values:
            if name not in cls.model_fields:
                way_out = "It goes under rules:, indented." if name in OPTIONS else suggestion(name, cls.model_fields)
                way_out = "Run it with card-tennis sweep." if name == "sweep" else way_out
                raise config.error((name,), f"There is no setting {name!r}. {way_out}")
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
        if not (self.start_from and self.start_from.endswith(".yaml")):
            return None
        shared = {name: self.settings[name] for name in ("rules", "hidden", "seed", "threads", "device")}
        config = Config.read(find_config(self.start_from))
        if str(config.values.get("start_from")).endswith(".yaml"):
            raise config.error(("start_from",), "A run has two stages at most. Name a Bot here, or nothing.")
        return self.from_config(config.updated(shared))

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.settings, sort_keys=False, allow_unicode=True)

    def _conflict(self) -> tuple[str, str] | None:
        steps = self.games * self.rollout
        if steps > MAX_ROUND:
            return "games", f"games times rollout is {steps:,}, and may be {MAX_ROUND:,} at most."
        if steps < 2 or steps % self.batch_size == 1:  # one step has no spread to normalise by
            return ("batch_size", f"games times rollout is {steps}, which leaves a batch of one step. Change one.")
        if self.lessons and not (method_for(self.rules) is Method.TREE and self.opponent == "self"):
            needs = "self-play in classic mode, hands of 3 cards at most, and neither refill nor open_hands"
            return "lessons", f"lessons needs {needs}. Set it to 0."
        return None


def _rules(config: Config) -> Rules:
    options = config.values.get("rules") or {}
    if not isinstance(options, dict):
        raise config.error(("rules",), "rules holds options, one a line and indented, such as surface: grass.")
    try:
        return Rules().replace(**options)
    except CardTennisError as error:
        # Each such message names the option at fault before any other.
        named = [word for word in re.findall(r"[^\s'.]+", str(error)) if word in options]
        raise config.error(("rules", *named[:1]), str(error)) from None
