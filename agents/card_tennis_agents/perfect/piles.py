"""The value of Random mode, where a point is just a shuffled deck turned up card by card."""

import numpy as np

from card_tennis_env import Rules
from card_tennis_env.batch.tables import good_replies

TOLERANCE = 1e-6  # well above how far the merging below moves the value
_RARE = 2e-8


def server_value(rules: Rules, phase: float = 0.5) -> float:
    """Add up every rally, shot by shot. A state is the ball and how many cards of each rank have gone.

    Long rallies lead to billions of states, so neighbours rarer than _RARE pool their chances in one of them,
    which `phase` picks. No chance is dropped.
    """
    cards, digits = len(rules.deck), 5 ** np.arange(rules.ranks + 1)  # the last digit is the ball
    states, chances, value = np.zeros(1, np.int64), np.ones(1), 0.0
    for shot in range(cards):
        balls, gone = np.divmod(states, digits[-1])
        left = 4 - gone[:, None] // digits[:-1] % 5
        rows, ranks = np.nonzero(good_replies(rules)[rules.direction(shot) + 1, balls] * left)
        onward = chances[rows] * left[rows, ranks] / (cards - shot)
        if shot % 2:  # the receiver's miss. If all cards are good, the server runs out first, and loses.
            value += chances.sum() - onward.sum()
        states, same = np.unique(ranks * digits[-1] + gone[rows] + digits[ranks], return_inverse=True)
        chances = np.bincount(same, onward, len(states)).astype(float)
        marks = np.floor(np.cumsum(np.where(chances < _RARE, chances, 0)) / _RARE + phase)
        kept = (chances >= _RARE) | (np.diff(marks, prepend=0) > 0)
        states, chances = states[kept], np.maximum(chances[kept], _RARE)
    return float(value)
