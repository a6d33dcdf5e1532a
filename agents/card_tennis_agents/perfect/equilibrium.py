"""The equilibrium of a small deck, as a table and as an agent."""

from functools import lru_cache
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.game.errors import Message

from ..methods import Method, method_for
from ..players.baselines import normalised
from ..players.policy import Policy
from ..tree.plies import tree_size
from .cfr import RECEIVER, SERVER, Strategy, Tree, average_strategies

TOLERANCE = 1e-4  # the two best responses end up no further apart than this
SOLVABLE = 1e7  # the largest `tree_size` that is solved: it takes up to a minute, and a gigabyte
_SIZES = Message(
    "--hand-size 1 with --ranks up to 13; --hand-size 2 with up to 6, or 5 with --ties good; "
    "--hand-size 3 with up to 4, and ties that miss"
)
_CHECK_EVERY = 25  # iterations; a check costs about as much as one


class StrategyTable(NamedTuple):
    low: float  # the server's share of the points, against a best response
    high: float  # and as the best response
    iterations: int
    keys: NDArray[np.uint64]  # [position], sorted
    probabilities: Floats  # [position, action]


def size_of(rules: Rules, most: float = SOLVABLE) -> float:
    """The size of the tree to solve. Infinity if it is over `most`, or if these rules have no such tree."""
    return tree_size(rules.cards_only, most) if method_for(rules) is Method.TREE else inf


@lru_cache(maxsize=4)
def equilibrium(rules: Rules, tolerance: float = TOLERANCE) -> StrategyTable:
    if size_of(rules) == inf:
        if method_for(rules) is Method.TREE:
            raise CardTennisError(
                "That game is too large to solve. These fit, where each point has a new deal: {}.", _SIZES
            )
        raise CardTennisError("No method solves that game. These fit, where each point has a new deal: {}.", _SIZES)
    tree = Tree(rules)
    strategies, low, high = average_strategies(tree, _CHECK_EVERY), 0.0, 1.0
    while high - low >= tolerance:
        iterations, strategy = next(strategies)
        low, high = 1 - tree.best_response(strategy, RECEIVER), tree.best_response(strategy, SERVER)
    return StrategyTable(low, high, iterations, *_by_position(rules, tree, strategy))


class Equilibrium(Policy):
    """`equilibrium`: solves the game when it is made."""

    name = "equilibrium"
    thread_safe = ignores_score = True

    def __init__(self, rules: Rules, seed: int | None = None, tolerance: float = TOLERANCE) -> None:
        super().__init__(rules, seed)
        self._table = equilibrium(rules.cards_only, tolerance)

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        self._check_batch(observations, masks)
        table, keys = self._table, _keys(self.rules, observations)
        rows = np.searchsorted(table.keys[:-1], keys)
        forced_miss = table.keys[rows] != keys
        return np.where(forced_miss[:, None], normalised(masks), table.probabilities[rows])


def _by_position(rules: Rules, tree: Tree, strategy: Strategy) -> tuple[NDArray[np.uint64], Floats]:
    keys, rows = [], []
    for ply, probabilities in zip(tree.plies, strategy, strict=True):
        observations, masks = ply.nodes.observe(ply.movers.nodes, ply.movers.held)
        keys.append(_keys(rules, observations))
        rows.append(np.zeros(masks.shape, np.float32))
        rows[-1][ply.hits.source, ply.actions] = probabilities
    order = np.concatenate(keys).argsort()
    return np.concatenate(keys)[order], np.concatenate(rows)[order]


def _keys(rules: Rules, observations: Floats) -> NDArray[np.uint64]:
    """A 64-bit hash of all but the score."""
    cards = observations[:, layout(rules).card_columns]
    whole = np.rint(cards * rules.ranks * rules.hand_size)  # heights and sizes are fractions of these two
    salt = np.random.default_rng(0).integers(2**64, size=whole.shape[1], dtype=np.uint64)
    return whole.astype(np.int64).view(np.uint64) @ salt
