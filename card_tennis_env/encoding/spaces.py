"""The Gymnasium spaces of the game. Each call makes a new one, with a generator of its own."""

import numpy as np
from gymnasium import spaces

from ..game.actions import action_count
from ..game.rules import Rules
from .layout import layout, state_layout


def action_space(rules: Rules) -> spaces.Space[np.int64]:
    return spaces.Discrete(action_count(rules))


def vector_space(rules: Rules, last_point: bool = False) -> spaces.Box:
    plan = layout(rules, last_point)
    return spaces.Box(plan.low, plan.high, dtype=np.float32)


def state_space(rules: Rules) -> spaces.Box:
    return spaces.Box(state_layout(rules).low, state_layout(rules).high, dtype=np.float32)


def observation_space(rules: Rules, last_point: bool = False) -> spaces.Dict:
    mask = spaces.Box(0, 1, (action_count(rules),), np.int8)
    return spaces.Dict(observation=vector_space(rules, last_point), action_mask=mask)
