"""SOAP (Vyas et al. 2024): Adam, run along the eigenvectors of each layer's gradient covariance.

Most of a gradient comes from the common positions. Adam scales each weight apart, so the rare positions, which share
those weights, are drowned. They have directions of their own, though, and scaling by direction gives them their due.
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

_MEMORY = 0.99  # of squares and covariances: more is steadier, and slower to follow a changing game
_EPSILON = 1e-7  # more would damp the rare directions again
_REFRESH_EVERY, _FIRST_REFRESHES = 20, 4  # updates between eigendecompositions, each of which costs about one
_WIDEST = 512  # a side of a layer beyond this is left to plain Adam, as the cost grows with the cube


class Soap(torch.optim.Optimizer):
    """For linear layers. A layer's bias is taken as one more column of its weights, which hold the state of both.

    With `optimism`, the weights stand that many more of the last step ahead (Daskalakis et al. 2017). `weight_decay`
    is as in AdamW, and spares the biases.
    """

    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        lr: float,
        momentum: float = 0.9,
        optimism: float = 0,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(parameters, {"lr": lr})
        self._momentum, self._optimism, self._weight_decay = momentum, optimism, weight_decay

    def step(self, each: Callable[..., Iterable[None]] = map) -> None:  # type: ignore[override]
        """`each` may be a thread pool's `map`, as the layers do not depend on each other."""
        parameters = self.param_groups[0]["params"]
        states = [self.state[weight] for weight in parameters[0::2]]
        list(each(self._step_layer, parameters[0::2], parameters[1::2], states))

    @torch.no_grad()
    def _step_layer(self, weight: Any, bias: Any, state: dict[str, Any]) -> None:
        learning_rate = self.param_groups[0]["lr"]
        direction = _direction(torch.column_stack([weight.grad, bias.grad]), state, self._momentum)
        if self._optimism:
            last, state["last"] = state.get("last", 0), direction
            direction = direction + self._optimism * (direction - last)
        weight.mul_(1 - learning_rate * self._weight_decay)
        weight.sub_(direction[:, :-1], alpha=learning_rate)
        bias.sub_(direction[:, -1], alpha=learning_rate)


def _direction(gradient: Tensor, state: dict[str, Any], momentum: float) -> Tensor:
    """[outputs, inputs + 1]: which way to move, with each part scaled to about 1."""
    sides = [side for side in (0, 1) if gradient.shape[side] <= _WIDEST]
    if not state:
        state.update(step=torch.zeros((), dtype=torch.int64), mean=gradient * 0, square=gradient * 0)
        for side in sides:
            state[f"basis_{side}"] = torch.eye(gradient.shape[side], device=gradient.device)
            state[f"covariance_{side}"] = torch.zeros_like(state[f"basis_{side}"])
    state["step"] += 1
    step = int(state["step"])

    for side in sides:
        rows = gradient.transpose(0, side)
        state[f"covariance_{side}"].addmm_(rows, rows.T, beta=_MEMORY, alpha=1 - _MEMORY)
        if step <= _FIRST_REFRESHES or step % _REFRESH_EVERY == 0:
            _refresh_basis(state, side)
    into = {side: state[f"basis_{side}"] for side in sides}
    back = {side: basis.T for side, basis in into.items()}

    mean = turned = _turned(gradient, into)
    if momentum:
        mean = _turned(state["mean"].lerp_(gradient, 1 - momentum), into) / (1 - momentum**step)
    state["square"].lerp_(turned**2, 1 - _MEMORY)
    size = (state["square"] / (1 - _MEMORY**step)).sqrt()
    return _turned(mean / (size + _EPSILON), back)


def _refresh_basis(state: dict[str, Any], side: int) -> None:
    """Take the covariance's eigenvectors as they now are, and share the old ones' squares out among them."""
    old, covariance = state[f"basis_{side}"], state[f"covariance_{side}"]
    if not covariance.isfinite().all():  # the run has diverged, which its next evaluation or its export will say
        return
    # float32 does not always converge. A checkpoint restores row order, and another order would round differently.
    new = torch.linalg.eigh(covariance.cpu().double()).eigenvectors.to(old).contiguous()
    state["square"] = _turned(state["square"], {side: (old.T @ new) ** 2})
    state[f"basis_{side}"] = new


def _turned(matrix: Tensor, bases: dict[int, Tensor]) -> Tensor:
    """Its coordinates in these bases, which are given by side."""
    if 0 in bases:
        matrix = bases[0].T @ matrix
    return matrix @ bases[1] if 1 in bases else matrix
