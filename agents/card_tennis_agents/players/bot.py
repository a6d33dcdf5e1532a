"""A Bot: a policy in one ONNX file. docs/bots.md describes the format."""

import json
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.game.actions import action_count

from .onnx_file import MOST_MEMORY, MOST_SECONDS, OUT_OF_MEMORY, open_session, time_limit
from .policy import Policy

if TYPE_CHECKING:  # these load onnx and Numba, which a match against a person does without
    from .compiled_program import CompiledProgram
    from .program import Program

FORMAT_VERSION = 1
METADATA_KEY = "card_tennis"
MAX_BYTES = 256 * 2**20
SB3_ADVICE = (
    "A Stable-Baselines3 zip holds pickles, which can run any code. If you trust it, load it yourself and call "
    "card_tennis_training.export_bot(model, rules, 'bot.onnx')."
)
_ROWS_AT_ONCE = 1024  # few enough for a network's layers to stay in the cache
_MOST_FIXED_ROWS = 2**16
_COMPILE_AFTER = 5000  # single positions: a program that asks for so many will repay a second spent on compiling


class Bot(Policy):
    """The bytes of a Bot file, ready to play. `name` is for messages."""

    thread_safe = True

    def __init__(self, model: bytes, name: str, seed: int | None = None) -> None:
        self.model, self.name = model, name
        if model.startswith(b"PK"):  # a zip, as a checkpoint is too
            way_out = f"For a checkpoint, run: card-tennis export {name}" if name.endswith(".npz") else SB3_ADVICE
            raise CardTennisError(f"{name} is not a Bot. {way_out}")
        self._session = open_session(model, name)
        self.metadata, rules = self._read_metadata()
        super().__init__(rules, seed)
        wanted = {"observation": [layout(rules).size], "action_mask": [action_count(rules)]}
        inputs = {node.name: node.shape[1:] for node in self._session.get_inputs()}
        if inputs != wanted or "probabilities" not in [node.name for node in self._session.get_outputs()]:
            raise CardTennisError(f"{name} lacks the inputs or outputs that its rules need. Export it again.")
        fixed = [node.shape[0] for node in self._session.get_inputs() if isinstance(node.shape[0], int)]
        self._fixed_rows = max(fixed, default=0)  # of a file that takes only one size of batch
        if self._fixed_rows > _MOST_FIXED_ROWS:
            raise CardTennisError(
                f"{name} takes only batches of {self._fixed_rows:,}. Export it with a free batch size."
            )
        self._single_positions = 0
        with time_limit() as options:  # so that a Bot that cannot run is refused at once
            self._run("probabilities", *_blank_position(rules), options)

    @classmethod
    def read(cls, path: Path, seed: int | None = None) -> "Bot":
        if path.stat().st_size > MAX_BYTES:
            raise CardTennisError(f"{path} is too large for a Bot, which has {MAX_BYTES >> 20} MB at most.")
        return cls(path.read_bytes(), str(path), seed)

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        observations, masks = self._checked(observations, masks)
        if len(observations) == len(masks) == 1:
            self._single_positions += 1
            if self._single_positions > _COMPILE_AFTER and self._compiled:
                return self._compiled(observations, masks)
        return self._run("probabilities", observations, masks)

    @property
    def ignores_score(self) -> bool:
        """Whether its graph shows that it does. The metadata is not asked, as it outlives any edit of the graph."""
        from .symmetries import ignores_score

        return self._program is not None and ignores_score(self._program, self.rules)

    @property
    def left_right_symmetric(self) -> bool:
        """Whether its graph shows that it is."""
        from .symmetries import left_right_symmetric

        return self.rules.classic and self._program is not None and left_right_symmetric(self._program, self.rules)

    @property
    def has_values(self) -> bool:
        return "value" in [node.name for node in self._session.get_outputs()]

    def values(self, observations: Floats, masks: Masks) -> Floats:
        """The mover's expected reward."""
        return self._run("value", *self._checked(observations, masks))

    def __reduce__(self) -> tuple[Any, ...]:
        """A session cannot be pickled for a worker process, but its bytes can."""
        return Bot, (self.model, self.name), {"_generator": self._generator}

    def __deepcopy__(self, memo: dict[int, Any]) -> "Bot":
        """Copies share the session, which holds no state: an agent with a Bot inside may be copied for each game."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, _generator=deepcopy(self._generator, memo))
        return twin

    @cached_property
    def _program(self) -> "Program | None":
        from .program import program_of

        return None if self._fixed_rows > 1 else program_of(self.model, self.rules)

    @cached_property
    def _compiled(self) -> "CompiledProgram | None":
        from .compiled_program import CompiledProgram

        return self._program and CompiledProgram(self._program)

    def _checked(self, observations: Floats, masks: Masks) -> tuple[Floats, Masks]:
        observations, masks = np.asarray(observations, np.float32), np.asarray(masks, np.int8)
        self._check_batch(observations, masks)
        return observations, masks

    def _run(self, output: str, observations: Floats, masks: Masks, options: Any = None) -> Floats:
        rows, at_once = len(masks), self._fixed_rows or _ROWS_AT_ONCE
        if not rows:
            return np.zeros(masks.shape if output == "probabilities" else 0, np.float32)
        if rows > at_once:
            parts = [slice(first, first + at_once) for first in range(0, rows, at_once)]
            return np.concatenate([self._run(output, observations[part], masks[part]) for part in parts])
        if rows < self._fixed_rows:
            padded = np.minimum(np.arange(at_once), rows - 1)
            return self._run(output, observations[padded], masks[padded], options)[:rows]
        inputs = {"observation": observations, "action_mask": masks}
        try:
            result: Floats = self._session.run([output], inputs, options)[0]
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


def _blank_position(rules: Rules) -> tuple[Floats, Masks]:
    return np.zeros((1, layout(rules).size), np.float32), np.ones((1, action_count(rules)), np.int8)
