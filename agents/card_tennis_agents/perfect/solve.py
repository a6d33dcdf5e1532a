"""What a serve is worth under perfect play."""

from dataclasses import dataclass

import numpy as np

from card_tennis_env import BatchEnv, Rules
from card_tennis_env.agent import checked_rules

from ..estimates import Estimate, Totals
from ..methods import Method, method_for
from .equilibrium import TOLERANCE, equilibrium
from .piles import POOLING_ERROR, server_value
from .search import Search

_DEALS_AT_ONCE, _ROUNDS = 25_000, 80  # two million deals give ±0.0005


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
            value = server_value(rules)
            return Solution(Estimate(value, value - POOLING_ERROR, value + POOLING_ERROR), "a sum over all rallies")
        case Method.SEARCH:
            return _by_search(rules, seed)
    low, high, iterations, *_ = equilibrium(rules.cards_only, TOLERANCE)  # or it says what would fit
    return Solution(Estimate((low + high) / 2, low, high), f"{iterations} iterations of regret minimisation")


def _by_search(rules: Rules, seed: int) -> Solution:
    size = _DEALS_AT_ONCE // 3 ** max(rules.hand_size - 3, 0)  # each further card makes a search that much longer
    env, search, totals = BatchEnv(size, seed, **rules.cards_only.options), Search(rules), Totals(2)
    for _ in range(_ROUNDS):
        deals = env.reset()
        won = search.winning_shots(deals.observation, deals.action_mask).any(axis=1)
        totals.add(np.column_stack([won, np.ones(size)]))
    return Solution(totals.ratio((0, 1)), f"a full search of {totals.rows:,} deals", sampled=True)
