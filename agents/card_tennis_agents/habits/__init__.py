"""Players with habits, and the rival that learns them. docs/adapt.md explains both.

| Module | Job |
|---|---|
| `model` | the one model of a player: the champion, bent by habits |
| `population` | the opponents of the task `adapt` |
| `evidence`, `beliefs` | what an opponent's shots say of its habits, and how that adds up over a match |
| `rival` | the agent that answers what it believes |
"""
