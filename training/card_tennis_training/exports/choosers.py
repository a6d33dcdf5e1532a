"""How a user's model chooses: it is asked for an agent, and traced for a Bot. Here, for a plain torch module."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from torch import Tensor, nn

from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.agent import Floats, Masks

from ..networks.network import ILLEGAL

Seen = dict[str, Any]  # "observation" and "action_mask" as a model sees them: arrays if asked, and tensors if traced
State = Any  # a recurrent model's own, for a batch of games: a tensor or a nest of them
WITH_MEMORY = (
    "A model with a memory must take it as an argument named state, as in forward(observation, state), and return "
    "(logits, state). Or else make it an agent with act(observation) and reset(seed)."
)
ONE_STEP = (
    "Each call is one turn in many games, so give an LSTM or GRU layer a sequence of one step, as in observation[None]."
)
WAY_OUT = (
    "Put that step and the model's policy into one torch module, which takes the game's own observation and mask, "
    "and pass the module."
)
_LIBRARIES = ("gymnasium", "stable_baselines3", "sb3_contrib")
_TRIAL_ROWS = 50  # enough to show a memory, and too few to notice
_TIE = 1e-5  # between scores closer than this share of their size, rounding may decide


class Chooser(nn.Module):
    """A module behind its normalisers, innermost first. With a `mask_type`, it takes the mask too.

    `last_point` says whether the module reads that part of an observation. If not, the part is cut off.
    """

    greedy = False  # whether it plays its best legal action, or else draws one
    recurrent = False

    def __init__(
        self,
        module: Any,
        normalisers: Sequence[Any],
        rules: Rules,
        last_point: bool,
        mask_type: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        self.module, self._mask_type = module, mask_type
        self.last_point, self.size = last_point, layout(rules, last_point).size
        self.normalisers: Any = nn.ModuleList(normalisers)
        self.untraced = own_code(*(one.kind for one in normalisers))  # an agent calls these, and a Bot cannot

    @property
    def device(self) -> torch.device:
        return _any_weights(self.module).device

    def initial_state(self, count: int) -> State:
        """None leaves the start to the model."""
        return None

    def ask(self, observations: Floats, masks: Masks, state: State = None) -> tuple[Floats, State]:
        """[row, action]: the chance of each action, by the methods of the model and of its wrappers."""
        scores, state = self._asked(observations, masks, state)
        return self._logits(scores, torch.as_tensor(masks, device=scores.device)).softmax(dim=1).cpu().numpy(), state

    def turn(self, observation: Tensor, action_mask: Tensor, state: State) -> tuple[tuple[Tensor, ...], State]:
        """The same choice as logits, in torch alone, and the values if there are any."""
        (scores, *values), state = self._traced(observation, action_mask, state)
        for normaliser in self.normalisers:
            values = normaliser.in_true_rewards(values)
        return (self._logits(scores, action_mask), *values), state

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, ...]:
        return self.turn(observation, action_mask, None)[0]

    def try_out(self, observations: Floats, masks: Masks) -> None:
        """Refuse a model whose answer depends on more than the position and the state that it is given."""
        half, rounding = _TRIAL_ROWS // 2, max(1e-4, 8 * torch.finfo(_any_weights(self.module).dtype).eps)
        together = self._asked(observations[-_TRIAL_ROWS:], masks[-_TRIAL_ROWS:])[0][-half:]
        if not self.greedy and together.min() >= 0 and torch.allclose(together.sum(dim=1), torch.tensor(1.0), rounding):
            raise CardTennisError("The model returns probabilities. Let it return their logarithms, which are logits.")
        with suppress(RuntimeError):  # a state that was kept for more rows
            if torch.allclose(together, self._asked(observations[-half:], masks[-half:])[0], rounding, rounding, True):
                return
        if self.recurrent:
            raise CardTennisError(f"The model is random, or mixes the games of a batch. {ONE_STEP}")
        raise CardTennisError(f"The model is recurrent or random: one observation got two answers. {WITH_MEMORY}")

    def tied(self, observations: Floats, masks: Masks, state: State = None) -> NDArray[np.bool_]:
        """The positions in which the model and a faithful Bot need not agree."""
        if not self.greedy:
            return np.zeros(len(masks), bool)
        scores = self._traced(torch.tensor(observations), torch.tensor(masks), state)[0][0].numpy()
        second, best = np.sort(np.where(masks > 0, scores, -np.inf))[:, -2:].T
        return np.asarray(best - second < _TIE * np.abs(scores).max(axis=1))

    def drops_values(self, observations: Floats, masks: Masks) -> bool:
        """Whether the model gives values, and a normaliser cannot tell their unit."""
        inputs = torch.tensor(observations), torch.tensor(masks)
        return len(self(*inputs)) < len(self._traced(*inputs, None)[0])

    def _asked(self, observations: Floats, masks: Masks, state: State = None) -> tuple[Tensor, State]:
        seen = {"observation": observations[:, : self.size], "action_mask": masks}
        for normaliser in self.normalisers:
            seen = normaliser.ask(seen)
        scores, state = self._ask(seen, masks, state)
        return scores.float(), state

    def _traced(self, observation: Tensor, action_mask: Tensor, state: State) -> tuple[list[Tensor], State]:
        seen = {"observation": observation[:, : self.size], "action_mask": action_mask}
        for normaliser in self.normalisers:
            seen = normaliser(seen)
        return self._trace(seen, action_mask, state)

    def _logits(self, scores: Tensor, mask: Tensor) -> Tensor:
        if self.greedy:
            best = torch.where(mask > 0, scores, -torch.inf).argmax(dim=1, keepdim=True)
            mask = torch.arange(mask.shape[1], device=mask.device) == best
            scores = 0 * scores.gather(1, best)  # so that NaN still shows
        return torch.where(mask > 0, scores.float(), ILLEGAL)

    def _ask(self, seen: Seen, masks: Masks, state: State) -> tuple[Tensor, State]:
        """[row, action]: the scores that the model chooses by, which are logits unless it is greedy."""
        weights = _any_weights(self.module)
        observations = torch.tensor(seen["observation"]).to(weights)
        parts, state = self._trace({"observation": observations}, torch.tensor(masks, device=weights.device), state)
        shapes = [tuple(part.shape) if isinstance(part, Tensor) else type(part).__name__ for part in parts]
        fits = shapes[0] == masks.shape and shapes[1:] in ([], [(len(masks),)], [(len(masks), 1)])
        if not fits and len(masks) > 1:  # a squeeze() may take the dimension of a single row, and does no harm
            found = f"{shapes} before its state" if self.recurrent else shapes
            raise ValueError(f"for {len(masks)} observations it returned {found}, not logits or (logits, values)")
        return parts[0], state

    def _trace(self, seen: Seen, mask: Tensor, state: State) -> tuple[list[Tensor], State]:
        """The same scores, and then any values."""
        result = self.module(seen["observation"], *([mask.to(self._mask_type)] if self._mask_type else []))
        return [part for part in result if part is not None] if isinstance(result, tuple | list) else [result], None


class RecurrentChooser(Chooser):
    """A module whose `forward` takes its state, and any mask, by these names. It returns the next state last."""

    recurrent = True

    def __init__(self, *arguments: Any, state_name: str, mask_name: str | None) -> None:
        super().__init__(*arguments)
        self._state_name, self._mask_name = state_name, mask_name

    def initial_state(self, count: int) -> State:
        make = getattr(self.module, "initial_state", None)
        return make(count) if callable(make) else None

    def try_out(self, observations: Floats, masks: Masks) -> None:
        super().try_out(observations, masks)
        position = observations[:_TRIAL_ROWS], masks[:_TRIAL_ROWS]
        scores, state = self._asked(*position)
        self._asked(*position, state)  # a second turn may take another branch
        # A state of one number a game looks just like values. NaN tells them apart, whatever the weights are.
        if isinstance(state, Tensor) and state.numel() == _TRIAL_ROWS:
            with_nan = self._asked(*position, state * torch.nan if state.is_floating_point() else state + 1)
            if all(map(torch.equal, (scores, state), with_nan)):
                raise ValueError(f"it makes no use of {self._state_name}")

    def _trace(self, seen: Seen, mask: Tensor, state: State) -> tuple[list[Tensor], State]:
        keywords = {self._state_name: self.initial_state(mask.shape[0]) if state is None else state}
        if self._mask_name:
            keywords[self._mask_name] = mask.to(self._mask_type)
        result = self.module(seen["observation"], **keywords)
        if not isinstance(result, tuple | list) or len(result) < 2 or result[-1] is None:
            raise ValueError("it must return (logits, state) or (logits, values, state)")
        return list(result[:-1]), result[-1]


def _any_weights(module: nn.Module) -> Tensor:
    """For the module's device and precision."""
    weights = (item for item in chain(module.parameters(), module.buffers()) if item.is_floating_point())
    return next(weights, torch.zeros(0))


def in_form_of(space: Any, seen: Seen) -> Any:
    """A dict or the bare vector, whichever the space holds."""
    return {name: seen[name] for name in space} if isinstance(space, spaces.Dict) else seen["observation"]


def has_last_point(space: Any, rules: Rules) -> bool:
    """Whether this observation space, of a vector or a dict, is that of `last_point=True`."""
    vector = as_seen(getattr(space, "spaces", space)).get("observation")
    return getattr(vector, "shape", None) == (layout(rules, last_point=True).size,)


def as_seen(observation: Any) -> Seen:
    return observation if isinstance(observation, dict) else {"observation": observation}


def own_code(*items: Any) -> set[str]:
    """The names of those classes or methods that are the user's, and not the libraries'."""
    own = (one for one in items if getattr(one, "__module__", "").partition(".")[0] not in _LIBRARIES)
    return {getattr(one, "__qualname__", type(one).__name__) for one in own}
