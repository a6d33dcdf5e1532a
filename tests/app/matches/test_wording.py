import random

import pytest

from card_tennis_app.matches.wording import rules_in_a_minute
from card_tennis_env import Match, Rules
from card_tennis_env.game.umpire import Umpire
from helpers import dealt, hit, lively_action


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        ({"match": "tiebreak"}, "first to 7 points", "15, 30, 40"),
        ({"match": "game"}, "deuce", "set"),
        ({"match": "game", "no_ad": True}, "the next point takes the game", "two points in a row"),
        ({"match": "set", "final_set": "tiebreak_10"}, "tiebreak to 10", "tiebreak to 7"),
        ({"match": "best_of_5"}, "3 sets", "final set"),
        ({}, "empty hand", "pile"),
        ({"ranks": 5}, "only the ranks from 10 to the ace", "the 2 counts"),
        ({}, "the 2 counts", "small"),
        ({"mode": "random"}, "empty pile", "hand"),
    ],
)
def test_the_rules_suit_the_match(options, said, unsaid):
    text = " ".join(rules_in_a_minute(Rules(**options), str.format))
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


@pytest.mark.parametrize("surface", ["clay", "hard", "grass"])
def test_the_wrap_is_explained_whenever_it_helps_or_hurts(surface):
    match, chance, seen = Match(Rules(surface=surface, match="best_of_5"), 0), random.Random(0), set()
    while match.mover is not None:
        view = match.view(match.mover)
        if view.ball:
            other = {2: 14, 14: 2}.get(view.ball.rank)
            held = other in [card.rank for card in view.hands[view.mover][view.playable[0]]]
            just_played = other in [shot.card.rank for shot in view.shots[-2:-1]]
            assert bool(Umpire("AB").wrap_ahead(view)) == (held or just_played)
            seen |= {view.is_good(other)} if held else set()
        match.play(lively_action(match, chance))
    assert seen == {True, False}
