"""Bots: agents that play from one ONNX file. docs/formats/bot.md describes the format."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.agent import Floats, Masks, States
from card_tennis_env.game import action_count

from .onnx_session import MOST_MEMORY, MOST_SECONDS, OUT_OF_MEMORY, OnnxSession, time_limit
from .policy import BasePolicy, Policy, RecurrentPolicy

PLAIN_VERSION, RECURRENT_VERSION = 1, 2  # a Bot without a state keeps the first, so that every release can play it
METADATA_KEY = "card_tennis"
SB3_ADVICE = (
    "A Stable-Baselines3 zip holds pickles, which can run any code. If you trust it, load it yourself and call "
    "card_tennis_training.export_bot(model, rules, 'bot.onnx')."
)
_INPUTS = ("observation", "action_mask", "state")
_ROWS_AT_ONCE = 1024  # few enough for a network's layers to stay in the cache
_MOST_BYTES = 256 * 2**20
_MOST_FIXED_ROWS = 2**16  # in a batch whose size the file fixes
_MOST_STATE = 2**14  # numbers


def facts_of_our_network(rules: Rules) -> dict[str, bool]:
    """What the Bot of any recipe declares: its network has these symmetries built in, whatever its weights."""
    return {"ignores_score": rules.independent_points, "left_right_symmetric": rules.classic}


class BotFile(OnnxSession):
    """A file that is known to run, with the inputs and outputs that its rules need. `name` is for messages."""

    def __init__(self, model: bytes, name: str) -> None:
        if model.startswith(b"PK"):  # a zip, as a checkpoint is too
            way_out = f"For a checkpoint, run: card-tennis export {name}" if name.endswith(".npz") else SB3_ADVICE
            raise CardTennisError(f"{name} is not a Bot. {way_out}")
        super().__init__(model, name)
        self.metadata, self.rules = self._read_metadata()
        self.recurrent = self.metadata["version"] == RECURRENT_VERSION
        self.outputs = [node.name for node in self._session.get_outputs()]
        shapes = {node.name: node.shape for node in self._session.get_inputs()}
        self.state_size = self._state_size(shapes.get("state", [])) if self.recurrent else 0
        self.fixed_rows = max((shape[0] for shape in shapes.values() if shape and isinstance(shape[0], int)), default=0)
        self._try_out(shapes)

    def declares(self, fact: str) -> bool:
        """Whether its metadata says this of its play. Ours from before those keys have a `recipe` with `hidden`."""
        recipe = self.metadata.get("recipe")  # a user's own Bot may have any other
        is_ours = isinstance(recipe, dict) and "hidden" in recipe
        implied = facts_of_our_network(self.rules) if is_ours else {}
        return self.metadata.get(fact, implied.get(fact)) is True

    def run(self, outputs: list[str], *inputs: NDArray[Any], options: Any = None) -> list[NDArray[np.float32]]:
        """These outputs, for one row or more of observations, masks and any states."""
        rows, at_once = len(inputs[0]), self.fixed_rows or _ROWS_AT_ONCE
        if rows > at_once:
            parts = [slice(first, first + at_once) for first in range(0, rows, at_once)]
            results = [self.run(outputs, *(array[part] for array in inputs)) for part in parts]
            return [np.concatenate(output) for output in zip(*results, strict=True)]
        if rows < self.fixed_rows:
            padded = np.minimum(np.arange(at_once), rows - 1)
            return [output[:rows] for output in self.run(outputs, *(one[padded] for one in inputs), options=options)]
        try:
            return self._session.run(outputs, dict(zip(_INPUTS, inputs, strict=False)), options)
        except Exception as error:  # onnxruntime's errors share no narrower base class
            if OUT_OF_MEMORY.search(str(error)):
                fault = f"needs more than {MOST_MEMORY >> 20} MB to run, which no Bot may. Export a smaller one."
            elif options and options.terminate:
                fault = f"takes more than {MOST_SECONDS} seconds for one position. Export a smaller one."
            elif rows > 1:
                fault = f"fails on {rows} positions at once. Export it with a free batch size. The cause: {error}"
            else:
                fault = f"does not run on this input: {error}"
            raise CardTennisError(f"{self.name} {fault}") from None

    def _try_out(self, shapes: dict[str, list[Any]]) -> None:
        """Raise now, and not in the middle of a match, if the Bot cannot run."""
        blank = [np.zeros((1, layout(self.rules, self.recurrent).size), np.float32)]
        blank.append(np.ones((1, action_count(self.rules)), np.int8))
        outputs = ["probabilities"]
        if self.recurrent:
            blank.append(np.zeros((1, self.state_size), np.float32))
            outputs.append("next_state")
        wanted = {name: [rows.shape[1]] for name, rows in zip(_INPUTS, blank, strict=False)}
        if {name: shape[1:] for name, shape in shapes.items()} != wanted or not {*outputs} <= {*self.outputs}:
            raise CardTennisError(f"{self.name} lacks the inputs or outputs that its rules need. Export it again.")
        if self.fixed_rows > _MOST_FIXED_ROWS:
            raise CardTennisError(
                f"{self.name} takes only batches of {self.fixed_rows:,}. Export it with a free batch size."
            )
        with time_limit() as options:
            self.run(outputs, *blank, options=options)

    def _state_size(self, shape: list[Any]) -> int:
        size = shape[-1] if shape else None
        if not isinstance(size, int) or not 0 < size <= _MOST_STATE:
            raise CardTennisError(
                f"{self.name} has Bot format {RECURRENT_VERSION}, so it needs an input called state, with a fixed size "
                f"from 1 to {_MOST_STATE:,}. Export it so."
            )
        return size

    def _read_metadata(self) -> tuple[dict[str, Any], Rules]:
        try:
            metadata = json.loads(self._session.get_modelmeta().custom_metadata_map[METADATA_KEY])
            if metadata["version"] <= RECURRENT_VERSION:
                return metadata, Rules().replace(**metadata["rules"])
        except (KeyError, RecursionError, TypeError, ValueError):
            raise CardTennisError(
                "{} is an ONNX model, but not a Card Tennis Bot. Make one with card-tennis train.", self.name
            ) from None
        raise CardTennisError(
            f"{self.name} has Bot format {metadata['version']}, and this release reads up to "
            f"{RECURRENT_VERSION}. Upgrade Card Tennis."
        )


class AnyBot(BasePolicy):
    """The bytes of a Bot file, ready to play. `name` is for messages."""

    thread_safe = True

    def __init__(self, model: bytes | BotFile, name: str, seed: int | None = None) -> None:
        self._file = model if isinstance(model, BotFile) else BotFile(model, name)
        self.model, self.name, self.metadata = self._file.model, name, self._file.metadata
        super().__init__(self._file.rules, seed)

    @staticmethod
    def read(path: Path, seed: int | None = None) -> "Bot | Any":
        """The Bot in this file, which is a `RecurrentBot` if it has a state."""
        if path.stat().st_size > _MOST_BYTES:
            raise CardTennisError(f"{path} is too large for a Bot, which has {_MOST_BYTES >> 20} MB at most.")
        return bot_of(path.read_bytes(), str(path), seed)

    @property
    def has_values(self) -> bool:
        return "value" in self._file.outputs

    def _run(self, outputs: list[str], observations: Floats, masks: Masks, *states: States) -> list[Floats]:
        observations, masks = np.asarray(observations, np.float32), np.asarray(masks, np.int8)
        self._check_batch(observations, masks)
        wanted = len(masks), self._file.state_size
        if states and (given := np.shape(states[0])) != wanted:
            raise CardTennisError(f"{self.name} takes states of shape {wanted} for these positions, not {given}.")
        if not len(masks):
            widths = {"probabilities": masks.shape[1:], "value": (), "next_state": (self._file.state_size,)}
            return [np.zeros((0, *widths[name]), np.float32) for name in outputs]
        return self._file.run(outputs, observations, masks, *(np.asarray(rows, np.float32) for rows in states))


class Bot(AnyBot, Policy):
    """A Bot with no memory."""

    skips_forced_misses = True

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        return self._run(["probabilities"], observations, masks)[0]

    def values(self, observations: Floats, masks: Masks) -> Floats:
        """The mover's expected reward."""
        return self._run(["value"], observations, masks)[0]

    @property
    def ignores_score(self) -> bool:
        return self._file.declares("ignores_score")

    @property
    def left_right_symmetric(self) -> bool:
        return self._file.declares("left_right_symmetric")


class RecurrentBot(AnyBot, RecurrentPolicy):
    """A Bot whose state goes in and out of its file. It starts each match at zero."""

    def initial_states(self, count: int, generator: np.random.Generator) -> States:
        return np.zeros((count, self._file.state_size), np.float32)

    def probabilities_and_states(self, observations: Floats, masks: Masks, states: States) -> tuple[Floats, States]:
        probabilities, states = self._run(["probabilities", "next_state"], observations, masks, states)
        return probabilities, states

    def values(self, observations: Floats, masks: Masks, states: States) -> Floats:
        """The mover's expected reward."""
        return self._run(["value"], observations, masks, states)[0]


def bot_of(model: bytes, name: str, seed: int | None = None) -> Bot | RecurrentBot:
    """Whichever kind of Bot these bytes hold."""
    file = BotFile(model, name)
    return (RecurrentBot if file.recurrent else Bot)(file, name, seed)
