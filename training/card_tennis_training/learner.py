"""What the training loop asks of a learner."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .network import Network
from .recipe import Recipe

Arrays = dict[str, NDArray[Any]]


class Learner(ABC):
    """All of its chance comes from the generator that `learn` is given, so a checkpoint needs to hold none."""

    def __init__(self, recipe: Recipe, network: Network) -> None:
        self.recipe, self.network = recipe, network
        self.optimizer = torch.optim.Adam(network.parameters(), recipe.learning_rate, eps=1e-7, fused=True)

    @abstractmethod
    def learn(self, progress: float, generator: np.random.Generator) -> tuple[int, dict[str, float]]:
        """Do one round, at this share of the run. Return the steps learned from, and figures to log."""

    def learning_rate(self, progress: float) -> float:
        return between(self.recipe.learning_rate, self.recipe.final_learning_rate, progress)

    def state(self) -> Arrays:
        arrays = prefixed("network", weights_of(self.network))
        for number, moments in self.optimizer.state_dict()["state"].items():
            arrays |= prefixed(f"optimizer/{number}", {name: item.cpu().numpy() for name, item in moments.items()})
        return arrays

    def restore(self, arrays: Arrays) -> None:
        load_weights(self.network, within("network", arrays))
        saved = self.optimizer.state_dict()
        for number in saved["param_groups"][0]["params"]:
            if moments := within(f"optimizer/{number}", arrays):
                saved["state"][number] = {name: torch.tensor(array) for name, array in moments.items()}
        self.optimizer.load_state_dict(saved)


def between(first: float, last: float, progress: float) -> float:
    return first + (last - first) * progress


def weights_of(network: Network) -> Arrays:
    return {name: weights.cpu().numpy().copy() for name, weights in network.state_dict().items()}


def load_weights(network: Network, weights: Arrays) -> None:
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def within(prefix: str, arrays: Arrays) -> Arrays:
    return {name[len(prefix) + 1 :]: array for name, array in arrays.items() if name.startswith(f"{prefix}/")}
