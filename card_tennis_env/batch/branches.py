"""Batches that start in the middle of a point, for those who look ahead."""

from copy import copy
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..game.view import View
from .env import BatchEnv, BatchStep
from .state import NO_SERVER

Ranks = NDArray[np.intp]  # 0 is the lowest in the deck


class Branches(BatchEnv):
    def fork(self, games: NDArray[np.intp]) -> Self:
        """A new batch of copies of these games."""
        other = copy(self)
        other.num_envs, other._everyone = len(games), np.ones(len(games), bool)
        other._games, other._set_deals, other._legal = (self._games[games], self._set_deals[games], self._legal[games])
        return other

    def lay_out(self, view: View, hands: list[Ranks], stock: Ranks, seeds: NDArray[np.uint64]) -> BatchStep:
        """Put every game at this Classic view, at love-all, with its own guess at the hidden cards.

        `hands` is by [2 * seat + side][game, place], and `stock` by [game, place].
        """
        self.reset(seeds, servers=view.score.server)
        games, lowest = self._games, self.rules.lowest
        games["first_server"], games["mover"] = NO_SERVER, view.mover
        for slot, hand in enumerate(hands):
            games["sizes"][:, slot], games["hands"][:, slot, : hand.shape[1]] = hand.shape[1], 4 * hand
        shots = [(card.rank - lowest) * 4 + (hand or 0) * 2 + (aim or 0) for card, hand, aim in view.shots]
        discards = [4 * (card.rank - lowest) for card in view.discards]
        for name, size, cards in (("shots", "length", shots), ("discards", "discard_size", discards)):
            games[size], games[name][:, : len(cards)] = len(cards), cards
        games["stock_size"], games["stock"][:, : stock.shape[1]] = stock.shape[1], 4 * stock
        games["played"] = games["shots"]  # the right ranks, and suits never matter
        for slot, last in enumerate(last for seat in view.last_cards for last in seat):
            if last:
                games["last_cards"][:, slot] = last.card.rank - lowest + 1
            if last and last.missed:
                games["missed_balls"][:, slot] = (last.missed.rank - lowest + 1) * last.direction
        return self._look()
