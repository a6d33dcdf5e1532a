import pytest

from card_tennis_app.matches.primer import primer
from card_tennis_env import Rules
from card_tennis_env.game.umpire import Umpire
from helpers import dealt, hit


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        ({"match": "tiebreak"}, "first to 7 points", "15, 30, 40"),
        ({"match": "game"}, "deuce", "set"),
        ({"match": "game", "no_ad": True}, "the next point takes the game", "two points in a row"),
        ({"match": "set", "final_set": "tiebreak_10"}, "tiebreak to 10", "tiebreak to 7"),
        ({"match": "best_of_5"}, "3 sets", "final set"),
        ({}, "empty hand", "pile"),
        ({"mode": "random"}, "empty pile", "hand"),
    ],
)
def test_the_rules_suit_the_match(options, said, unsaid):
    text = " ".join(primer(Rules(**options), str.format))
    assert (said in text, unsaid in text) == (True, False)


@pytest.mark.parametrize(
    ("options", "serve", "reply", "why"),
    [
        ({}, 2, "A", "The 2 counts as higher than the ace."),
        ({"surface": "hard", "ranks": 9}, "A", 6, "The 6 counts as higher than the ace."),
        ({}, "A", 6, ""),
    ],
)
def test_a_miss_across_the_wrap_is_explained(options, serve, reply, why):
    match = dealt(f"{serve}S 7S 8S 9S 10S JS {reply}H", **options)
    hit(match, serve)
    assert Umpire("AB").wrap(hit(match, reply), match.rules) == why
