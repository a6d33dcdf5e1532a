"""The holdings that one player may have at each of many nodes."""

from typing import Any, NamedTuple, Self

import numpy as np
from numba import uint64 as u
from numpy.typing import NDArray

from card_tennis_env.batch.compiled import Array, compiled

Indices = NDArray[np.intp]
Packed = NDArray[np.uint64]  # cards as two-bit counts, at bit 2 * (hand * ranks + rank), like their actions
MAX_HAND_SIZE = 3  # what two bits can count


class Range(NamedTuple):
    """A flat list of entries, grouped by node."""

    starts: Indices  # [node + 1]: where each node's entries begin
    held: Packed  # [entry]: the cards still in hand
    dealt: NDArray[np.int32]  # [entry]: the cards as dealt, both hands together, as a row of `Holdings.subsets`
    source: Indices  # [entry]: where it stood in the range that this one was taken from

    @property
    def sizes(self) -> Indices:
        return np.diff(self.starts)

    def each(self, by_node: NDArray[Any]) -> NDArray[Any]:
        """A value for each node, repeated for each of its entries."""
        return np.repeat(by_node, self.sizes, axis=0)

    def total(self, by_entry: NDArray[Any], adding: np.ufunc = np.add) -> NDArray[Any]:
        """A value for each entry, added up for each node."""
        filled = self.sizes > 0
        totals = np.zeros((len(filled), *by_entry.shape[1:]), by_entry.dtype)
        totals[filled] = adding.reduceat(by_entry, self.starts[:-1][filled])
        return totals

    def holding(self, nodes: Indices, cards: Packed, any_of: bool = True) -> Self:
        """A new node for each of `nodes`, with its entries that hold any of `cards`, or else none of them."""
        return type(self)(*_holding(self.starts, self.held, self.dealt, nodes, cards, any_of))

    def playing(self, nodes: Indices, actions: NDArray[np.uint8]) -> Self:
        """A new node for each shot, with the entries that can play it, less that card."""
        card = np.uint64(1) << (actions & 0xFE).astype(np.uint64)
        after = self.holding(nodes, 3 * card)
        return after._replace(held=after.held - after.each(card))

    def keep(self, kept: NDArray[np.bool_]) -> Self:
        """The same nodes, with only these entries."""
        source = np.flatnonzero(kept)
        return type(self)(np.searchsorted(source, self.starts), self.held[source], self.dealt[source], source)


@compiled
def _holding(starts: Array, held: Array, dealt: Array, nodes: Array, cards: Array, any_of: bool) -> Array:
    source = np.empty((starts[nodes + 1] - starts[nodes]).sum() + 1, np.intp)
    new_starts, count = np.zeros(len(nodes) + 1, np.intp), u(0)
    for new, node in enumerate(nodes):
        for entry in range(u(starts[node]), u(starts[node + 1])):
            source[count] = entry
            count += u((held[entry] & cards[new] != 0) == any_of)
        new_starts[new + 1] = count
    source = source[:count].copy()
    return new_starts, held[source], dealt[source], source
