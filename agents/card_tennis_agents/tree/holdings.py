"""Every way that a player can be dealt two hands, and how one player's cards rule out the other's."""

from functools import cache, lru_cache
from itertools import combinations_with_replacement
from math import comb
from typing import NamedTuple, Self

import numpy as np
from numba import uint64 as u
from numpy.typing import NDArray

from card_tennis_env import Rules
from card_tennis_env.batch.compiled import Array, compiled, inlined
from card_tennis_env.game.cards import SUITS

from .ranges import COUNT_BITS, FULL_COUNT, Indices, Packed, Range, pack

Weights = NDArray[np.float64]
_SUITS = len(SUITS)
_BASE = _SUITS + 1  # a set of cards is named by its count of each rank, read as the digits of a number in this base
_PAIRS_AN_ENTRY = 12  # so many pairs cost about as much as one entry's subsets
_WAYS = np.array([[comb(cards, taken) for taken in range(_BASE)] for cards in range(_BASE)], float)


class Cards(NamedTuple):
    """Each deal's cards, ready for the chance that another deal has none of them."""

    ranks: Array  # [deal, card]: its rank index
    suits: Array  # [deal, card]: how many suits of that rank the cards before it have left free
    counts: Array  # [deal, rank index]
    scale: Array  # [deal]

    @classmethod
    def of(cls, ranks: Indices, in_deck: int, no_card_shared: float) -> Self:
        suits = _SUITS - np.tril(ranks[:, :, None] == ranks[:, None], -1).sum(axis=2)
        counts = np.eye(in_deck, dtype=np.int8)[ranks].sum(axis=1, dtype=np.int8)
        return cls(ranks.astype(np.uint8), suits.astype(np.int8), counts, 1 / suits.prod(axis=1) / no_card_shared)


class Holdings:
    """Get one from `holdings(rules)`."""

    def __init__(self, ranks: int, hand_size: int) -> None:
        self._ranks = ranks
        hands = np.array(list(combinations_with_replacement(range(ranks), hand_size)))
        counts = np.eye(ranks, dtype=np.uint8)[hands].sum(axis=1, dtype=np.uint8)  # [hand, rank index]
        left, right = np.nonzero((counts[:, None] + counts).max(axis=2) <= _SUITS)
        ways = (_WAYS[_SUITS, counts[left]] * _WAYS[_SUITS - counts[left], counts[right]]).prod(axis=1)
        self.prior: Weights = ways / ways.sum()  # [holding]: the chance of being dealt it
        self.held = pack(np.hstack([counts[left], counts[right]]))
        self._in_order = np.argsort(self.held)

        digits = _BASE ** np.hstack([hands[left], hands[right]])  # [holding, place]
        _, first, dealt = np.unique(digits.sum(axis=1), return_index=True, return_inverse=True)
        self._dealt = dealt.astype(np.int32)
        deck, cards = _SUITS * ranks, 2 * hand_size
        self.no_card_shared = comb(deck - cards, cards) / comb(deck, cards)  # by two deals from separate decks
        self._subsets, terms = _inclusion_exclusion(digits[first], ranks)
        self._terms = terms / self.no_card_shared
        self.cards = Cards.of(np.hstack([hands[left], hands[right]])[first], ranks, self.no_card_shared)

    def range(self, chosen: Indices | None = None) -> Range:
        """One node, with these holdings or all."""
        chosen = np.arange(len(self.held)) if chosen is None else chosen
        return Range(np.array([0, len(chosen)]), self.held[chosen], self._dealt[chosen], chosen)

    def index_of(self, held: Packed) -> Indices:
        """Which holding each is. They must be whole, as dealt."""
        return self._in_order[np.searchsorted(self.held, held, sorter=self._in_order)]

    def sample(
        self, count: int, generator: np.random.Generator, with_cards: tuple[int, ...] = ()
    ) -> tuple[Indices, Weights]:
        """A stratified sample, one holding from each equal slice of them, and their shares. Or all, if fewer.

        Only holdings count that have these cards, each as `card_of` an action.
        """
        among, running_total = _with_cards(self, with_cards)
        if count >= len(among):
            return among, self.prior[among] / running_total[-1:]
        marks = (np.arange(count) + generator.random(count)) / count
        return among[np.searchsorted(running_total[:-1], marks * running_total[-1])], np.full(count, 1 / count)

    def swapped(self, held: Packed) -> Packed:
        """Left for right."""
        one_hand = np.uint64(2 ** (COUNT_BITS * self._ranks))
        right, left = np.divmod(held, one_hand)
        return left * one_hand + right

    def either_way(self, dealt: Range) -> Range:
        """One node's entries, and then the same again with left for right."""
        held = np.concatenate([dealt.held, self.swapped(dealt.held)])
        return Range(2 * dealt.starts, held, np.tile(dealt.dealt, 2), np.tile(dealt.source, 2))

    def against(self, own: Range, other: Range, weights: Weights) -> Weights:
        """[own entry, column]: the total of the other's [entry, column] weights at its node, with card removal.

        Each weight is scaled by how much likelier that holding is, given the own cards, than it was before.
        """
        return _against(own, other, weights, self.cards, self._subsets, self._terms)

    def reach_met(self, own: Range, other: Range, reach: Weights) -> Weights:
        """`against`, for one column."""
        return self.against(own, other, reach.repeat(2).reshape(-1, 2))[:, 0]


def holdings(rules: Rules) -> Holdings:
    return _holdings(rules.ranks, rules.hand_size)


_holdings = cache(Holdings)


@lru_cache(maxsize=4096)
def _with_cards(deals: Holdings, cards: tuple[int, ...]) -> tuple[Indices, Weights]:
    """The holdings that have all these cards, and the running total of their prior."""
    among = np.arange(len(deals.held))
    if cards:
        among, _ = _with_cards(deals, cards[:-1])
        copies = deals.held[among] >> np.uint64(COUNT_BITS * cards[-1]) & np.uint64(FULL_COUNT)
        among = among[copies >= cards.count(cards[-1])]
    return among, np.cumsum(deals.prior[among])


def _inclusion_exclusion(digits: Indices, ranks: int) -> tuple[NDArray[np.uint16], Weights]:
    """The number of each [deal, subset of its cards], and each subset's term in the sum.

    Two deals share no card with chance: the sum, over subsets of both, of (-1) ** size times the chance that those
    are the very same cards. So `against` needs 64 additions for each holding, rather than one for each pair.
    """
    cards = digits.shape[1]
    in_subset = np.arange(2**cards) >> np.arange(cards)[:, None] & 1  # [place, subset]
    names, subsets = np.unique(digits @ in_subset, return_inverse=True)
    counts = names[:, None] // _BASE ** np.arange(ranks) % _BASE  # [subset, rank index]
    same_suits = 1 / _WAYS[_SUITS, counts].prod(axis=1)
    terms = (-1.0) ** counts.sum(axis=1) * same_suits
    return subsets.reshape(len(digits), -1).astype(np.uint16), terms


@compiled
def _against(own: Range, other: Range, weights: Array, cards: Cards, subsets: Array, terms: Array) -> Array:
    """Pair by pair at a node with few entries, and by subsets at one with many."""
    totals, table = np.zeros((len(own.dealt), 2)), np.zeros(2 * len(terms))
    for node in range(len(own.starts) - 1):
        mine, theirs = slice(own.starts[node], own.starts[node + 1]), slice(other.starts[node], other.starts[node + 1])
        size, their_size = mine.stop - mine.start, theirs.stop - theirs.start
        if size * their_size > _PAIRS_AN_ENTRY * (size + their_size) + len(table) // 16:
            _by_subsets(own.dealt[mine], other.dealt[theirs], weights[theirs], subsets, terms, table, totals[mine])
        elif size * their_size:
            _by_pairs(own.dealt[mine], other.dealt[theirs], weights[theirs], cards, totals[mine])
    return totals


@inlined
def _by_pairs(dealt: Array, others: Array, weights: Array, cards: Cards, totals: Array) -> None:
    """Count the ways to give the own cards suits that the other's have left free."""
    for entry in range(len(dealt)):
        deal, a, b = u(dealt[entry]), 0.0, 0.0
        for other in range(len(others)):
            ways = 1
            for card in range(u(cards.ranks.shape[1])):
                ways *= cards.suits[deal, card] - cards.counts[u(others[other]), cards.ranks[deal, card]]
            a += ways * weights[other, 0]
            b += ways * weights[other, 1]
        totals[entry, 0], totals[entry, 1] = a * cards.scale[deal], b * cards.scale[deal]


@inlined
def _by_subsets(
    dealt: Array, others: Array, weights: Array, subsets: Array, terms: Array, table: Array, totals: Array
) -> None:
    """Add the other's weights to an empty table by subset, read the own entries' totals off it, and empty it again."""
    for other in range(len(others)):
        deal, a, b = u(others[other]), weights[other, 0], weights[other, 1]
        for choice in range(u(subsets.shape[1])):
            at = u(2) * subsets[deal, choice]
            table[at] += a
            table[at + u(1)] += b
    for entry in range(len(dealt)):
        deal, a, b = u(dealt[entry]), 0.0, 0.0
        for choice in range(u(subsets.shape[1])):
            subset = subsets[deal, choice]
            a += table[u(2) * subset] * terms[subset]
            b += table[u(2) * subset + u(1)] * terms[subset]
        totals[entry, 0], totals[entry, 1] = a, b
    table[:] = 0
