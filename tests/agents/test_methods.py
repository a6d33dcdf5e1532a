import pytest

from card_tennis_agents.methods import Method, has_best_response, method_for
from card_tennis_env import Rules


@pytest.mark.parametrize(
    ("options", "method", "responds"),
    [
        ({"surface": "grass", "ties": "good", "ranks": 9, "match": "set", "no_ad": True}, Method.TREE, True),
        ({"mode": "random", "ranks": 3}, Method.LUCK, True),
        ({"open_hands": True}, Method.MINIMAX, True),
        ({"open_hands": True, "hand_size": 4}, Method.MINIMAX, False),
        ({"hand_size": 4}, Method.NONE, False),
        ({"refill": True}, Method.NONE, False),
        ({"refill": True, "open_hands": True}, Method.NONE, False),
    ],
    ids=str,
)
def test_which_method_suits(options, method, responds):
    assert (method_for(Rules(**options)), has_best_response(Rules(**options))) == (method, responds)


@pytest.mark.parametrize("options", [{}, {"mode": "random"}, {"open_hands": True}], ids=str)
def test_a_rule_that_no_method_knows_gets_no_exact_answer(options, monkeypatch):
    monkeypatch.setattr(Rules, "unusual", options | {"jokers": 2})
    rules = Rules(**options)
    assert (method_for(rules), rules.independent_points, rules.nothing_hidden) == (Method.NONE, False, False)
