import pytest

from card_tennis_agents import evaluate, load
from card_tennis_agents.measure.exploit import exploit
from card_tennis_agents.perfect import piles
from card_tennis_agents.perfect.search import Search
from card_tennis_agents.perfect.solve import solve
from card_tennis_env import BatchEnv, CardTennisError, Match, Rules, decode_action, observe


@pytest.mark.parametrize(
    ("hand_size", "surface", "value"),
    [
        (1, "clay", 0.676190),
        (1, "grass", 0.676190),
        (2, "clay", 0.670991),
        (2, "hard", 0.670991),
        (2, "grass", 0.751969),
    ],
)
def test_small_decks(hand_size, surface, value):
    rules = Rules(ranks=4, hand_size=hand_size, surface=surface)
    found = solve(rules).server_value
    assert found.low - 1e-6 < value < found.high + 1e-6 < found.low + 1.01e-4
    assert exploit(load("equilibrium", rules), rules).value.value == pytest.approx(found.margin, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "value"),
    [
        ({}, 0.64794),
        ({"surface": "hard"}, 0.64794),
        ({"surface": "grass"}, 0.59246),  # 800 million simulated points gave 0.59246 ± 0.00004
        ({"ranks": 9, "ties": "good"}, 0.62464),
        ({"ranks": 9, "ties": "good", "surface": "grass"}, 0.56206),
    ],
)
def test_random_mode(options, value):
    assert solve(Rules(mode="random", **options)).server_value.value == pytest.approx(value, abs=5e-6)


def test_pooling_rare_rallies_stays_within_its_tolerance():
    first, second = (piles.server_value(Rules(mode="random", surface="grass"), phase) for phase in (0.1, 0.7))
    assert 0 < abs(first - second) < piles.TOLERANCE


@pytest.mark.parametrize(("surface", "value"), [("clay", 0.865), ("grass", 0.871)])
def test_open_hands(surface, value):
    rules = Rules(open_hands=True, surface=surface)
    rate = evaluate(load("champion", rules), load("champion", rules), rules, precision=0.5, matches=0).serve_win_rate
    deals = BatchEnv(400_000, **rules.options).reset()
    wins = Search(rules).winning_shots(deals.observation, deals.action_mask).any(axis=1)
    assert wins.mean() == pytest.approx(value, abs=0.002)
    assert rate.value == pytest.approx(value, abs=2 * rate.margin)


def test_the_search_agrees_with_plain_minimax():
    rules = Rules(open_hands=True, surface="grass", ranks=7)

    def wins(hands, slot, rank, aim, shot):
        hands = [list(hand) for hand in hands]
        hands[slot].remove(rank)
        other = (2 if slot < 2 else 0) + aim
        replies = [reply for reply in hands[other] if rules.beats(reply, rank, rules.direction(shot + 1))]
        return not any(wins(hands, other, reply, back, shot + 1) for reply in replies for back in (0, 1))

    search = Search(rules)
    for seed in range(60):
        view = Match(rules, seed, server=0).view(0)
        hands = [[card.rank for card in hand] for seat in view.hands for hand in seat]
        vector, mask = observe(view).values()
        expected = [bool(legal) and wins(hands, *decode_action(rules, action), 0) for action, legal in enumerate(mask)]
        assert search.winning_shots(vector[None], mask[None])[0].tolist() == expected


@pytest.mark.parametrize("options", [{}, {"ranks": 4, "hand_size": 2, "refill": True}, {"ranks": 4, "hand_size": 4}])
def test_a_large_game_is_refused_with_the_sizes_that_fit(options):
    with pytest.raises(CardTennisError, match="--hand-size 1 with --ranks up to 13"):
        solve(Rules(**options))
