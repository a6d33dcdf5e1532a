import random
from collections import Counter

import numpy as np
import pytest

import card_tennis_env
from card_tennis_env import BatchEnv, Match, Rules, layout, observe, state_layout
from helpers import lively_action

OPTIONS = [{}, {"refill": True, "ranks": 5}, {"open_hands": True}, {"mode": "random", "ranks": 4}]


def counts(rules, cards):
    found = Counter(card.rank - rules.lowest for card in cards)
    return [found[rank_index] for rank_index in range(rules.ranks)]


def expected_state(match, seat):
    rules, everything, plan = match.rules, match.view(None), state_layout(match.rules)
    state = np.zeros(plan.size, np.float32)
    state[: layout(rules).size] = observe(match.view(seat))["observation"]
    if not rules.classic:
        for place, player in enumerate((seat, 1 - seat)):
            for position, card in everything.piles[player].items():
                plan.part(state, "piles")[place, position] = (card.rank - rules.lowest + 1) / rules.ranks
        return state
    plan.part(state, "opponent_hands")[:] = [counts(rules, hand) for hand in everything.hands[1 - seat]]
    elsewhere = {card for pair in everything.hands for hand in pair for card in hand}
    elsewhere |= {*everything.discards, *(shot.card for shot in everything.shots)}
    plan.part(state, "stock")[:] = counts(rules, set(rules.deck) - elsewhere)
    return state


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_the_central_state_holds_all_the_cards(options):
    match, chance = Match(Rules(**options), 3), random.Random(0)
    env, batch = card_tennis_env.env(**options), BatchEnv(3, **options)
    env.reset(3)
    batch.reset([3, 3, 3], mirrored=[False, False, True])
    for _ in range(60):
        expected = [expected_state(match, seat) for seat in (0, 1)]
        assert env.state() in env.state_space
        np.testing.assert_equal(env.state(), expected[0])
        np.testing.assert_equal(batch.central_state([0, 1, 0]), [expected[0], expected[1], expected[1]])
        action = lively_action(match, chance)
        match.play(action), env.step(action), batch.step([action] * 3)
    assert batch.state_space == env.state_space
