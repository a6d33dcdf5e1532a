"""The public tree of one Classic point. docs/methods/exploitability.md explains the method, with a worked example.

A *node* is the shots so far, which both players have seen. A *holding* is one player's two hands. A *range* is the
holdings that a player may have at each node, and an *entry* is one holding at one node: an information state.
"""

from .nodes import MIDDLING_TREE, SMALL_TREE, Nodes, tree_size
from .ranges import COUNT_BITS, FULL_COUNT, Actions, Cards, Indices, Range, Weights, holdings

__all__ = [
    "COUNT_BITS",
    "FULL_COUNT",
    "MIDDLING_TREE",
    "SMALL_TREE",
    "Actions",
    "Cards",
    "Indices",
    "Nodes",
    "Range",
    "Weights",
    "holdings",
    "tree_size",
]
