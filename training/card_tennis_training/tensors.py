"""torch's global settings, and the ways between NumPy's arrays and its tensors."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

Arrays = dict[str, NDArray[Any]]


@contextmanager
def torch_settings(threads: int) -> Iterator[None]:
    """Set torch up for learning, with gradients on and in float32. The caller gets its own settings back."""
    threads_before, dtype_before = torch.get_num_threads(), torch.get_default_dtype()
    flushed_before = sys.float_info.min / 2 == 0
    torch.set_num_threads(threads)
    torch.set_default_dtype(torch.float32)
    torch.set_flush_denormal(True)  # a hopeless shot's probability gets that small, and is then slow to add up
    try:
        with torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(threads_before)
        torch.set_default_dtype(dtype_before)
        torch.set_flush_denormal(flushed_before)


@contextmanager
def at_rest(module: nn.Module) -> Iterator[None]:
    """Put it in eval mode without gradients, and afterwards back as it was: it may be in the midst of training."""
    training = [layer for layer in module.modules() if layer.training]
    if training:
        with suppress(NotImplementedError):  # one from torch.export stays in the mode that it was exported in
            module.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for layer in training:
            layer.training = True


class Constant(nn.Module):
    """A table that follows its module to any device, and stays out of checkpoints."""

    value: Tensor

    def __init__(self, array: ArrayLike) -> None:
        super().__init__()
        self.register_buffer("value", torch.tensor(np.array(array), dtype=torch.float32), persistent=False)

    def forward(self, rows: Tensor) -> Tensor:
        return rows @ self.value


def weights_of(network: nn.Module) -> Arrays:
    return {name: weights.cpu().numpy().copy() for name, weights in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Arrays) -> None:
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def moments_of(optimizer: torch.optim.Optimizer) -> Arrays:
    state = optimizer.state_dict()["state"]
    return {
        f"{number}/{name}": moment.cpu().numpy().copy() for number in state for name, moment in state[number].items()
    }


def load_moments(optimizer: torch.optim.Optimizer, arrays: Arrays) -> None:
    saved = optimizer.state_dict()
    for number in saved["param_groups"][0]["params"]:
        if moments := within(str(number), arrays):
            saved["state"][number] = {name: torch.tensor(array) for name, array in moments.items()}
    optimizer.load_state_dict(saved)


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def within(prefix: str, arrays: Arrays) -> Arrays:
    return {name[len(prefix) + 1 :]: array for name, array in arrays.items() if name.startswith(f"{prefix}/")}
