"""The holdings that a player may have at each node, and how one player's cards rule out the other's."""

from functools import cache, lru_cache
from itertools import combinations_with_replacement
from math import comb
from typing import Any, NamedTuple, Self

import numpy as np
from numba import uint64 as u
from numpy.typing import NDArray

from card_tennis_env import Rules
from card_tennis_env.agent import Flags
from card_tennis_env.compiled import Array, compiled, inlined
from card_tennis_env.game import SUITS, card_of

Indices = NDArray[np.intp]
Weights = NDArray[np.float64]
Actions = NDArray[np.uint8]
Packed = NDArray[np.uint64]  # a count for each `card_of` an action, in COUNT_BITS bits each

COUNT_BITS, FULL_COUNT = 2, 0b11
_SUITS = len(SUITS)
_BASE = _SUITS + 1  # a set of cards is named by its count of each rank, read as the digits of a number in this base
_PAIRS_AN_ENTRY = 12  # so many pairs cost about as much as one entry's subsets
_WAYS = np.array([[comb(cards, taken) for taken in range(_BASE)] for cards in range(_BASE)], float)


def pack(counts: NDArray[Any]) -> Packed:
    """From counts by [row, card]."""
    return counts.astype(np.uint64) @ one_of_each(np.arange(counts.shape[-1]))


def one_of_each(cards: NDArray[np.integer]) -> Packed:
    """For each card, a holding of that card alone."""
    return np.uint64(1) << (COUNT_BITS * cards).astype(np.uint64)


class Range(NamedTuple):
    """A flat list of entries, grouped by node."""

    starts: Indices  # [node + 1]: where each node's entries begin
    held: Packed  # [entry]: the cards still in hand
    dealt: NDArray[np.int32]  # [entry]: the cards as dealt, both hands together, by their number in `Holdings`
    source: Indices  # [entry]: where it stood in the range that this one was taken from

    @property
    def entries(self) -> int:
        return len(self.held)

    @property
    def sizes(self) -> Indices:
        """[node]: how many entries it has."""
        return self.starts[1:] - self.starts[:-1]

    @property
    def nodes(self) -> Indices:
        """[entry]: the node that it is at."""
        return self.each(np.arange(len(self.sizes)))

    def each(self, by_node: NDArray[Any]) -> NDArray[Any]:
        """A value for each node, repeated for each of its entries."""
        return np.repeat(by_node, self.sizes, axis=0)

    def total(self, by_entry: NDArray[Any]) -> NDArray[np.float64]:
        """A value or a row for each entry, added up for each node."""
        totals: NDArray[np.float64] = _totals(self.starts, np.atleast_2d(by_entry.T).T)
        return totals.reshape(-1, *by_entry.shape[1:])

    def holding(self, nodes: Indices, cards: Packed) -> Self:
        """A new node for each of `nodes`, with those of its entries that hold any of its `cards`."""
        return type(self)(*_select(self.starts, self.held, self.dealt, nodes, cards, True))

    def lacking(self, nodes: Indices, cards: Packed) -> Self:
        """Likewise, with those that hold none of them."""
        return type(self)(*_select(self.starts, self.held, self.dealt, nodes, cards, False))

    def playing(self, nodes: Indices, actions: Actions) -> Self:
        """A new node for each shot, with the entries that can play it, less that card."""
        card = one_of_each(card_of(actions))
        after = self.holding(nodes, FULL_COUNT * card)
        return after._replace(held=after.held - after.each(card))

    def cards_among(self, cards: Packed) -> tuple[Indices, Indices]:
        """Each (node, card) where one of the node's `cards` is held by an entry there."""
        return _cards_among(self.starts, self.held, cards)

    def keep(self, kept: Flags) -> Self:
        """The same nodes, with only these entries."""
        source, kept_before = np.flatnonzero(kept), np.concatenate([[0], np.cumsum(kept)])
        return type(self)(kept_before[self.starts], self.held[source], self.dealt[source], source)

    def at(self, nodes: slice) -> Self:
        """Only this run of nodes."""
        starts = self.starts[nodes.start : nodes.stop + 1]
        source = np.arange(starts[0], starts[-1])
        return type(self)(starts - starts[0], self.held[source], self.dealt[source], source)


@compiled
def _select(starts: Array, held: Array, dealt: Array, nodes: Array, cards: Array, holding: bool) -> Array:
    source = np.empty((starts[nodes + 1] - starts[nodes]).sum() + 1, np.intp)
    new_starts, count = np.zeros(len(nodes) + 1, np.intp), u(0)
    for new, node in enumerate(nodes):
        for entry in range(u(starts[node]), u(starts[node + 1])):
            source[count] = entry  # overwritten unless it is kept: a branch here would be mispredicted half the time
            count += u((held[entry] & cards[new] != 0) == holding)
        new_starts[new + 1] = count
    source = source[:count].copy()
    return new_starts, held[source], dealt[source], source


@compiled
def _totals(starts: Array, by_entry: Array) -> Array:
    totals = np.zeros((len(starts) - 1, by_entry.shape[1]))
    for node in range(len(totals)):
        for entry in range(starts[node], starts[node + 1]):
            for column in range(by_entry.shape[1]):
                totals[node, column] += by_entry[entry, column]
    return totals


@compiled
def _cards_among(starts: Array, held: Array, cards: Array) -> Array:
    at, found = [], []
    for node in range(len(cards)):
        left, card = u(0), 0
        for entry in range(starts[node], starts[node + 1]):
            left |= held[entry] & cards[node]
        while left:
            if left & u(FULL_COUNT):
                at.append(node)
                found.append(card)
            left, card = left >> u(COUNT_BITS), card + 1
    return np.array(at), np.array(found)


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
