"""Learning from the tree of a point. docs/tree-learner.md explains the method, with a worked example."""
