import random

import numpy as np
import pytest

from card_tennis_env import Match, Rules, observe
from card_tennis_env.engine.batch import Branches
from card_tennis_env.engine.tables import score_graph
from helpers import lively_action


@pytest.mark.parametrize("options", [{}, {"refill": True, "surface": "grass"}, {"open_hands": True}], ids=str)
def test_a_view_that_is_laid_out_looks_as_it_does_in_the_match(options):
    rules, chance = Rules(**options), random.Random(0)
    match, games = Match(rules, 0), Branches(2, **options)
    for _ in range(80):
        match.play(lively_action(match, chance))
        hands = [[card.rank - rules.lowest for card in hand] for pair in match.view(None).hands for hand in pair]
        view = match.view(match.mover)
        step = games.lay_out(view, [np.array([hand] * 2, int) for hand in hands], np.zeros((2, 9), int), [0, 1])
        vector, mask = observe(view).values()
        np.testing.assert_equal(step.observation[1], vector)
        assert score_graph(rules).scores[games.engine.games["score"][1]] == match.score.folded()
        np.testing.assert_equal((step.action_mask[1], step.player[1]), (mask, match.mover))


def test_a_fork_plays_on_alone():
    games = Branches(3)
    step = games.reset()
    actions, before = step.action_mask.argmax(axis=1), games.state()
    forked = games.fork(np.array([2, 2, 0])).step(actions[[2, 2, 0]])
    np.testing.assert_equal(games.state(), before)
    np.testing.assert_equal(forked.observation, games.step(actions).observation[[2, 2, 0]])
