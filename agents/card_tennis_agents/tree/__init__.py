"""The tree of one Classic point, as both players see it grow. docs/strength.md explains the method.

A *node* is the shots so far. A *holding* is one player's two hands. A *range* is the holdings that a player
may have at each node.
"""
