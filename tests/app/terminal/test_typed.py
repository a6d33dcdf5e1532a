import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from card_tennis_app.terminal.typed import parse_shot
from card_tennis_env import Card, CardTennisError, Rules


@pytest.mark.parametrize(
    ("text", "shot"),
    [
        ("K l", (13, 0)),
        ("kl", (13, 0)),
        (" 10  RIGHT ", (10, 1)),
        ("t r", (10, 1)),
        ("QS, left", (12, 0)),
        ("Т п", (14, 1)),
        ("вл", (11, 0)),
        ("дама вправо", (12, 1)),
        ("7", (7, None)),
        ("влево", None),
        ("11 l", None),
        ("", None),
    ],
)
def test_typed_shots(text, shot):
    assert parse_shot(text, "en") == shot


def test_a_latin_t_is_neither_ten_nor_ace_in_russian():
    assert parse_shot("T l", "ru") is None


@given(st.text(max_size=6) | st.text("12390jqkatlrТДл sSH", max_size=5))
def test_parsers_take_any_text(text):
    shot = parse_shot(text, "en")
    assert shot is None or 2 <= shot.rank <= 14
    with contextlib.suppress(CardTennisError):
        assert Card.parse(text) in Rules().deck
