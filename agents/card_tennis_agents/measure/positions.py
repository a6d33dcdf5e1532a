"""Positions from real play, and what they show about how an agent thinks."""

from functools import cache

import numpy as np

from card_tennis_env import Agent, BatchEnv, Rules, layout
from card_tennis_env.agent import Floats, Masks, chances, sample
from card_tennis_env.symmetry import OPPONENT, OWN, swap_hands

from ..yardsticks import Heuristic, Uniform

_GAMES, _SHOTS, _EVERY = 256, 400, 16
_TOLERANCE = 1e-4


@cache
def real_positions(rules: Rules) -> tuple[Floats, Masks]:
    """Always the same 6,400 observations and masks, from all stages of matches with some careless shots."""
    env, generator = BatchEnv(_GAMES, **rules.card_rules), np.random.default_rng(0)
    careful, careless = Heuristic(rules), Uniform(rules)
    steps = [env.reset()]
    while len(steps) < _SHOTS:
        position = steps[-1].observation, steps[-1].action_mask
        weights = 4 * careful.probabilities(*position) + careless.probabilities(*position)
        steps.append(env.step(sample(weights, generator.random(_GAMES, np.float32))))
    kept = steps[::_EVERY]
    return np.vstack([step.observation for step in kept]), np.vstack([step.action_mask for step in kept])


def reads_score(agent: Agent, rules: Rules) -> bool:
    """Whether its probabilities change with the score. An agent that states none is taken not to."""
    if not hasattr(agent, "probabilities"):
        return False
    observations, masks = real_positions(rules)
    at_love = observations.copy()
    at_love[:, layout(rules).start["points"] :] = 0
    return not _same(chances(agent, rules, observations, masks), chances(agent, rules, at_love, masks))


def is_even_handed(agent: Agent, rules: Rules) -> bool:
    """Whether it plays the same when either player's left and right change names."""
    observations, masks = real_positions(rules)
    plain = chances(agent, rules, observations, masks)
    return all(
        _same(chances(agent, rules, observations @ matrix, masks[:, actions]), plain[:, actions])
        for matrix, actions in (swap_hands(rules, OWN), swap_hands(rules, OPPONENT))
    )


def _same(first: Floats, second: Floats) -> bool:
    return bool(np.abs(first - second).max() < _TOLERANCE)
