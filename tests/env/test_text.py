"""Playing through text, and pictures in a notebook."""

import contextlib
import io
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from card_tennis_env import Card, CardTennisError, Match, Rules, Side, decode_action, describe, observe, view_of
from helpers import EACH_OPTION, dealt, lively_action

DECK = "KS 10S QS AH JH KH 5D 9D JD 3C 8C AC"
LEFT, RIGHT = Side


def positions(options, count=60):
    match, chance = Match(Rules(**options), seed=2), random.Random(0)
    for _ in range(count):
        if match.mover is None:
            return
        yield match
        match.play(lively_action(match, chance))


def test_a_position_is_described_in_the_terminals_words():
    match = dealt(DECK)
    match.play(match.read_shot("10 r"))
    assert describe(match.view(1), ["Ann", "Bo"]).splitlines() == [
        "clay, Love-all",
        "* Ann  0   0   left  ### ###       right  ### ### ###",
        "  Bo   0   0   left   5d  9d  Jd   right [ 3c  8c  Ac]",
        "Ann: 10s from the left hand, aimed right",
        "Bo must play higher than 10 from the right hand",
    ]


@pytest.mark.parametrize("options", EACH_OPTION, ids=str)
def test_a_description_has_the_cards_that_the_seat_sees_and_no_others(options):
    for match in positions(options):
        for view in (match.view(0), match.view(1)):
            held = [card for pair in view.hands for hand in pair for card in hand if card]
            seen = {*held, *view.discards, *(shot.card for shot in view.shots)}
            words = describe(view).replace("[", " ").replace("]", " ").split()
            assert {card for card in view.rules.deck if str(card).capitalize() in words} == seen


@pytest.mark.parametrize(
    ("text", "shot"),
    [
        ("Q l", (LEFT, 12, LEFT)),
        ("ql", (LEFT, 12, LEFT)),
        (" 10  RIGHT ", (LEFT, 10, RIGHT)),
        ("t r", (LEFT, 10, RIGHT)),
        ("QS, left", (LEFT, 12, LEFT)),
        ("Т п", (RIGHT, 14, RIGHT)),
        ("вл", (RIGHT, 11, LEFT)),
        ("дама вправо", (LEFT, 12, RIGHT)),
        ("K rl", (RIGHT, 13, LEFT)),
        ("king from left to right", (LEFT, 13, RIGHT)),
    ],
)
def test_typed_shots(text, shot):
    match = dealt(DECK)
    assert decode_action(match.rules, match.read_shot(text)) == shot
    assert match.view(0).read_shot(text) == match.read_shot(text)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        *((text, "Type a rank") for text in ("влево", "11 l", "")),
        ("7 l", "no 7 to play"),
        ("Q rl", "no Q to play"),
        ("Q", "needs an aim"),
        ("K l", "Both hands"),
    ],
)
def test_a_bad_typed_shot_says_why(text, why):
    with pytest.raises(CardTennisError, match=why):
        dealt(DECK).read_shot(text)


def test_what_a_text_leaves_open_is_asked_for_but_a_miss_needs_no_aim():
    match = dealt(DECK)
    action = match.view(0).read_shot("K", {"hand": RIGHT, "aim": LEFT}.get)
    assert decode_action(match.rules, action) == (RIGHT, 13, LEFT)
    match.play(action)
    assert match.read_shot("5") == match.read_shot("5D LL")
    with pytest.raises(CardTennisError, match="player 1's turn"):
        match.view(0).read_shot("Q l")


def test_in_random_mode_the_cards_that_are_left_are_numbered_from_one():
    match = dealt("QS QH QD QC KS KH AS", mode="random", ranks=3, ties="good")
    match.play(match.read_shot("5"))
    match.play(match.read_shot("1"))
    assert [match.read_shot(text) for text in "45"] == [3, 5]
    with pytest.raises(CardTennisError, match="from 1 to 5"):
        match.read_shot("6")


@given(st.text(max_size=6) | st.text("12390jqkatlrТДл sSH", max_size=6))
def test_any_text_gives_a_legal_action_or_a_message(text):
    match = dealt(DECK)
    with contextlib.suppress(CardTennisError):
        assert match.read_shot(text) in match.legal_actions
    with contextlib.suppress(CardTennisError):
        assert Card.parse(text) in Rules().deck


@pytest.mark.parametrize("options", [one for one in EACH_OPTION if not {"mode", "refill"} & one.keys()], ids=str)
def test_the_view_of_an_observation_gives_that_observation(options):
    for match in positions(options, 150):
        view = match.view(match.mover)
        again = observe(view_of(observe(view, last_point=True), match.rules))
        np.testing.assert_equal(again, observe(view))


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (lambda match: describe(match), "takes a View"),
        (lambda match: describe(match.view(0), "AB"), "each of the two"),
        (lambda match: view_of(observe(match.view(1)), match.rules), "not this seat's turn"),
        (lambda match: view_of(observe(match.view(0))["observation"], match.rules), "takes a dict"),
        (lambda match: view_of(observe(match.view(0)), Rules(ranks=5)), "shape"),
        (lambda match: view_of(observe(match.view(0)), Rules(refill=True)), "only part"),
    ],
)
def test_what_cannot_be_described_says_why(call, why):
    with pytest.raises(CardTennisError, match=why):
        call(dealt(DECK))


@pytest.mark.parametrize(
    ("options", "public"), [({}, False), ({"mode": "random"}, False), ({"open_hands": True}, True)]
)
def test_a_matchs_picture_shows_only_what_both_players_see(options, public):
    first, second = (Match(Rules(**options), seed, server=0) for seed in (1, 2))
    assert Image.open(io.BytesIO(first._repr_png_())).size == (640, 640)
    assert (first._repr_png_() != second._repr_png_()) == public
    assert first.view(None)._repr_png_() != second.view(None)._repr_png_()
