"""A Bot: a policy in one ONNX file. docs/bots.md describes the format."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.game.actions import action_count
from card_tennis_env.agent import Floats, Masks

from .policy import Policy

FORMAT_VERSION = 1
METADATA_KEY = "card_tennis"
MAX_BYTES = 256 * 2**20


class Bot(Policy):
    """The bytes of a Bot file, ready to play. `name` is for messages."""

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

    def require(self, rules: Rules) -> None:
        """Refuse card rules other than its own. Any match format will do."""
        own, asked = self.rules.card_rules, rules.card_rules
        differences = [f"{name}={own[name]}, not {asked[name]}" for name in own if own[name] != asked[name]]
        if differences:
            raise CardTennisError(
                f"{self.name} was trained for {'; '.join(differences)}. "
                "Play it by its own rules, or train a Bot for these."
            )

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        inputs = {"observation": np.asarray(observations, np.float32), "action_mask": np.asarray(masks, np.int8)}
        probabilities: Floats = self._session.run(["probabilities"], inputs)[0]
        return probabilities

    def __reduce__(self) -> tuple[Any, ...]:
        """A session cannot be copied, but its bytes can. Gymnasium copies opponents, as do worker processes."""
        return Bot, (self.model, self.name), {"_generator": self._generator}

    def _read_metadata(self) -> tuple[dict[str, Any], Rules]:
        try:
            metadata = json.loads(self._session.get_modelmeta().custom_metadata_map[METADATA_KEY])
            if metadata["version"] <= FORMAT_VERSION:
                return metadata, Rules().replace(**metadata["rules"])
        except (KeyError, TypeError, ValueError):
            raise CardTennisError(
                f"{self.name} is an ONNX model, but not a Card Tennis Bot. Make one with card-tennis train."
            ) from None
        raise CardTennisError(
            f"{self.name} has Bot format {metadata['version']}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade Card Tennis."
        )


def _open(model: bytes, name: str) -> Any:
    import onnxruntime  # slow to load, and the yardsticks do without it

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the networks are small: callers gain more by splitting the games
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception:  # its errors share no narrower base class
        problem = "is empty" if not model else "is damaged, or is not an ONNX file"
        raise CardTennisError(f"{name} {problem}. A Bot is the bot.onnx that card-tennis train leaves.") from None
