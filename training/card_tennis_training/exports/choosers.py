"""How a user's model chooses: it is asked for an agent, and traced for a Bot. Here, for a plain torch module."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from card_tennis_env import CardTennisError
from card_tennis_env.agent import Floats, Masks

from ..networks.network import ILLEGAL

Seen = dict[str, Any]  # "observation" and "action_mask" as a model sees them: arrays if asked, and tensors if traced
WITH_MEMORY = "A model with a memory cannot be a Bot: make it an agent with act(observation) and reset(seed)."
WAY_OUT = (
    "Put that step and the model's policy into one torch module, which takes the game's own observation and mask, "
    "and pass the module."
)
_LIBRARIES = ("gymnasium", "stable_baselines3", "sb3_contrib")
_TRIAL_ROWS = 50  # enough to show a memory, and too few to notice
_TIE = 1e-5  # between scores closer than this share of their size, rounding may decide


class Chooser(nn.Module):
    """A module behind its normalisers, innermost first. With a `mask_type`, it takes the mask too."""

    greedy = False  # whether it plays its best legal action, or else draws one

    def __init__(self, module: Any, normalisers: Sequence[Any] = (), mask_type: torch.dtype | None = None) -> None:
        super().__init__()
        self.module, self._mask_type = module, mask_type
        self.normalisers: Any = nn.ModuleList(normalisers)
        self.untraced = own_code(*(one.kind for one in normalisers))  # an agent calls these, and a Bot cannot

    def ask(self, observations: Floats, masks: Masks) -> Floats:
        """[row, action]: the chance of each action, by the methods of the model and of its wrappers."""
        scores = self._asked(observations, masks)
        return self._logits(scores, torch.as_tensor(masks, device=scores.device)).softmax(dim=1).cpu().numpy()

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, ...]:
        """The same choice as logits, in torch alone, and the values if there are any."""
        scores, *values = self._traced(observation, action_mask)
        for normaliser in self.normalisers:
            values = normaliser.in_true_rewards(values)
        return self._logits(scores, action_mask), *values

    def try_out(self, observations: Floats, masks: Masks) -> None:
        """Refuse a model whose answer depends on more than the position."""
        half, rounding = _TRIAL_ROWS // 2, max(1e-4, 8 * torch.finfo(_any_weights(self.module).dtype).eps)
        together = self._asked(observations[-_TRIAL_ROWS:], masks[-_TRIAL_ROWS:])[-half:]
        if not self.greedy and together.min() >= 0 and torch.allclose(together.sum(dim=1), torch.tensor(1.0), rounding):
            raise CardTennisError("The model returns probabilities. Let it return their logarithms, which are logits.")
        with suppress(RuntimeError):  # a state that was kept for more rows
            if torch.allclose(together, self._asked(observations[-half:], masks[-half:]), rounding, rounding, True):
                return
        raise CardTennisError(f"The model is recurrent or random: one observation got two answers. {WITH_MEMORY}")

    def without_ties(self, observations: Floats, masks: Masks) -> tuple[Floats, Masks]:
        """The positions in which the model and a faithful Bot are bound to agree."""
        if not self.greedy:
            return observations, masks
        scores = self._traced(torch.tensor(observations), torch.tensor(masks))[0].numpy()
        second, best = np.sort(np.where(masks > 0, scores, -np.inf))[:, -2:].T
        tied = best - second < _TIE * np.abs(scores).max(axis=1)
        return observations[~tied], masks[~tied]

    def drops_values(self, observations: Floats, masks: Masks) -> bool:
        """Whether the model gives values, and a normaliser cannot tell their unit."""
        inputs = torch.tensor(observations), torch.tensor(masks)
        return len(self(*inputs)) < len(self._traced(*inputs))

    def _asked(self, observations: Floats, masks: Masks) -> Tensor:
        seen = {"observation": observations, "action_mask": masks}
        for normaliser in self.normalisers:
            seen = normaliser.ask(seen)
        return self._ask(seen, masks).float()

    def _traced(self, observation: Tensor, action_mask: Tensor) -> list[Tensor]:
        seen = {"observation": observation, "action_mask": action_mask}
        for normaliser in self.normalisers:
            seen = normaliser(seen)
        return self._trace(seen, action_mask)

    def _logits(self, scores: Tensor, mask: Tensor) -> Tensor:
        if self.greedy:
            best = torch.where(mask > 0, scores, -torch.inf).argmax(dim=1, keepdim=True)
            mask = torch.arange(mask.shape[1], device=mask.device) == best
            scores = 0 * scores.gather(1, best)  # so that NaN still shows
        return torch.where(mask > 0, scores.float(), ILLEGAL)

    def _ask(self, seen: Seen, masks: Masks) -> Tensor:
        """[row, action]: the scores that the model chooses by, which are logits unless it is greedy."""
        weights = _any_weights(self.module)
        observations = torch.tensor(seen["observation"]).to(weights)
        parts = self._trace({"observation": observations}, torch.tensor(masks, device=weights.device))
        shapes = [tuple(part.shape) if isinstance(part, Tensor) else type(part).__name__ for part in parts]
        fits = shapes[0] == masks.shape and shapes[1:] in ([], [(len(masks),)], [(len(masks), 1)])
        if not fits and len(masks) > 1:  # a squeeze() may take the dimension of a single row, and does no harm
            raise ValueError(f"for {len(masks)} observations it returned {shapes}, not logits or (logits, values)")
        return parts[0]

    def _trace(self, seen: Seen, mask: Tensor) -> list[Tensor]:
        """The same scores, and then any values."""
        result = self.module(seen["observation"], *([mask.to(self._mask_type)] if self._mask_type else []))
        return list(result) if isinstance(result, tuple | list) else [result]


def _any_weights(module: nn.Module) -> Tensor:
    """For the module's device and precision."""
    weights = (item for item in chain(module.parameters(), module.buffers()) if item.is_floating_point())
    return next(weights, torch.zeros(0))


def in_form_of(space: Any, seen: Seen) -> Any:
    """A dict or the bare vector, whichever the space holds."""
    return {name: seen[name] for name in space} if isinstance(space, spaces.Dict) else seen["observation"]


def as_seen(observation: Any) -> Seen:
    return observation if isinstance(observation, dict) else {"observation": observation}


def own_code(*items: Any) -> set[str]:
    """The names of those classes or methods that are the user's, and not the libraries'."""
    own = (one for one in items if getattr(one, "__module__", "").partition(".")[0] not in _LIBRARIES)
    return {getattr(one, "__qualname__", type(one).__name__) for one in own}
