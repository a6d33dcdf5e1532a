"""Each symmetry, against a second match in which the cards really are turned or swapped."""

import random

import numpy as np
import pytest

from card_tennis_env import Card, Match, Rules, observe
from card_tennis_env.game.cards import ACE
from card_tennis_env.symmetry import OPPONENT, OWN, swap_hands, upside_down
from helpers import lively_action

CLASSIC = [{}, {"refill": True}, {"open_hands": True}, {"refill": True, "ties": "good", "hand_size": 2}]


def dealt(rules, deck):
    return Match(rules, 0, server=0, decks=[" ".join(map(str, deck))])


def positions(match, turned, actions, chance):
    """The mover's observation in each, for as long as the set deck lasts."""
    for _ in range(36):
        yield match.mover, observe(match.view(match.mover)), observe(turned.view(turned.mover))
        action = lively_action(match, chance)
        turned.play(actions(match.mover)[action])
        if match.play(action) and match.rules.independent_points:
            return


@pytest.mark.parametrize(
    "options", [*CLASSIC, {"mode": "random", "ranks": 9}, {"mode": "random", "ranks": 3, "ties": "good"}], ids=str
)
@pytest.mark.parametrize("seed", range(4))
def test_hard_turned_upside_down_is_clay(options, seed):
    hard, chance = Rules(surface="hard", **options), random.Random(seed)
    deck = chance.sample(hard.deck, len(hard.deck))
    turned = [Card(ACE + hard.lowest - card.rank, card.suit) for card in deck]
    turn, lift = upside_down(hard)
    matches = dealt(hard, deck), dealt(hard.replace(surface="clay"), turned)
    for _, seen, on_clay in positions(*matches, lambda _: turn.actions, chance):
        vector = seen["observation"]
        assert vector @ turn.observation + lift * np.sign(vector) == pytest.approx(on_clay["observation"], abs=1e-6)
        assert seen["action_mask"].tolist() == on_clay["action_mask"][turn.actions].tolist()


@pytest.mark.parametrize("options", CLASSIC, ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_one_players_hands_can_swap_names(options, seed):
    rules, chance = Rules(**options), random.Random(seed)
    deck, size = chance.sample(rules.deck, len(rules.deck)), rules.hand_size
    swapped = deck[size : 2 * size] + deck[:size] + deck[2 * size :]  # player 0's
    swaps = swap_hands(rules, OWN), swap_hands(rules, OPPONENT)  # as player 0 sees it, and player 1
    matches = dealt(rules, deck), dealt(rules, swapped)
    for mover, seen, other in positions(*matches, lambda mover: swaps[mover].actions, chance):
        assert (seen["observation"] @ swaps[mover].observation).tolist() == other["observation"].tolist()
