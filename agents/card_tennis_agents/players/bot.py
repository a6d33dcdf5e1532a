"""Bots: agents that play from one ONNX file."""

from pathlib import Path
from typing import Any

import numpy as np

from card_tennis_env import CardTennisError
from card_tennis_env.agent import Floats, Masks, States

from .bot_file import BotFile
from .policy import BasePolicy, Policy
from .recurrent import RecurrentPolicy

MAX_BYTES = 256 * 2**20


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
        if path.stat().st_size > MAX_BYTES:
            raise CardTennisError(f"{path} is too large for a Bot, which has {MAX_BYTES >> 20} MB at most.")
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
