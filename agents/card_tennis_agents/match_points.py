"""Where no shot may be missed on purpose. With `refill` a miss can save a card, but for nothing if the match ends."""

from functools import cache

import numpy as np

from card_tennis_env import Rules, layout
from card_tennis_env.agent import Floats
from card_tennis_env.observation import SCORE_SCALE


def a_miss_can_pay(rules: Rules) -> bool:
    """Whether missing on purpose can help a player later on."""
    return rules.classic and not rules.independent_points


@cache
def match_point_tests(rules: Rules) -> tuple[Floats, Floats]:
    """Weights by [input, (case, test)], and thresholds by [case, test]: a case holds if all its tests are passed.

    An observation does not tell the match format, so the cases are every score at which a tiebreak or a set can end.
    The two shorter formats add to them. It is all linear, so that the guard in a Bot's file and a network that
    learns with one can read the same table.
    """
    plan = layout(rules)
    inputs = np.eye(plan.size, dtype=np.float32)
    (tiebreak,), always = inputs[plan.columns("tiebreak")], (np.zeros(plan.size), 0)
    points, games = (SCORE_SCALE * inputs[plan.columns(name)] for name in ("points", "games"))
    cases = []  # of tests: each a count, and the least that it must be
    for own, other in ((0, 1), (1, 0)):
        lead = points[own] - points[other]
        game_point = [(-tiebreak, 0), (points[own], 3), (lead, 0)]  # with no_ad, deuce is one
        if rules.match == "game":
            cases.append([*game_point, (-games[own], 0), (-games[other], 0)])
        cases.append([*game_point, (games[own], 5), (games[own] - games[other], 1)])
        cases.append([(tiebreak, 1), (points[own], 6), (lead, 1), always, always])
    if rules.match == "point":
        cases = [[always]]
    weights = np.array([count for case in cases for count, _ in case], np.float32).T
    return weights, np.array([[least - 0.5 for _, least in case] for case in cases], np.float32)
