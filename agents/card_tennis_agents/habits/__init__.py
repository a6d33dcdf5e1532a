"""Players with habits, and the rival that learns them. docs/adapt.md explains both.

| Module | Job |
|---|---|
| `model` | the one model of a player: the champion, bent by habits |
| `population`, `opponents` | the opponents of the task `adapt`: their styles, and the agents that play them |
| `evidence`, `beliefs` | what an opponent's shots say of its habits, and how that adds up over a match |
| `rival` | the agent that answers what it believes |
| `report` | which habits a player's own shots show |
"""
