"""What each habit does to the signs that a player gives, counted in play."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from card_tennis_agents.habits.evidence import signs, table_shape
from card_tennis_agents.habits.model import Choices, Style, bent
from card_tennis_agents.players.policy import Policy
from card_tennis_env import BatchEnv, layout
from card_tennis_env.agent import Floats, sample

_GAMES = 4096
_WATCHER = {"slips": 0.15}  # so that the player meets every ball, and not only the champion's
_DOUBT = 3  # imagined signs in each situation, which show no effect: a rare situation then says little


def count_effects(champion: Policy, habits: Sequence[str], shots: int, generator: np.random.Generator) -> Floats:
    """The `effects` of `Styles.updated`, from so many shots with each habit."""
    usual = _counts(champion, {}, 2 * shots, generator) + 0.1
    usual /= usual.sum(axis=1, keepdims=True)
    counts = np.array([_counts(champion, {name: 1}, shots, generator) + _DOUBT * usual for name in habits])
    effects = counts / counts.sum(axis=2, keepdims=True) / usual - 1
    return np.ascontiguousarray(np.moveaxis(effects, 0, -1), np.float32)


def _counts(champion: Policy, style: Style, shots: int, generator: np.random.Generator) -> np.ndarray:
    """[situation, outcome]: the signs that seat 0 sees, with a player of this style in seat 1."""
    rules, counts = champion.rules, np.zeros(table_shape(champion.rules))
    env = BatchEnv(_GAMES, int(generator.integers(2**31)), last_point=True, **rules.options)
    step = env.reset()
    for _ in range(ceil(shots / _GAMES)):
        watching, positions = step.player == 0, step.observation[:, : layout(rules).size]
        found = signs(rules, step.observation[watching])
        np.add.at(counts, (found.situation, found.outcome), 1)
        by_seat = {
            name: np.where(watching[:, None], _WATCHER.get(name, 0), style.get(name, 0)).astype(np.float32)
            for name in (*style, *_WATCHER)
        }
        choices = Choices(rules, positions, step.action_mask)
        probabilities = bent(champion.probabilities(positions, step.action_mask), choices, by_seat)
        step = env.step(sample(probabilities, generator.random(_GAMES, np.float32)))
    return counts
