import pytest

from card_tennis_agents import evaluate, load
from card_tennis_agents.solvers.minimax import Minimax
from card_tennis_env import BatchEnv, Match, Rules, decode_action, observe


@pytest.mark.parametrize(("surface", "value"), [("clay", 0.865), ("grass", 0.871)])
def test_open_hands(surface, value):
    rules = Rules(open_hands=True, surface=surface)
    rate = evaluate(load("champion", rules), load("champion", rules), rules, precision=0.5, matches=0).serve_win_rate
    deals = BatchEnv(400_000, **rules.options).reset()
    wins = Minimax(rules).winning_shots(deals.observation, deals.action_mask).any(axis=1)
    assert wins.mean() == pytest.approx(value, abs=0.002)
    assert rate.value == pytest.approx(value, abs=2 * rate.margin)


def test_it_agrees_with_plain_minimax():
    rules = Rules(open_hands=True, surface="grass", ranks=7)

    def wins(hands, slot, rank, aim, shot):
        hands = [list(hand) for hand in hands]
        hands[slot].remove(rank)
        other = (2 if slot < 2 else 0) + aim
        replies = [reply for reply in hands[other] if rules.beats(reply, rank, rules.direction(shot + 1))]
        return not any(wins(hands, other, reply, back, shot + 1) for reply in replies for back in (0, 1))

    minimax = Minimax(rules)
    for seed in range(60):
        view = Match(rules, seed, server=0).view(0)
        hands = [[card.rank for card in hand] for seat in view.hands for hand in seat]
        vector, mask = observe(view).values()
        expected = [bool(legal) and wins(hands, *decode_action(rules, action), 0) for action, legal in enumerate(mask)]
        assert minimax.winning_shots(vector[None], mask[None])[0].tolist() == expected
