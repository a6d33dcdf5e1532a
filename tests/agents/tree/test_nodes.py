import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from card_tennis_agents.tree.nodes import Nodes
from card_tennis_agents.tree.ranges import pack
from card_tennis_env import Match, Rules, layout, observe
from helpers import lively_action


@given(st.sampled_from(["clay", "hard", "grass"]), st.integers(3, 13), st.integers(1, 3), st.integers(0, 999))
def test_the_tree_observes_as_the_plain_game_does(surface, ranks, hand_size, seed):
    rules = Rules(surface=surface, ranks=ranks, hand_size=hand_size, match="point")
    match, nodes, first, chance = Match(rules, seed), Nodes.root(rules), np.zeros(1, np.intp), random.Random(seed)
    while match.mover is not None:
        vector, mask = observe(match.view(match.mover)).values()
        vectors, masks = nodes.observe(first, pack(layout(rules).part(vector, "hands").reshape(1, -1)))
        assert np.allclose(vectors[0], vector)
        assert masks[0].tolist() == mask.tolist()
        match.play(action := lively_action(match, chance))
        nodes = nodes.after(first, np.array([action], np.uint8))
