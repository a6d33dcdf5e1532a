"""The whole tree of a small deck, a depth at a time, and how large a tree is."""

from collections.abc import Iterator
from functools import lru_cache
from math import inf
from typing import NamedTuple

from card_tennis_env import Rules

from .holdings import holdings
from .nodes import Nodes
from .ranges import Actions, Range

# Values of `tree_size`. A small tree is always walked whole, in about a second; one over middling never is.
SMALL_TREE, MIDDLING_TREE = 2e6, 4e7


class Ply(NamedTuple):
    """All nodes of one depth, and the good shots that lead on from them. A miss is never better than those."""

    nodes: Nodes
    movers: Range  # who have a good card
    waiting: Range  # the other player
    hits: Range  # [shot]: the movers after each, by next node; a strategy gives each of these a chance
    actions: Actions  # [shot]
    able: Range  # the waiting player at the next nodes, with a reply
    stuck: Range  # and with none
    size: int  # of the tree down to here: see `tree_size`


class TreeTooLarge(Exception):
    """The next ply would take the tree past the size allowed."""


def plies(rules: Rules, most: float = inf) -> Iterator[Ply]:
    nodes, movers, waiting = Nodes.root(rules), holdings(rules).range(), holdings(rules).range()
    size = 0
    while movers.entries:
        parents, actions = nodes.good_shots(movers)
        size += int((movers.sizes + waiting.sizes)[parents].sum())
        if size > most:
            raise TreeTooLarge
        later, hits = nodes.after(parents, actions), movers.playing(parents, actions)
        able, stuck = waiting.holding(parents, later.good_cards()), waiting.lacking(parents, later.good_cards())
        yield Ply(nodes, movers, waiting, hits, hits.each(actions), able, stuck, size)
        nodes, movers, waiting = later, able, hits


@lru_cache(maxsize=64)
def tree_size(rules: Rules, most: float) -> float:
    """How many entries a pass over the whole tree looks at, which time and memory follow. Infinity if over `most`."""
    try:
        return max(ply.size for ply in plies(rules, most))
    except TreeTooLarge:
        return inf
