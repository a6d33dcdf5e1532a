"""The holdings that one player may have at each of many nodes."""

from typing import Any, NamedTuple, Self

import numpy as np
from numba import uint64 as u
from numpy.typing import NDArray

from card_tennis_env.agent import Flags
from card_tennis_env.batch.compiled import Array, compiled
from card_tennis_env.game.actions import card_of

Indices = NDArray[np.intp]
Actions = NDArray[np.uint8]
Packed = NDArray[np.uint64]  # a count for each `card_of` an action, in COUNT_BITS bits each
COUNT_BITS, FULL_COUNT = 2, 0b11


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
