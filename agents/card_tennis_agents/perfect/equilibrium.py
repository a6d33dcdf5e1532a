"""The equilibrium of a small deck, by discounted counterfactual regret minimisation on the whole tree."""

from collections.abc import Callable
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.agent import Floats, Masks

from ..players.policy import Policy
from ..players.yardsticks import normalised
from ..tree.holdings import Weights, has_tree, holdings
from ..tree.nodes import Nodes
from ..tree.ranges import Range

TOLERANCE = 1e-4  # the two best responses end up no further apart than this
MOST_RANKS = {1: 13, 2: 5, 3: 3}  # by hand size: what is solved in seconds
SIZES = "; ".join(f"--hand-size {size} with --ranks up to {ranks}" for size, ranks in MOST_RANKS.items())
_CHECK_EVERY = 25


def fits(rules: Rules) -> bool:
    return has_tree(rules) and rules.ranks <= MOST_RANKS[rules.hand_size]


class _Level(NamedTuple):
    """All nodes of one depth, and the good shots that lead on from them. A miss is never better than those."""

    nodes: Nodes
    movers: Range  # who have a good card
    hits: Range  # [shot]: the movers after each, by next node; a strategy gives each of these a chance
    actions: NDArray[np.uint8]  # [shot]
    able: Range  # the other player, with a reply, by next node
    stuck: Range  # and with none
    waiting: int  # how many entries those two were taken from


Strategy = list[Weights]  # [depth][shot]


class _Tree:
    def __init__(self, rules: Rules) -> None:
        self._holdings, self.levels = holdings(rules), []
        nodes, movers, waiting = Nodes.root(rules), self._holdings.range(), self._holdings.range()
        while len(movers.held):
            parents, actions = nodes.good_shots(movers)
            later, hits = nodes.after(parents, actions), movers.playing(parents, actions)
            able, stuck = (waiting.holding(parents, later.good_cards(), any_of) for any_of in (True, False))
            self.levels.append(_Level(nodes, movers, hits, hits.each(actions), able, stuck, len(waiting.held)))
            nodes, movers, waiting = later, able, hits

    def reaches(self, strategy: Strategy, player: int) -> list[Weights]:
        """[depth][entry]: the chance of this player's deal and shots, once that depth's shot is played."""
        reach, result = self._holdings.prior, []
        for depth, level in enumerate(self.levels):
            own = depth % 2 == player
            result.append(reach[level.hits.source] * strategy[depth] if own else reach)
            reach = result[-1] if own else reach[level.able.source]
        return result

    def value(self, strategy: Strategy, player: int, choose: Callable[[int, Weights], Weights]) -> float:
        """The player's chance of winning. `choose` turns the values of a depth's shots into its movers'."""
        opposing, values = self.reaches(strategy, 1 - player), np.zeros(0)
        for depth, level in reversed(list(enumerate(self.levels))):
            if depth % 2 == player:
                weights = opposing[depth][level.stuck.source].repeat(2).reshape(-1, 2)
                won = self._holdings.against(level.hits, level.stuck, weights)[:, 0]
                values = choose(depth, won + values if len(values) else won)
            else:
                values = np.bincount(level.able.source, values, level.waiting).astype(float)
        return float(self._holdings.prior @ values)

    def best_response(self, strategy: Strategy, player: int) -> float:
        def best(depth: int, values: Weights) -> Weights:
            top = np.zeros(len(self.levels[depth].movers.held))
            np.maximum.at(top, self.levels[depth].hits.source, values)
            return top

        return self.value(strategy, player, best)

    def shares(self, depth: int, weights: Weights) -> Weights:
        """Each shot's share of its mover's weight; equal shares if there is none."""
        movers, weights = self.levels[depth].hits.source, weights + 1e-30
        shares: Weights = weights / np.bincount(movers, weights)[movers]
        return shares


class Solution(NamedTuple):
    low: float  # the server's share of the points, against a best response
    high: float  # and as the best response
    iterations: int
    keys: NDArray[np.uint64]  # [position], sorted
    probabilities: Floats  # [position, action]


@lru_cache(maxsize=4)
def equilibrium(rules: Rules) -> Solution:
    if not fits(rules):
        raise CardTennisError(f"That game is too large to solve. These fit, without --refill: {SIZES}.")
    tree = _Tree(rules)
    regrets, sums = ([np.zeros(len(level.actions)) for level in tree.levels] for _ in range(2))
    strategy = [tree.shares(depth, regret) for depth, regret in enumerate(regrets)]

    def learn(depth: int, values: Weights) -> Weights:
        movers, regret = tree.levels[depth].hits.source, regrets[depth]
        expected = np.bincount(movers, strategy[depth] * values).astype(float)
        regret += values - expected[movers]
        regret *= np.where(regret > 0, 1 - 1 / (iteration**1.5 + 1), 0.5)
        strategy[depth] = tree.shares(depth, np.maximum(regret, 0))
        return expected

    for iteration in count(1):
        for player in (0, 1):
            tree.value(strategy, player, learn)
            for total, reach in zip(sums[player::2], tree.reaches(strategy, player)[player::2], strict=True):
                total += reach * iteration**2
        if iteration % _CHECK_EVERY == 0:
            average = [tree.shares(depth, total) for depth, total in enumerate(sums)]
            low, high = 1 - tree.best_response(average, 1), tree.best_response(average, 0)
            if high - low < TOLERANCE:
                break
    return Solution(low, high, iteration, *_table(rules, tree, average))


def _table(rules: Rules, tree: _Tree, strategy: Strategy) -> tuple[NDArray[np.uint64], Floats]:
    keys, rows = [], []
    for (nodes, movers, hits, actions, *_), chances in zip(tree.levels, strategy, strict=True):
        observations, masks = nodes.observe(movers.each(np.arange(len(nodes.shots))), movers.held)
        keys.append(_keys(rules, observations))
        rows.append(np.zeros(masks.shape, np.float32))
        rows[-1][hits.source, actions] = chances
    order = np.concatenate(keys).argsort()
    return np.concatenate(keys)[order], np.concatenate(rows)[order]


def _keys(rules: Rules, observations: Floats) -> NDArray[np.uint64]:
    """A 64-bit hash of all but the score."""
    whole = np.rint(observations[:, : layout(rules).start["points"]] * rules.ranks * rules.hand_size)
    salt = np.random.default_rng(0).integers(2**64, size=whole.shape[1], dtype=np.uint64)
    return whole.astype(np.int64).view(np.uint64) @ salt


class Equilibrium(Policy):
    """`equilibrium`: solves the game when it is made."""

    thread_safe = True

    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        super().__init__(rules, seed)
        self._solution = equilibrium(rules.cards_only)

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        table, keys = self._solution, _keys(self.rules, observations)
        rows = np.searchsorted(table.keys[:-1], keys)
        forced_miss = table.keys[rows] != keys
        return np.where(forced_miss[:, None], normalised(masks), table.probabilities[rows])
