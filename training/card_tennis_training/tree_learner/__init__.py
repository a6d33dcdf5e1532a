"""Learning from the tree of a point. docs/methods/tree-learner.md explains the method, with a worked example."""
