import random

import pytest

from card_tennis_env import CardTennisError, IllegalAction, Match, Rules, observe
from helpers import EACH_OPTION, dealt, hit, legal, lively_action

DECK = "4S 9S QS 2H 7H KH 5D 9D JD 3C 8C AC"


@pytest.mark.parametrize("options", EACH_OPTION, ids=str)
def test_the_legal_actions_are_the_mask_and_each_reads_back(options):
    match, chance = Match(Rules(**options), seed=1), random.Random(0)
    for _ in range(30):
        if match.mover is None:
            break
        assert match.legal_actions == legal(observe(match.view(match.mover)))
        assert [match.read_shot(match.write_shot(action)) for action in match.legal_actions] == match.legal_actions
        match.play(lively_action(match, chance))


def test_shots_are_written_as_in_records():
    match = dealt(DECK)
    assert [match.write_shot(action) for action in match.legal_actions[2:4]] == ["9S LL", "9S LR"]
    assert match.read_shot(" kh rl ") == 48
    assert dealt("QS KS", mode="random", ranks=3).write_shot(1) == "KS 1"


@pytest.mark.parametrize(
    ("text", "why"),
    [("9S 1", "such as 9S LR"), ("1S LR", "not a card"), ("9S RR", "holds no 9"), ("9H LR", "deals 9S")],
)
def test_a_bad_shot_says_why(text, why):
    with pytest.raises(CardTennisError, match=why):
        dealt(DECK).read_shot(text)


def test_repr_tells_where_the_match_stands():
    match = dealt(DECK, match="point")
    hit(match, 9)
    assert repr(match) == "<Match Rules(match='point'), seed 0: games 0-0, points 0-0, rally 9S, player 1 to move>"
    hit(match, 5)
    assert repr(match).endswith("points 1-0, won by player 0>")
    assert match.legal_actions == []
    with pytest.raises(IllegalAction, match="over"):
        match.write_shot(0)
