import numpy as np
import pytest

from card_tennis_env import CardTennisError, Rules, Side, decode_action, encode_action


@pytest.mark.parametrize(("ranks", "lowest"), [(13, 2), (9, 6), (3, 12)])
def test_the_wrap_is_the_only_exception(ranks, lowest):
    rules, every = Rules(ranks=ranks), range(lowest, 15)
    higher = {(rank, ball) for rank in every for ball in every if rules.beats(rank, ball, 1)}
    assert higher ^ {(rank, ball) for rank in every for ball in every if rank > ball} == {(lowest, 14), (14, lowest)}
    assert higher == {(ball, rank) for rank in every for ball in every if rules.beats(rank, ball, -1)}


def test_grass_goes_up_twice_then_down_twice():
    assert [Rules(surface="grass").direction(shot) for shot in range(8)] == [0, 1, 1, -1, -1, 1, 1, -1]


def test_actions_convert_both_ways():
    rules = Rules(ranks=9)
    assert encode_action(rules, Side.RIGHT, 8, Side.LEFT) == (9 + 2) * 2
    assert [encode_action(rules, *decode_action(rules, action)) for action in range(36)] == list(range(36))


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"mode": "random", "refill": True}, "classic mode only"),
        ({"mode": "random", "hand_size": 2}, "classic mode only"),
        ({"ranks": 2}, "3 to 13"),
        ({"ranks": 3, "hand_size": 4}, "1 to 3"),
        ({"surface": "gras"}, "Did you mean grass"),
        ({"surfce": "clay"}, "Did you mean surface"),
        ({"no_ad": "no"}, "true or false"),
    ],
)
def test_bad_options_are_named(options, why):
    with pytest.raises(CardTennisError, match=why):
        Rules().replace(**options)


def test_numpys_values_become_plain_ones():
    rules = Rules(refill=np.True_, no_ad=np.array(False), ranks=np.int8(9), surface=np.str_("grass"))
    assert repr(rules) == repr(Rules(refill=True, ranks=9, surface="grass"))
    for options in ({"refill": np.int8(1)}, {"refill": np.array([True])}, {"ranks": np.array([9, 9])}):
        with pytest.raises(CardTennisError, match="must be"):
            Rules(**options)


def test_a_subclass_is_refused_since_only_the_plain_game_would_obey_it():
    with pytest.raises(CardTennisError, match="Downhill cannot be a subclass of Rules"):

        class Downhill(Rules):
            def direction(self, shot):
                return -1 if shot else 0
