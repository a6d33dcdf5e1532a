"""The Gymnasium spaces of the game. Each call makes a new one, with a generator of its own."""

from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space

from .game.actions import action_count
from .game.rules import Rules
from .observation import layout, state_layout


class ActionSpace(spaces.Discrete):
    """The action space of every environment: a `Discrete` that knows its rules, and whose `sample` takes any mask.

    Stable-Baselines3 saves it with a model, so a loaded model still says which rules it was made for.
    """

    __module__ = "card_tennis_env"  # which pickles name, wherever this file goes
    _options: dict[str, Any] | None = None  # plain values, for the same reason

    def __init__(self, rules: Rules) -> None:
        super().__init__(action_count(rules))
        self._options = rules.options

    @property
    def rules(self) -> Rules | None:
        """The rules of its environment. This is None in a model from a release that did not save them."""
        return None if self._options is None else Rules(**self._options)

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return super().sample(_as_int8(mask), probability)


class _BatchOfActions(spaces.MultiDiscrete):
    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return super().sample(None if mask is None else tuple(map(_as_int8, mask)), probability)


@batch_space.register(ActionSpace)
def _batch_of_actions(space: ActionSpace, n: int = 1) -> _BatchOfActions:
    return _BatchOfActions(np.full(n, space.n), seed=deepcopy(space.np_random))


def _as_int8(mask: Any) -> Any:
    """Convert what `action_masks()` gives. Gymnasium's own spaces take only int8, and tuples of it."""
    return mask.astype(np.int8) if isinstance(mask, np.ndarray) and mask.dtype == bool else mask


def vector_space(rules: Rules, last_point: bool = False) -> spaces.Box:
    plan = layout(rules, last_point)
    return spaces.Box(plan.low, plan.high, dtype=np.float32)


def state_space(rules: Rules) -> spaces.Box:
    return spaces.Box(state_layout(rules).low, state_layout(rules).high, dtype=np.float32)


def observation_space(rules: Rules, last_point: bool = False) -> spaces.Dict:
    mask = spaces.Box(0, 1, (action_count(rules),), np.int8)
    return spaces.Dict(observation=vector_space(rules, last_point), action_mask=mask)
