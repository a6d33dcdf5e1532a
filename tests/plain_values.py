"""The values of the serves in self-play, as a textbook has them: the reference for the tree learner's.

Every deal is played out in every way, on the plain game. A serve's value is its chance of winning the point,
averaged over the deals that give the server that holding.
"""

from collections import defaultdict

import numpy as np

from card_tennis_env import layout, observe
from plain_best_response import after, deals, dealt

_NEVER = 1e-12  # our networks give a needless miss less than this


def serve_values(agent, rules):
    """By the bytes of the server's hands, as its observation has them: the value of each action, or 0 if illegal."""
    totals, chances = defaultdict(float), defaultdict(float)
    for hands, chance in deals(rules):
        match = dealt(rules, hands)
        vector, mask = observe(match.view(0)).values()
        wins = [server_wins(agent, after(match, action)) if legal else 0 for action, legal in enumerate(mask)]
        holding = layout(rules).part(vector, "hands").tobytes()
        totals[holding] += chance * np.array(wins)
        chances[holding] += chance
    return {holding: totals[holding] / chances[holding] for holding in totals}


def server_wins(agent, match):
    if match.mover is None:
        return match.score.winner == 0
    vector, mask = observe(match.view(match.mover)).values()
    (policy,) = agent.probabilities(vector[None], mask[None])
    return sum(policy[action] * server_wins(agent, after(match, action)) for action in np.flatnonzero(policy > _NEVER))
