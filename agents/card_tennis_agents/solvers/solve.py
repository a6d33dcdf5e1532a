"""What a serve is worth under perfect play."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import BatchEnv, Rules
from card_tennis_env.agent import checked_rules
from card_tennis_env.engine import good_replies
from card_tennis_env.game import SUITS

from ..estimates import Estimate, Totals, around
from ..methods import Method, method_for
from ..tree.ranges import Weights
from .equilibrium import TOLERANCE, equilibrium
from .minimax import Minimax

_DEALS_AT_ONCE, _ROUNDS = 25_000, 80  # two million deals give ±0.0005
POOLING_ERROR = 1e-6  # well above how far `_pooled` moves the value
_RARE = 2e-8  # a smaller one moves the value less, and keeps more states
_SUITS = len(SUITS)

Rallies = NDArray[np.int64]  # in base 5: a digit for each rank, which counts its cards gone, and on top the ball


@dataclass(frozen=True)
class Solution:
    """What `solve` found. `server_value` is the share of points that the server wins under perfect play.

    If it was `sampled`, its interval is a 95% one, and otherwise a bound. `method` says how it was found.
    """

    server_value: Estimate
    method: str
    sampled: bool = False


def solve(rules: Rules, *, seed: int = 0) -> Solution:
    """Work out perfect play, in Random mode, with open hands or on a small deck.

    `load("equilibrium", rules)` plays that way.
    """
    match method_for(checked_rules(rules)):
        case Method.LUCK:
            return Solution(around(server_value(rules), POOLING_ERROR), "a sum over all rallies")
        case Method.MINIMAX:
            return _by_minimax(rules, seed)
    low, high, iterations, *_ = equilibrium(rules.cards_only, TOLERANCE)  # or it says what would fit
    return Solution(Estimate((low + high) / 2, low, high), f"{iterations} iterations of regret minimisation")


def _by_minimax(rules: Rules, seed: int) -> Solution:
    size = _DEALS_AT_ONCE // 3 ** max(rules.hand_size - 3, 0)  # each further card makes a deal that much slower
    env, minimax, totals = BatchEnv(size, seed, **rules.cards_only.options), Minimax(rules), Totals(2)
    for _ in range(_ROUNDS):
        deals = env.reset()
        won = minimax.winning_shots(deals.observation, deals.action_mask).any(axis=1)
        totals.add(np.column_stack([won, np.ones(size)]))
    return Solution(totals.ratio((0, 1)), f"a full search of {totals.rows:,} deals", sampled=True)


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
