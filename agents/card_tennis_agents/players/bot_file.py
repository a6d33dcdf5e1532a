"""The ONNX file of a Bot: its format, which docs/bots.md describes, and running it."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.game.actions import action_count

from .onnx_file import MOST_MEMORY, MOST_SECONDS, OUT_OF_MEMORY, OnnxSession, time_limit

PLAIN_VERSION, RECURRENT_VERSION = 1, 2  # a Bot without a state keeps the first, so that every release can play it
METADATA_KEY = "card_tennis"
SB3_ADVICE = (
    "A Stable-Baselines3 zip holds pickles, which can run any code. If you trust it, load it yourself and call "
    "card_tennis_training.export_bot(model, rules, 'bot.onnx')."
)
_INPUTS = ("observation", "action_mask", "state")
_ROWS_AT_ONCE = 1024  # few enough for a network's layers to stay in the cache
_MOST_FIXED_ROWS, _MOST_STATE = 2**16, 2**14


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
        """Whether its metadata says this of its play. A Bot from before those keys is told by its `recipe`."""
        implied = facts_of_our_network(self.rules) if "recipe" in self.metadata else {}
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
