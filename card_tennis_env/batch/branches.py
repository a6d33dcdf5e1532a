"""Batches that start in the middle of a point, for those who look ahead."""

from collections.abc import Sequence
from copy import copy
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..game.cards import SUITS, Side
from ..game.view import View
from .engine import BatchStep, Seeds
from .env import BatchEnv
from .state import NO_SERVER
from .tables import packed_shot

Ranks = NDArray[np.intp]  # rank indices


class Branches(BatchEnv):
    def fork(self, games: NDArray[np.intp]) -> Self:
        """A new batch of copies of these games."""
        other = copy(self)
        other.num_envs, other.engine = len(games), self.engine.fork(games)
        return other

    def lay_out(self, view: View, hands: Sequence[Ranks], stock: Ranks, seeds: Seeds) -> BatchStep:
        """Put every game at this Classic view, at love-all, with its own guess at the hidden cards.

        `hands` is by [2 * seat + side][game, place], and `stock` by [game, place].
        """
        self.engine.start(seeds, servers=view.score.server, mirrored=False, decks=None)
        games = self.engine.games
        games["first_server"], games["mover"] = NO_SERVER, view.mover
        for slot, hand in enumerate(hands):
            games["sizes"][:, slot] = hand.shape[1]
            games["hands"][:, slot, : hand.shape[1]] = _any_card(hand)
        games["stock_size"] = stock.shape[1]
        games["stock"][:, : stock.shape[1]] = _any_card(stock)
        _lay_out_played_cards(games, view)
        return self.engine.look()


def _lay_out_played_cards(games: NDArray[np.void], view: View) -> None:
    lowest = view.rules.lowest
    games["length"] = len(view.shots)
    for number, (card, hand, aim) in enumerate(view.shots):
        games["shots"][:, number] = packed_shot(card.rank - lowest, hand or Side.LEFT, aim or Side.LEFT)
        games["played"][:, number] = _any_card(card.rank - lowest)
    games["discard_size"] = len(view.discards)
    games["discards"][:, : len(view.discards)] = _any_card([card.rank - lowest for card in view.discards])
    for slot, last in enumerate(chain(*view.last_cards)):
        if last is None:
            continue
        games["last_cards"][:, slot] = last.card.rank - lowest + 1
        if last.missed:
            games["missed_balls"][:, slot] = (last.missed.rank - lowest + 1) * last.direction


def _any_card(rank_indices: ArrayLike) -> NDArray[np.intp]:
    """A card of each rank. Suits never matter."""
    return np.asarray(rank_indices, np.intp) * len(SUITS)
