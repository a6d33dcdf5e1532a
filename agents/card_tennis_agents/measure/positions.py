"""Positions from real play, to try a model or an export on."""

from functools import cache

import numpy as np

from card_tennis_env import BatchEnv, BatchStep, Rules, layout
from card_tennis_env.agent import Floats, Masks, sample

from ..players.baselines import Heuristic, Uniform

_GAMES, _SHOTS, _EVERY = 256, 400, 16  # long enough to reach a third set, few enough to take a moment
_MATCHES, _TURNS = 16, 400  # more turns than nearly any best of three has
_CARE = 4  # careful shots to each careless one: long rallies need the first, odd positions the second


def example_positions(rules: Rules, last_point: bool = False) -> tuple[Floats, Masks]:
    """Always the same 6,400 observations and masks, from all stages of matches. The caller may edit them."""
    observations, masks = _positions(rules.cards_only)
    return observations[:, : layout(rules, last_point).size].copy(), masks.copy()


def example_turns(rules: Rules) -> tuple[Floats, Masks]:
    """[turn, game, ...]: seat 0's 6,400 turns in order, with the last point. Where a match ends, the next goes on."""
    steps = _played(rules.cards_only, _MATCHES, 3 * _TURNS)
    observations, masks, players = (np.stack(field) for field in list(zip(*steps, strict=True))[:3])
    own_steps = np.argsort(players, axis=0, kind="stable")[:_TURNS], np.arange(_MATCHES)
    return observations[own_steps], masks[own_steps]


@cache
def _positions(rules: Rules) -> tuple[Floats, Masks]:
    kept = _played(rules, _GAMES, _SHOTS)[::_EVERY]
    return np.vstack([step.observation for step in kept]), np.vstack([step.action_mask for step in kept])


def _played(rules: Rules, games: int, shots: int) -> list[BatchStep]:
    env, generator = BatchEnv(games, last_point=True, **rules.options), np.random.default_rng(0)
    careful, careless = Heuristic(rules), Uniform(rules)
    steps = [env.reset()]
    while len(steps) < shots:
        position = steps[-1].observation[:, : layout(rules).size], steps[-1].action_mask
        weights = _CARE * careful.probabilities(*position) + careless.probabilities(*position)
        steps.append(env.step(sample(weights, generator.random(games, np.float32))))
    return steps
