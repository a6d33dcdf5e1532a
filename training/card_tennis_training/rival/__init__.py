"""The recipe of the rival. docs/adapt.md explains it, and `python -m card_tennis_training.rival` runs it.

| Module | Job |
|---|---|
| `counts` | what each habit looks like from the other seat |
| `answers` | the network that answers habits, and its whole loss |
| `network`, `contest` | what it is, and the samples of the tree that it learns from |
| `files` | both as the files that `Rival` reads |
"""
