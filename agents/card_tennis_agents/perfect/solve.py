"""What a serve is worth under perfect play."""

from typing import NamedTuple

import numpy as np

from card_tennis_env import BatchEnv, Rules

from ..estimates import Estimate, Totals
from . import piles
from .equilibrium import equilibrium
from .search import Search

_DEALS_AT_ONCE, _ROUNDS = 25_000, 80


class Value(NamedTuple):
    server_value: Estimate  # the share of points that the server wins
    method: str
    sampled: bool = False  # if not, the interval is a bound


def solve(rules: Rules, seed: int = 0) -> Value:
    if not rules.classic:
        value = piles.server_value(rules)
        return Value(Estimate(value, value - piles.TOLERANCE, value + piles.TOLERANCE), "a sum over all rallies")
    if rules.open_hands and not rules.refill:
        return _by_search(rules, seed)
    low, high, iterations, *_ = equilibrium(rules.cards_only)
    return Value(Estimate((low + high) / 2, low, high), f"{iterations} iterations of regret minimisation")


def _by_search(rules: Rules, seed: int) -> Value:
    size = _DEALS_AT_ONCE // 3 ** max(rules.hand_size - 3, 0)  # each further card makes a search that much longer
    env, search, totals = BatchEnv(size, seed, **rules.card_rules), Search(rules), Totals(2)
    for _ in range(_ROUNDS):
        deals = env.reset()
        won = search.winning_shots(deals.observation, deals.action_mask).any(axis=1)
        totals.add(np.column_stack([won, np.ones(size)]))
    return Value(totals.ratio((0, 1)), f"a full search of {totals.rows:,} deals", sampled=True)
