"""The public tree of one Classic point. docs/exploitability.md explains the method, with a worked example.

A *node* is the shots so far, which both players have seen. A *holding* is one player's two hands. A *range* is the
holdings that a player may have at each node, and an *entry* is one holding at one node: an information state.

| Module | Job |
|---|---|
| `holdings`, `ranges`, `nodes` | the tree as arrays, a whole depth at a time |
| `plies` | all of a small tree, and how large one is |
| `best_response` | the recursion, with what it carries in `reach` |
| `sampling`, `bounds` | which parts of a large tree are left out, and how that is allowed for |
| `walk` | the root: it deals the holdings, and splits the tree by serve |
| `resolving` | the same from the middle of a point, for a best response that plays |
"""
