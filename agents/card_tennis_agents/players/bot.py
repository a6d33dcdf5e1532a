"""A Bot: a policy in one ONNX file. docs/bots.md describes the format."""

import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.game.actions import action_count

from .policy import Policy

# onnxruntime reports to its maker, and keeps a device id, unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

FORMAT_VERSION = 1
METADATA_KEY = "card_tennis"
MAX_BYTES = 256 * 2**20
SB3_ADVICE = (
    "A Stable-Baselines3 zip holds pickles, which can run any code. If you trust it, load it yourself and call "
    "card_tennis_training.export_bot(model, rules, 'bot.onnx')."
)
_ROWS_AT_ONCE = 1024  # few enough for a network's layers to stay in the cache
# How protobuf spells the key by which a tensor names another file: its length, 8, however padded, then the word.
_EXTERNAL_DATA = re.compile(rb"[\x08\x00]location")


class Bot(Policy):
    """The bytes of a Bot file, ready to play. `name` is for messages."""

    thread_safe = True

    def __init__(self, model: bytes, name: str, seed: int | None = None) -> None:
        self.model, self.name = model, name
        self._session = _open(model, name)
        self.metadata, rules = self._read_metadata()
        super().__init__(rules, seed)
        wanted = {"observation": [layout(rules).size], "action_mask": [action_count(rules)]}
        inputs = {node.name: node.shape[1:] for node in self._session.get_inputs()}
        if inputs != wanted or "probabilities" not in [node.name for node in self._session.get_outputs()]:
            raise CardTennisError(f"{name} lacks the inputs or outputs that its rules need. Export it again.")

    @classmethod
    def read(cls, path: Path, seed: int | None = None) -> "Bot":
        if path.stat().st_size > MAX_BYTES:
            raise CardTennisError(f"{path} is too large for a Bot, which has {MAX_BYTES >> 20} MB at most.")
        return cls(path.read_bytes(), str(path), seed)

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        return self._run("probabilities", observations, masks)

    @property
    def has_values(self) -> bool:
        return "value" in [node.name for node in self._session.get_outputs()]

    def values(self, observations: Floats, masks: Masks) -> Floats:
        """The mover's expected reward."""
        return self._run("value", observations, masks)

    def __reduce__(self) -> tuple[Any, ...]:
        """A session cannot be copied, but its bytes can. Gymnasium copies opponents, as do worker processes."""
        return Bot, (self.model, self.name), {"_generator": self._generator}

    def _run(self, output: str, observations: Floats, masks: Masks) -> Floats:
        observations, masks = np.asarray(observations, np.float32), np.asarray(masks, np.int8)
        self._check_batch(observations, masks)
        if len(masks) > _ROWS_AT_ONCE:
            parts = [slice(first, first + _ROWS_AT_ONCE) for first in range(0, len(masks), _ROWS_AT_ONCE)]
            return np.concatenate([self._run(output, observations[rows], masks[rows]) for rows in parts])
        if not len(masks):
            return np.zeros(masks.shape if output == "probabilities" else 0, np.float32)
        try:
            result: Floats = self._session.run([output], {"observation": observations, "action_mask": masks})[0]
        except Exception as error:  # onnxruntime's errors share no narrower base class
            raise CardTennisError(f"{self.name} does not run on this input: {error}") from None
        return result

    def _read_metadata(self) -> tuple[dict[str, Any], Rules]:
        try:
            metadata = json.loads(self._session.get_modelmeta().custom_metadata_map[METADATA_KEY])
            if metadata["version"] <= FORMAT_VERSION:
                return metadata, Rules().replace(**metadata["rules"])
        except (KeyError, RecursionError, TypeError, ValueError):
            raise CardTennisError(
                f"{self.name} is an ONNX model, but not a Card Tennis Bot. Make one with card-tennis train."
            ) from None
        raise CardTennisError(
            f"{self.name} has Bot format {metadata['version']}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade Card Tennis."
        )


def _open(model: bytes, name: str) -> Any:
    import onnxruntime  # slow to load, and the yardsticks do without it

    if model.startswith(b"PK"):
        raise CardTennisError(f"{name} is a zip, not a Bot. {SB3_ADVICE} For a checkpoint, use card-tennis export.")
    if _EXTERNAL_DATA.search(model):
        raise CardTennisError(f"{name} points to data in another file. Export it with its weights inside.")
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.load_model_format", "ONNX")
    options.intra_op_num_threads = 1  # the networks are small: callers gain more by splitting the games
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"], enable_fallback=False)
    except Exception:  # its errors share no narrower base class
        problem = "is empty" if not model else "is damaged, or is not an ONNX file"
        raise CardTennisError(f"{name} {problem}. A Bot is the bot.onnx that card-tennis train leaves.") from None
