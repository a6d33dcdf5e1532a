"""Every way that a player can be dealt two hands, and how one player's cards rule out the other's."""

from functools import cache
from itertools import combinations_with_replacement
from math import comb
from typing import Any

import numpy as np
from numba import uint64 as u
from numpy.typing import NDArray

from card_tennis_env import Rules
from card_tennis_env.batch.compiled import Array, compiled

from .ranges import MAX_HAND_SIZE, Indices, Packed, Range

Weights = NDArray[np.float64]
_SUITS = 4
_WAYS = np.array([[comb(cards, taken) for taken in range(_SUITS + 1)] for cards in range(_SUITS + 1)], float)


class Holdings:
    def __init__(self, ranks: int, hand_size: int) -> None:
        self._ranks, deck, cards = ranks, _SUITS * ranks, 2 * hand_size
        hands = np.array(list(combinations_with_replacement(range(ranks), hand_size)))
        counts = np.eye(ranks, dtype=np.uint8)[hands].sum(axis=1, dtype=np.uint8)
        left, right = np.nonzero((counts[:, None] + counts).max(axis=2) <= _SUITS)
        ways = (_WAYS[_SUITS, counts[left]] * _WAYS[_SUITS - counts[left], counts[right]]).prod(axis=1)
        self.prior: Weights = ways / ways.sum()
        self.held = pack(np.hstack([counts[left], counts[right]]))

        # A set of ranks is named by its counts, read as a number in base 5.
        digits = (_SUITS + 1) ** np.hstack([hands[left], hands[right]])
        _, first, dealt = np.unique(digits.sum(axis=1), return_index=True, return_inverse=True)
        self._dealt = dealt.astype(np.int32)
        choices = np.arange(2**cards) >> np.arange(cards)[:, None] & 1
        names, subsets = np.unique(digits[first] @ choices, return_inverse=True)
        self.subsets = subsets.reshape(len(first), -1).astype(np.uint16)  # [dealt, choice of its cards]
        sizes = names[:, None] // (_SUITS + 1) ** np.arange(ranks) % (_SUITS + 1)
        apart = comb(deck - cards, cards) / comb(deck, cards)
        self._terms = (-1.0) ** sizes.sum(axis=1) / _WAYS[_SUITS, sizes].prod(axis=1) / apart

    def range(self, chosen: Indices | None = None) -> Range:
        """One node, with these holdings or all."""
        chosen = np.arange(len(self.held)) if chosen is None else chosen
        return Range(np.array([0, len(chosen)]), self.held[chosen], self._dealt[chosen], chosen)

    def sample(self, count: int, generator: np.random.Generator) -> tuple[Indices, Weights]:
        """About this many holdings, one from each equal slice of them, and their shares. Or all, if fewer."""
        if count >= len(self.prior):
            return np.arange(len(self.prior)), self.prior
        marks = (np.arange(count) + generator.random(count)) / count
        return np.searchsorted(np.cumsum(self.prior)[:-1], marks), np.full(count, 1 / count)

    def swapped(self, held: Packed) -> Packed:
        """Left for right."""
        width = np.uint64(2 * self._ranks)
        return (held >> width | held << width) & np.uint64(4 ** (2 * self._ranks) - 1)

    def against(self, own: Range, other: Range, weights: Weights) -> Weights:
        """For each own entry, the other's total weight at its node, given that no card is in both.

        That is a sum over the subsets of each holding, by inclusion and exclusion, rather than over all pairs
        of holdings. `weights` and the result have two columns, which cost no more than one.
        """
        totals: Weights = _against(own.starts, own.dealt, other.starts, other.dealt, weights, self.subsets, self._terms)
        return totals


def has_tree(rules: Rules) -> bool:
    return rules.classic and not rules.refill and not rules.open_hands and rules.hand_size <= MAX_HAND_SIZE


def holdings(rules: Rules) -> Holdings:
    return _holdings(rules.ranks, rules.hand_size)


_holdings = cache(Holdings)


def pack(counts: NDArray[Any]) -> Packed:
    """From counts by [row, hand * ranks + rank]."""
    return counts.astype(np.uint64) @ 4 ** np.arange(counts.shape[-1], dtype=np.uint64)


@compiled
def _against(
    starts: Array, dealt: Array, other_starts: Array, other_dealt: Array, weights: Array, subsets: Array, terms: Array
) -> Array:
    totals, table = np.zeros((len(dealt), 2)), np.zeros(2 * len(terms))
    for node in range(len(starts) - 1):
        first, stop = other_starts[node], other_starts[node + 1]
        if first == stop or starts[node] == starts[node + 1]:
            continue
        for other in range(first, stop):
            cards, a, b = u(other_dealt[other]), weights[other, 0], weights[other, 1]
            for choice in range(u(subsets.shape[1])):
                at = u(2) * subsets[cards, choice]
                table[at] += a
                table[at + u(1)] += b
        for entry in range(starts[node], starts[node + 1]):
            cards, a, b = u(dealt[entry]), 0.0, 0.0
            for choice in range(u(subsets.shape[1])):
                subset = subsets[cards, choice]
                a += table[u(2) * subset] * terms[subset]
                b += table[u(2) * subset + u(1)] * terms[subset]
            totals[entry, 0], totals[entry, 1] = a, b
        if (stop - first) * subsets.shape[1] > len(terms) // 4:
            table[:] = 0
        else:
            for other in range(first, stop):
                for choice in range(u(subsets.shape[1])):
                    at = u(2) * subsets[u(other_dealt[other]), choice]
                    table[at] = table[at + u(1)] = 0
    return totals
