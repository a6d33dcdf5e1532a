"""Agents that state their probabilities, and how any agent is asked for a batch of actions."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Agent, CardTennisError, IllegalAction, Observation, Rules

Floats = NDArray[np.float32]
Masks = NDArray[np.int8]


class Policy(ABC):
    """An agent that samples: always taking its likeliest action would make a mixed strategy exploitable."""

    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        self.rules = rules
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        self._generator = np.random.default_rng(seed)

    def act(self, observation: Observation) -> int:
        vector, mask = observation["observation"], observation["action_mask"]
        if not mask.any():
            raise IllegalAction("No action is legal: it is not this seat's turn.")
        return int(sample(self.probabilities(vector[None], mask[None]), self._generator)[0])

    @abstractmethod
    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        """The chance of each action, a row for each observation. Safe to call from several threads."""


def sample(probabilities: Floats, generator: np.random.Generator) -> NDArray[np.int64]:
    totals = np.cumsum(probabilities, axis=1)
    if not (totals[:, -1] > 0).all():
        raise CardTennisError("An agent gave probabilities that are all zero, or not numbers.")
    # Above zero and at most the total, so an action with no chance is never drawn.
    marks = (1 - generator.random((len(totals), 1), np.float32)) * totals[:, -1:]
    actions: NDArray[np.int64] = (totals >= marks).argmax(axis=1)
    return actions


def choose(agent: Agent, observations: Floats, masks: Masks, generator: np.random.Generator) -> NDArray[np.int64]:
    """An action for each row: in one call if the agent has `probabilities`, and otherwise in a loop."""
    if len(masks) and hasattr(agent, "probabilities"):
        return sample(agent.probabilities(observations, masks), generator)
    rows = zip(observations, masks, strict=True)
    return np.array([agent.act({"observation": row, "action_mask": mask}) for row, mask in rows], np.int64)
