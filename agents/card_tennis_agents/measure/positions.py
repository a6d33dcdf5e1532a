"""Positions from real play, to try a model or an export on."""

from functools import cache

import numpy as np

from card_tennis_env import BatchEnv, Rules
from card_tennis_env.agent import Floats, Masks, sample

from ..players.baselines import Heuristic, Uniform

_GAMES, _SHOTS, _EVERY = 256, 400, 16  # long enough to reach a third set, few enough to take a moment
_CARE = 4  # careful shots to each careless one: long rallies need the first, odd positions the second


def real_positions(rules: Rules) -> tuple[Floats, Masks]:
    """Always the same 6,400 observations and masks, from all stages of matches. The caller may edit them."""
    observations, masks = _played(rules.cards_only)
    return observations.copy(), masks.copy()


@cache
def _played(rules: Rules) -> tuple[Floats, Masks]:
    env, generator = BatchEnv(_GAMES, **rules.options), np.random.default_rng(0)
    careful, careless = Heuristic(rules), Uniform(rules)
    steps = [env.reset()]
    while len(steps) < _SHOTS:
        position = steps[-1].observation, steps[-1].action_mask
        weights = _CARE * careful.probabilities(*position) + careless.probabilities(*position)
        steps.append(env.step(sample(weights, generator.random(_GAMES, np.float32))))
    kept = steps[::_EVERY]
    return np.vstack([step.observation for step in kept]), np.vstack([step.action_mask for step in kept])
