import numpy as np
import pytest

from card_tennis_agents import load
from card_tennis_agents.tree.best_response import Walk
from card_tennis_agents.tree.ranges import holdings, pack
from card_tennis_agents.tree.sampling import EXACT, UPPER, as_bounds, best_of, lower
from card_tennis_env import Rules, Side, encode_action

RULES = Rules(ranks=4, hand_size=1)
JACK, KING, ACE = 11, 13, 14


def test_the_worked_example_of_the_docs():
    king_and_jack = np.flatnonzero(holdings(RULES).held == pack(np.array([[0, 0, 1, 0, 1, 0, 0, 0]])))
    walk = Walk(load("random"), RULES, EXACT, symmetric=False, summarise=lambda decisions: decisions)
    *below, (serve,) = walk.run(king_and_jack, np.ones(1), np.random.default_rng(0))
    king, jack = encode_action(RULES, Side.LEFT, KING, Side.LEFT), encode_action(RULES, Side.RIGHT, JACK, Side.LEFT)
    values = dict(zip(serve.shots.action, serve.shots.values[:, UPPER], strict=True))
    assert (values[king], values[jack], serve.regret[0, UPPER]) == pytest.approx((12 / 14, 9 / 14, 3 / 28))

    (later,) = below[KING - JACK]  # the serves of each rank come together
    node = later.nodes.shots.tolist().index([king, encode_action(RULES, Side.LEFT, ACE, Side.RIGHT)])
    assert later.regret[later.responders.range.nodes == node, UPPER] == pytest.approx([1 / 26])


def test_the_bounds_lie_on_each_side_of_the_best_of_noisy_values():
    noise = np.random.default_rng(0).normal(size=(2, 20_000))
    values = as_bounds((noise + np.tile([0.0, 1.0], 10_000)).T)  # each entry has a shot worth 0, and one worth 1
    found = best_of(np.arange(20_000) // 2, values, np.zeros((20_000, 2)), 10_000).mean(axis=0)
    assert (lower(found), found[UPPER]) == pytest.approx((0.760, 1.083), abs=0.025)  # from the normal distribution
