"""Agents that state their probabilities."""

import os
from abc import ABC, abstractmethod

import numpy as np

from card_tennis_env import CardTennisError, IllegalAction, Observation, Rules
from card_tennis_env.agent import Floats, Masks, choose, name_of


class Policy(ABC):
    """An agent that samples: always taking its likeliest action would make a mixed strategy exploitable."""

    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        self.rules = rules
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        self._generator = np.random.default_rng(seed)

    def require_rules(self, rules: Rules) -> None:
        """Refuse card rules other than its own. Any match format will do."""
        own, asked = self.rules.card_rules, rules.card_rules
        if differences := [f"{name}={own[name]}, not {asked[name]}" for name in own if own[name] != asked[name]]:
            raise CardTennisError(
                f"{name_of(self)} was made for {'; '.join(differences)}. "
                "Play it by its own rules, or load or train an agent for these."
            )

    def act(self, observation: Observation) -> int:
        vector, mask = observation["observation"], observation["action_mask"]
        if not mask.any():
            raise IllegalAction("No action is legal: it is not this seat's turn.")
        return int(choose(self, self.rules, vector[None], mask[None], self._generator)[0])

    @abstractmethod
    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        """The chance of each action, a row for each observation. Safe to call from several threads."""


def threads_for(*agents: object) -> int:
    """How many threads may ask these agents at once. Only ours are known to be safe."""
    return min(os.cpu_count() or 1, 8) if all(isinstance(agent, Policy) for agent in agents) else 1
