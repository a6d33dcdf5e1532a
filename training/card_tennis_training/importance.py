"""How much a point counts towards the set.

To win sets is to win points, each weighted by its importance. So a learner keeps its reward of 1 or -1 a point, and
counts what follows a point in units of that point. Values then keep their scale, whatever the score.
"""

from functools import cache

import numpy as np

from card_tennis_agents import match_odds
from card_tennis_env import Rules, layout
from card_tennis_env.agent import Floats
from card_tennis_env.engine import score_graph
from card_tennis_env.observation import SCORE_SCALE

FORMAT = "set"  # of the matches that are trained on
_EVEN = (0.5, 0.5)  # serve rates. Any would leave the best policy as it is, and these make both seats' stakes equal.


def importance(rules: Rules, observations: Floats) -> Floats:
    """Return for each row the probability of winning the set after winning this point, less that after losing it."""
    plan = layout(rules)
    score = np.rint(observations[:, plan.columns("points", "games")] * SCORE_SCALE).astype(np.intp)
    return importance_by_score()[tuple(score.T)]


@cache
def importance_by_score() -> Floats:
    """Return the importance by [own points, the opponent's, own games, the opponent's]."""
    scores = score_graph(Rules(match=FORMAT)).scores
    table = np.zeros(np.max([score.points + score.games for score in scores], axis=0) + 1, np.float32)
    for score in scores:
        table[score.points + score.games] = match_odds(score.after(0), _EVEN) - match_odds(score.after(1), _EVEN)
    return table
