"""Named arrays, which is all that a checkpoint holds of a learner."""

from typing import Any

import torch
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


def weights_of(network: torch.nn.Module) -> Arrays:
    return {name: weights.cpu().numpy().copy() for name, weights in network.state_dict().items()}


def load_weights(network: torch.nn.Module, weights: Arrays) -> None:
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def within(prefix: str, arrays: Arrays) -> Arrays:
    return {name[len(prefix) + 1 :]: array for name, array in arrays.items() if name.startswith(f"{prefix}/")}
