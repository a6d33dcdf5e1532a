"""What the benchmark asks of a learner."""

from collections.abc import Callable, Iterator
from typing import Protocol

from torch import nn

from card_tennis_env import Rules

# Gives the policy as it stands. Only Deep CFR has work to do here: it fits a network to its memory.
Finish = Callable[[], nn.Module]


class Learner(Protocol):
    def network(self, rules: Rules) -> nn.Module:
        """An untrained network from observations to logits, into which a snapshot can be loaded."""

    def learn(self, rules: Rules, seconds: float, seed: int) -> Iterator[Finish]:
        """Yield after each small piece of work. `seconds` is the budget, for schedules: the caller keeps the time."""
