"""Positions from real play, and what they show about how an agent thinks."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Agent, BatchEnv, Rules, layout
from card_tennis_env.agent import Floats, Masks, chances, choose, reseed, sample
from card_tennis_env.encoding.symmetry import OPPONENT, OWN, swap_hands

from ..players.yardsticks import Heuristic, Uniform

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
    """Whether its play changes with the score. One that cannot be made to repeat itself is taken to."""
    observations, masks = real_positions(rules)
    at_love = observations.copy()
    at_love[:, layout(rules).start["points"] :] = 0

    def play(vectors: Floats) -> NDArray[Any]:
        if hasattr(agent, "probabilities"):
            return chances(agent, rules, vectors, masks)
        reseed(agent, 0)
        return choose(agent, rules, vectors, masks, np.random.default_rng(0))

    return not _same(play(observations), play(at_love))


def is_symmetric(agent: Agent, rules: Rules) -> bool:
    """Whether it plays the same when either player's left and right change names."""
    observations, masks = real_positions(rules)
    plain = chances(agent, rules, observations, masks)
    return all(
        _same(chances(agent, rules, observations @ matrix, masks[:, actions]), plain[:, actions])
        for matrix, actions in (swap_hands(rules, OWN), swap_hands(rules, OPPONENT))
    )


def _same(first: Floats, second: Floats) -> bool:
    return bool(np.abs(first - second).max() < _TOLERANCE)
