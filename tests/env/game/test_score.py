import pytest

from card_tennis_env.game.umpire import Umpire, points_on_board
from helpers import score_after

GAME_0, GAME_1 = "0000", "1111"
SIX_ALL = (GAME_0 + GAME_1) * 6
UMPIRE = Umpire(("Ann", "Bob"))


@pytest.mark.parametrize(
    ("points", "call", "stake"),
    [
        ("", "Love-all", ""),
        ("1", "Love-15", ""),
        ("0011", "30-all", ""),
        ("0111", "15-40", "Break point"),
        ("000111", "Deuce", ""),
        ("0001110", "Advantage Ann", ""),
        (GAME_0 + "1", "15-love", ""),
        (GAME_0 * 5 + "000", "Love-40", "Set point"),
        (SIX_ALL + "110", "2-1 Bob", ""),
        (GAME_0 * 11 + "000", "Love-40", "Match point"),
        (GAME_0 * 6 + SIX_ALL + "0" * 7, "Game, set and match Ann, 6-0 7-6", ""),
    ],
)
def test_the_umpires_calls(points, call, stake):
    assert (UMPIRE.call(score_after(points)), UMPIRE.stake(score_after(points))) == (call, stake)


def test_a_game_needs_two_clear_points_unless_no_ad():
    assert points_on_board(score_after("0001110")) == ("AD", "40")
    assert score_after("00011100").games == score_after("0001110", no_ad=True).games == (1, 0)


def test_a_set_needs_two_clear_games():
    assert score_after((GAME_0 + GAME_1) * 5 + GAME_0).games_by_set == [(6, 5)]
    assert score_after((GAME_0 + GAME_1) * 5 + GAME_0 * 2).games_by_set == [(7, 5), (0, 0)]


def test_the_tiebreak_serve_and_the_next_set():
    assert [score_after(SIX_ALL + ("01" * 4)[:played]).server for played in range(8)] == [0, 1, 1, 0, 0, 1, 1, 0]
    for tiebreak in ("0" * 7, "1" + "0" * 7, "01" * 6 + "00"):
        score = score_after(SIX_ALL + tiebreak)
        assert (score.games_by_set, score.server) == ([(7, 6), (0, 0)], 1)


def test_no_ad_leaves_tiebreaks_alone():
    assert score_after("01" * 6 + "0", match="tiebreak", no_ad=True).winner is None


@pytest.mark.parametrize(
    ("options", "points"),
    [
        ({"match": "point"}, "0"),
        ({"match": "game"}, GAME_0),
        ({"match": "tiebreak", "final_set": "tiebreak_10"}, "0" * 7),
        ({"match": "set"}, SIX_ALL + "0" * 7),
        ({"match": "set", "final_set": "tiebreak_10"}, SIX_ALL + "0" * 10),
        ({"match": "set", "final_set": "advantage"}, SIX_ALL * 2 + GAME_0 * 2),
        ({"final_set": "advantage"}, (SIX_ALL + "0" * 7) * 2),
        ({"final_set": "tiebreak_10"}, GAME_0 * 6 + GAME_1 * 6 + SIX_ALL + "0" * 10),
        ({"match": "best_of_5"}, GAME_0 * 18),
    ],
)
def test_each_format_ends_on_its_last_point(options, points):
    assert score_after(points[:-1], **options).winner is None
    assert score_after(points, **options).winner == 0
