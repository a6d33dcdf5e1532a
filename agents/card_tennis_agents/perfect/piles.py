"""The value of Random mode, where a point is just a shuffled deck turned up card by card."""

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Rules
from card_tennis_env.batch.tables import good_replies
from card_tennis_env.game.cards import SUITS

from ..tree.holdings import Weights

POOLING_ERROR = 1e-6  # well above how far the pooling below moves the value
_RARE = 2e-8  # a smaller one moves the value less, and keeps more states
_SUITS = len(SUITS)

Rallies = NDArray[np.int64]  # in base 5: a digit for each rank, which counts its cards gone, and on top the ball


def server_value(rules: Rules, phase: float = 0.5) -> float:
    """Add up every rally, shot by shot. `phase` picks which of the rare states are kept."""
    cards = len(rules.deck)
    rank_digits, ball_digit = (_SUITS + 1) ** np.arange(rules.ranks), (_SUITS + 1) ** rules.ranks
    states, probabilities, value = np.zeros(1, np.int64), np.ones(1), 0.0
    for shot in range(cards):
        balls, gone = np.divmod(states, ball_digit)
        left = _SUITS - gone[:, None] // rank_digits % (_SUITS + 1)  # [state, rank index]
        rows, played = np.nonzero(good_replies(rules)[rules.direction(shot) + 1, balls] * left)
        onward = probabilities[rows] * left[rows, played] / (cards - shot)
        if shot % 2:  # the receiver's miss. If all cards are good, the server runs out first, and loses.
            value += probabilities.sum() - onward.sum()
        states, same = np.unique(played * ball_digit + gone[rows] + rank_digits[played], return_inverse=True)
        states, probabilities = _pooled(states, np.bincount(same, onward, len(states)).astype(float), phase)
    return float(value)


def _pooled(states: Rallies, probabilities: Weights, phase: float) -> tuple[Rallies, Weights]:
    """Long rallies lead to billions of states, so rare neighbours pool all their probability in one of them."""
    ticks = np.floor(np.cumsum(np.where(probabilities < _RARE, probabilities, 0)) / _RARE + phase)
    kept = (probabilities >= _RARE) | (np.diff(ticks, prepend=0) > 0)
    return states[kept], np.maximum(probabilities[kept], _RARE)
