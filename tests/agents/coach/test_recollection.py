import numpy as np
import pytest

from card_tennis_agents import load
from card_tennis_agents.coach.recollection import recalled_views
from card_tennis_agents.coach.turns import CardCount, require_one_match, turns_up_to, unseen_cards
from card_tennis_env import Match, Rules, observe


def turns_of_seat_0(rules, seed, shots=130):
    """Yield its latest observations and all its views, at each of its turns."""
    match, player, observations, views = Match(rules, seed), load("heuristic", rules, seed), [], []
    while match.mover is not None and len(views) < shots:
        views.append(match.view(0))
        if match.mover == 0:
            observations.append(observe(views[-1], last_point=True)["observation"])
            yield np.array(observations[-32:]), views
        match.play(player.act(observe(match.view(match.mover))))


def public_part(view):
    """What both players see, as an observation has it."""
    return observe(view._replace(hands=tuple(tuple((None,) * len(hand) for hand in pair) for pair in view.hands)))


def held_since_a_shuffle(views):
    count = CardCount(turns_up_to(views[-1], views[:-1]), views[-1])
    latest = max(map(count.shuffle_of, views[-1].rules.deck))
    return sorted(card.rank for card in unseen_cards(views[-1]) if count.shuffle_of(card) < latest)


@pytest.mark.parametrize(
    "options",
    [{}, {"open_hands": True}, {"surface": "grass", "ties": "good", "ranks": 5}, {"ranks": 3}, {"hand_size": 1}],
)
def test_the_views_are_the_real_ones_but_for_the_suits(options):
    lengths = []
    for observations, real in turns_of_seat_0(Rules(refill=True, **options), seed=1, shots=60):
        recalled = recalled_views(real[0].rules, observations)
        require_one_match(recalled)
        assert observe(recalled[-1])["observation"] == pytest.approx(observe(real[-1])["observation"])
        for one, other in zip(recalled[::-1], real[::-1], strict=False):
            assert np.array_equal(public_part(one)["observation"], public_part(other)["observation"])
        lengths.append(len(recalled))
    assert np.median(lengths) > 8


def test_it_mostly_knows_which_cards_the_opponent_has_held_since_the_shuffle():
    rules, right = Rules(refill=True), []
    for observations, real in turns_of_seat_0(rules, seed=2):
        if held := held_since_a_shuffle(real):
            right.append(held_since_a_shuffle(recalled_views(rules, observations)) == held)
    assert len(right) > 10
    assert np.mean(right) > 0.7


def test_observations_of_another_match_are_left_out():
    rules = Rules(refill=True)
    *_, (first, _) = turns_of_seat_0(rules, seed=3, shots=20)
    *_, (second, real) = turns_of_seat_0(rules, seed=4, shots=20)
    assert len(real) - 2 <= len(recalled_views(rules, np.vstack([first, second]))) <= len(real)
