"""The equilibrium of a small tree, by discounted counterfactual regret minimisation (Brown and Sandholm, 2019)."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from card_tennis_env import Rules

from ..tree.holdings import Weights, holdings
from ..tree.plies import plies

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
