"""A user's model behind one call, whatever its kind, and its state as rows of numbers."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy, deepcopy
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

from card_tennis_agents.positions import example_positions
from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.agent import Flags, Floats, Masks, States

from ..network import ILLEGAL
from ..tensors import at_rest

Inputs = dict[str, Any]  # a batch of "observation" and of "action_mask"
ModelState = Any  # a recurrent model's own, for a batch of games: a tensor or a nest of them
WITH_MEMORY = (
    "A model with a memory must take it as an argument named state, as in forward(observation, state), and return "
    "(logits, state). Or else make it an agent with act(observation) and reset(seed)."
)
_ONE_STEP = (
    "Each call is one turn in many games, so give an LSTM or GRU layer a sequence of one step, as in observation[None]."
)
_ADAPTER = """Pass a module that makes the call itself. Change this one to fit:

class Adapter(torch.nn.Sequential):
    def forward(self, observation, action_mask):
        (inner,) = self
        return inner{call}  # a logit for each action
agent = as_agent(Adapter({inner}), rules)"""
MODULE_ADAPTER = _ADAPTER.format(call="(observation, action_mask)", inner="model")
POLICY_ADAPTER = _ADAPTER.format(call=".get_distribution(observation).distribution.logits", inner="model.policy")
CHECKED_ROWS = 50  # enough to show a fault, and too few to notice the wait
_TIE = 1e-5  # between scores closer than this share of their size, rounding may decide
_FEW, _MORE = 2, 3  # rows, of which to compare the states' shapes


class Answer(NamedTuple):
    scores: Tensor  # [row, action]: logits, unless the model is greedy
    values: Tensor | None = None
    state: ModelState = None


class Model(nn.Module):
    """A module behind its normalisers, innermost first. It is given observations with or without the last point."""

    greedy = False  # whether it plays its best legal action, or else draws one
    recurrent = False
    untraced = ""  # names any code of the user's that an agent runs and a Bot leaves out

    def __init__(self, module: Any, normalisers: Sequence[nn.Module], rules: Rules, last_point: bool) -> None:
        super().__init__()
        self.module = module
        self.normalisers: Any = nn.ModuleList(normalisers)
        self.last_point = last_point  # whether the module reads that part of an observation
        self.size = layout(rules, last_point).size

    @abstractmethod
    def call(self, inputs: Inputs, mask: Tensor, state: ModelState) -> Answer:
        """Call the module itself. `inputs` are normalised, and `mask` is the game's own, as bool."""

    @property
    def any_weights(self) -> Tensor:
        """A tensor with the module's device and precision."""
        tensors = chain(self.module.parameters(), self.module.buffers())
        return next((one for one in tensors if one.is_floating_point()), torch.zeros(0, dtype=torch.float32))

    @property
    def remembers(self) -> bool:
        """Whether it knows of earlier points, so that a `Policy` cannot stand for it."""
        return self.recurrent or self.last_point

    @property
    def knows_rewards(self) -> bool:
        return all(normaliser.reward_unit is not None for normaliser in self.normalisers)

    def initial_state(self, count: int) -> ModelState:
        """The state before `count` matches, or None to leave that to the module."""
        return None

    def for_tracing(self) -> Self:
        """A copy that torch may trace, and leave its fake tensors in."""
        return deepcopy(self)

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, ...]:
        return self.turn(observation, action_mask, None)[0]

    def turn(self, observation: Tensor, mask: Tensor, state: ModelState) -> tuple[tuple[Tensor, ...], ModelState]:
        """Masked logits and any values, in the game's rewards; and the next state."""
        scores, values, state = self.call(self._normalised(observation, mask), mask > 0, state)
        logits = self._logits(scores, mask)
        if values is None or not self.knows_rewards:
            return (logits,), state
        for normaliser in self.normalisers:
            values = values * normaliser.reward_unit
        return (logits, values.reshape(-1)), state

    def ask(self, observations: Floats, masks: Masks, state: ModelState = None) -> tuple[Floats, ModelState]:
        """The [row, action] probabilities, and the next state."""
        scores, _, state = self.answer(observations, masks, state)
        logits = self._logits(scores, torch.tensor(masks, device=scores.device))
        return logits.softmax(dim=1).cpu().numpy(), state

    def answer(self, observations: Floats, masks: Masks, state: ModelState = None) -> Answer:
        return self.call(*self.as_tensors(observations, masks), state)

    def as_tensors(self, observations: Floats, masks: Masks) -> tuple[Inputs, Tensor]:
        """What `call` takes, on the module's device and in its precision."""
        weights, mask = self.any_weights, torch.tensor(masks)
        inputs = self._normalised(torch.tensor(observations), mask)
        return {name: rows.to(weights) for name, rows in inputs.items()}, mask.to(weights.device) > 0

    def check(self, observations: Floats, masks: Masks) -> None:
        """Raise unless it gives logits that depend on nothing but one row's position and state."""
        observations, masks = observations[-CHECKED_ROWS:], masks[-CHECKED_ROWS:]
        rounding = max(1e-4, 8 * torch.finfo(self.any_weights.dtype).eps)

        def scores_of(rows: int) -> Tensor:
            return self.answer(observations[-rows:], masks[-rows:]).scores.float()

        scores = scores_of(CHECKED_ROWS)
        if scores.isnan().any():
            raise CardTennisError("The model gives NaN, as after too high a learning rate. Train it again.")
        if not self.greedy and scores.min() >= 0 and (scores.sum(dim=1) - 1).abs().max() < rounding:
            raise CardTennisError("The model returns probabilities. Let it return their logarithms, which are logits.")
        if not torch.allclose(scores, scores_of(CHECKED_ROWS), rounding, rounding):
            raise CardTennisError(f"The model is recurrent or random: one observation got two answers. {WITH_MEMORY}")
        if not torch.allclose(scores[-2:], scores_of(2), rounding, rounding):
            raise CardTennisError(
                "The model mixes the games of a batch: its answer for one depends on the others. Dynamic quantisation "
                f"does that, so pass a model from before it. So can a recurrent layer. {_ONE_STEP}"
            )

    def tied(self, observations: Floats, masks: Masks, state: ModelState = None) -> Flags:
        """The positions in which the model and a faithful Bot need not agree."""
        if not self.greedy:
            return np.zeros(len(masks), bool)
        scores = self.answer(observations, masks, state).scores.numpy()
        second, best = np.sort(np.where(masks > 0, scores, -np.inf))[:, -2:].T
        return best - second < _TIE * np.abs(scores).max(axis=1)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        other = copy(self)
        with _WithoutGradients():
            vars(other).update(deepcopy(vars(other), memo))
        return other

    def _normalised(self, observation: Tensor, mask: Tensor) -> Inputs:
        inputs = {"observation": observation[:, : self.size], "action_mask": mask.float()}
        for normaliser in self.normalisers:
            inputs = normaliser(inputs)
        return inputs

    def _logits(self, scores: Tensor, mask: Tensor) -> Tensor:
        if self.greedy:
            best = torch.where(mask > 0, scores, -torch.inf).argmax(dim=1, keepdim=True)
            mask = torch.arange(mask.shape[1], device=mask.device) == best
            scores = 0 * scores.gather(1, best)  # so that NaN still shows
        # The floor leaves a legal action to a model that rules them all out.
        return torch.where(mask > 0, scores.float().clamp(min=ILLEGAL / 2), ILLEGAL)


class _WithoutGradients(TorchFunctionMode):
    """Lets `deepcopy` take a tensor that a model has kept from training, which is still tied to its gradients."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return function(*args, **kwargs or {})


class StateRows(nn.Module):
    """A model that takes observations with the last point, and a row of float32 for each game's state.

    One that has no state, and only reads the last point, gets a row of one zero: runtimes dislike empty tensors.
    """

    def __init__(self, model: Model, rules: Rules) -> None:
        super().__init__()
        self.model = model
        observations, masks = example_positions(rules, last_point=True)
        with at_rest(model.module):
            few, more = (model.ask(observations[:rows], masks[:rows])[1] for rows in (_FEW, _MORE))
        parts, self._nest = tree_leaves(few if model.recurrent else []), tree_map(lambda _: None, few)
        self._axes = [_batch_axis(*pair) for pair in zip(parts, tree_leaves(more), strict=False)]
        self._shapes = [part.movedim(axis, 0).shape[1:] for part, axis in zip(parts, self._axes, strict=True)]
        self._types = [part.dtype for part in parts]
        self.size = sum(shape.numel() for shape in self._shapes) or 1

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
            return torch.zeros(count, self.size, dtype=torch.float32)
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
    raise CardTennisError(f"For {_MORE} games the model's state holds {found}, which has no row for each. {_ONE_STEP}")
