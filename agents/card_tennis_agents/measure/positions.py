"""Positions from real play, and what they show about an agent that has `probabilities`."""

from functools import cache

import numpy as np

from card_tennis_env import Agent, BatchEnv, Rules, layout
from card_tennis_env.agent import Floats, Masks, chances, sample
from card_tennis_env.encoding.symmetry import OPPONENT, OWN, swap_hands

from ..players.baselines import Heuristic, Uniform

_GAMES, _SHOTS, _EVERY = 256, 400, 16  # long enough to reach a third set, few enough to take a moment
_CARE = 4  # careful shots to each careless one: long rallies need the first, odd positions the second
_TOLERANCE = 1e-4  # above the rounding of a network, below any change of play that matters


def real_positions(rules: Rules) -> tuple[Floats, Masks]:
    """Always the same 6,400 observations and masks, from all stages of matches. The caller may edit them."""
    observations, masks = _played(rules.cards_only)
    return observations.copy(), masks.copy()


def reads_score(agent: Agent, rules: Rules) -> bool:
    """Whether its play changes with the score. One that does not repeat itself is taken to."""
    observations, masks = _played(rules.cards_only)
    at_love_all = layout(rules).at_love_all(observations)
    return not _same(chances(agent, rules, observations, masks), chances(agent, rules, at_love_all, masks))


def is_symmetric(agent: Agent, rules: Rules) -> bool:
    """Whether it plays the same when either player's left and right change names."""
    observations, masks = _played(rules.cards_only)
    plain = chances(agent, rules, observations, masks)
    return all(
        _same(chances(agent, rules, observations @ matrix, masks[:, actions]), plain[:, actions])
        for matrix, actions in (swap_hands(rules, OWN), swap_hands(rules, OPPONENT))
    )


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


def _same(first: Floats, second: Floats) -> bool:
    return bool(np.abs(first - second).max() < _TOLERANCE)
