"""A recurrent model's own state, which is any nest of tensors, as the plain rows that an agent and a Bot keep."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map

from card_tennis_env import CardTennisError
from card_tennis_env.agent import Floats, Masks, States

from .model import ONE_STEP, Model, ModelState

_FEW, _MORE = 2, 3  # rows, of which to compare the states' shapes


class StateRows(nn.Module):
    """A model that takes observations with the last point, and a row of float32 for each game's state.

    One that has no state, and only reads the last point, gets a row of one zero: runtimes dislike empty tensors.
    """

    def __init__(self, model: Model, observations: Floats, masks: Masks) -> None:
        super().__init__()
        self.model = model
        few, more = (model.ask(observations[:rows], masks[:rows])[1] for rows in (_FEW, _MORE))
        parts, self._nest = tree_leaves(few if model.recurrent else []), tree_map(lambda _: None, few)
        self._axes = [_batch_axis(*pair) for pair in zip(parts, tree_leaves(more), strict=False)]
        self._shapes = [part.movedim(axis, 0).shape[1:] for part, axis in zip(parts, self._axes, strict=True)]
        self._types = [part.dtype for part in parts]

    def initial_states(self, count: int) -> Tensor:
        return self._packed(self.model.initial_state(count), count)

    def ask(self, observations: Floats, masks: Masks, states: States) -> tuple[Floats, States]:
        """The probabilities and the next states. A model with no `initial_state` is given None for rows of zeros."""
        probabilities, after = np.empty(masks.shape, np.float32), np.empty(states.shape, np.float32)
        at_start = ~states.any(axis=1) & (self.model.initial_state(1) is None)
        for rows, state_of in ((at_start, lambda _: None), (~at_start, self._unpacked)):
            if count := int(rows.sum()):
                state = state_of(torch.tensor(states[rows], device=self.model.any_weights.device))
                probabilities[rows], state = self.model.ask(observations[rows], masks[rows], state)
                after[rows] = self._packed(state, count).cpu().numpy()
        return probabilities, after

    def forward(self, observation: Tensor, action_mask: Tensor, state: Tensor) -> tuple[Tensor, ...]:
        """Logits, the next state and any values, as a Bot takes and gives them."""
        own = self._unpacked(state + self.initial_states(1))
        (logits, *values), own = self.model.turn(observation, action_mask, own)
        return logits, self.for_a_bot(own, state.shape[0]), *values

    def for_a_bot(self, state: ModelState, count: int) -> Tensor:
        """The state less the model's first one, since a Bot's starts at zero."""
        return self._packed(state, count) - self.initial_states(1)

    def _packed(self, state: ModelState, count: int) -> Tensor:
        if state is None:
            return torch.zeros(count, sum(shape.numel() for shape in self._shapes) or 1, dtype=torch.float32)
        parts = zip(tree_leaves(state), self._axes, strict=True)
        return torch.cat([part.movedim(axis, 0).reshape(count, -1).float() for part, axis in parts], dim=1)

    def _unpacked(self, rows: Tensor) -> ModelState:
        if not self.model.recurrent:
            return None
        columns = torch.split(rows, [shape.numel() for shape in self._shapes], dim=1)
        parts = [
            part.reshape(-1, *shape).movedim(0, axis).to(kind).contiguous()
            for part, shape, axis, kind in zip(columns, self._shapes, self._axes, self._types, strict=True)
        ]
        return tree_map(lambda _: parts.pop(0), self._nest)


def _batch_axis(few: Any, more: Any) -> int:
    """The dimension that counts the games: the second in torch's layers, and the first in its cells."""
    if isinstance(few, Tensor):
        for axis in range(few.ndim):
            if few.shape[axis] == _FEW and more.shape == (*few.shape[:axis], _MORE, *few.shape[axis + 1 :]):
                return axis
    found = f"a tensor of shape {tuple(more.shape)}" if isinstance(few, Tensor) else type(more).__name__
    raise CardTennisError(f"For {_MORE} games the model's state holds {found}, which has no row for each. {ONE_STEP}")
