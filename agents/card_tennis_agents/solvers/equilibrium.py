"""The equilibrium of a small deck, by discounted counterfactual regret minimisation (Brown and Sandholm, 2019)."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import count
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.game import Message

from ..baselines import normalised
from ..methods import Method, method_for
from ..policy import Policy
from ..tree.nodes import plies, tree_size
from ..tree.ranges import Weights, holdings

TOLERANCE = 1e-4  # the two best responses end up no further apart than this
SOLVABLE = 1e7  # the largest `tree_size` that is solved: it takes up to a minute, and a gigabyte
_SIZES = Message(
    "--hand-size 1 with --ranks up to 13; --hand-size 2 with up to 6, or 5 with --ties good; "
    "--hand-size 3 with up to 4, and ties that miss"
)
_CHECK_EVERY = 25  # iterations; a check costs about as much as one

Strategy = list[Weights]  # [depth][shot]: its probability
SERVER, RECEIVER = 0, 1
# The paper's recommended discounts: for gains, for losses, and for the average strategy.
_ALPHA, _LOSSES_KEPT, _GAMMA = 1.5, 0.5, 2


class Tree:
    def __init__(self, rules: Rules) -> None:
        self._holdings, self.plies = holdings(rules), list(plies(rules))

    def reaches(self, strategy: Strategy, player: int) -> list[Weights]:
        """[depth][entry]: the probability of this player's deal and shots, once that depth's shot is played."""
        reach, result = self._holdings.prior, []
        for depth, ply in enumerate(self.plies):
            if depth % 2 == player:
                reach = reach[ply.hits.source] * strategy[depth]
                result.append(reach)
            else:
                result.append(reach)
                reach = reach[ply.able.source]
        return result

    def value(self, strategy: Strategy, player: int, choose: Callable[[int, Weights], Weights]) -> float:
        """The player's probability of winning. `choose` turns the values of a depth's shots into its movers'."""
        opposing, values = self.reaches(strategy, 1 - player), np.zeros(0)
        for depth, ply in reversed(list(enumerate(self.plies))):
            if depth % 2 == player:
                stuck = opposing[depth][ply.stuck.source]
                won = self._holdings.reach_met(ply.hits, ply.stuck, stuck)
                values = choose(depth, won + values if len(values) else won)
            else:
                values = np.bincount(ply.able.source, values, ply.waiting.entries).astype(float)
        return float(self._holdings.prior @ values)

    def best_response(self, strategy: Strategy, player: int) -> float:
        def best(depth: int, values: Weights) -> Weights:
            top = np.zeros(self.plies[depth].movers.entries)
            np.maximum.at(top, self.plies[depth].hits.source, values)
            return top

        return self.value(strategy, player, best)

    def shares(self, depth: int, weights: Weights) -> Weights:
        """Each shot's share of its mover's weight; equal shares if there is none."""
        movers, weights = self.plies[depth].hits.source, weights + 1e-30
        return weights / np.bincount(movers, weights)[movers]


def average_strategies(tree: Tree, every: int) -> Iterator[tuple[int, Strategy]]:
    """After every so many iterations, their number and the average strategy, which tends to an equilibrium."""
    regrets = [np.zeros(ply.hits.entries) for ply in tree.plies]
    sums = [np.zeros(ply.hits.entries) for ply in tree.plies]
    strategy = [tree.shares(depth, regret) for depth, regret in enumerate(regrets)]

    def match_regrets(depth: int, values: Weights) -> Weights:
        movers, regret = tree.plies[depth].hits.source, regrets[depth]
        expected = np.bincount(movers, strategy[depth] * values).astype(float)
        regret += values - expected[movers]
        regret *= np.where(regret > 0, 1 - 1 / (iteration**_ALPHA + 1), _LOSSES_KEPT)
        strategy[depth] = tree.shares(depth, np.maximum(regret, 0))
        return expected

    for iteration in count(1):
        for player in (SERVER, RECEIVER):
            tree.value(strategy, player, match_regrets)
            for total, reach in zip(sums[player::2], tree.reaches(strategy, player)[player::2], strict=True):
                total += reach * iteration**_GAMMA
        if iteration % every == 0:
            yield iteration, [tree.shares(depth, total) for depth, total in enumerate(sums)]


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
