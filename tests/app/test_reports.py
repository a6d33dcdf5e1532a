from pathlib import Path

import pytest

from card_tennis_agents import Estimate, Evaluation, Exploitability
from card_tennis_app.commands import reports
from card_tennis_env import Rules

EVEN, AHEAD, BEHIND = Estimate(0.501, 0.49, 0.51), Estimate(0.6, 0.55, 0.65), Estimate(0.4, 0.35, 0.45)


def evaluation(points, matches, cut_off=0):
    return Evaluation(points, EVEN, EVEN, matches, None, EVEN, {2: EVEN}, 100, 10, cut_off)


@pytest.mark.parametrize(
    ("points", "matches", "verdict"),
    [
        (EVEN, EVEN, "No real difference"),
        (EVEN, None, "No real difference"),
        (EVEN, AHEAD, "ann wins more matches"),
        (EVEN, BEHIND, "bob wins more matches"),
        (BEHIND, EVEN, "bob is the stronger"),
        (AHEAD, AHEAD, "ann is the stronger"),
        (AHEAD, BEHIND, "ann wins more points, but bob wins more matches"),
    ],
)
def test_the_verdict_follows_both_intervals(points, matches, verdict):
    assert verdict in reports.evaluation(evaluation(points, matches), "ann", "bob", Rules()).data["verdict"]


def test_with_refill_points_alone_name_nobody_the_stronger():
    told = reports.evaluation(evaluation(AHEAD, EVEN), "ann", "bob", Rules(refill=True))
    assert "only matches tell" in told.data["verdict"]


def test_matches_that_were_cut_off_are_told():
    told = reports.evaluation(evaluation(EVEN, EVEN, cut_off=3), "ann", "bob", Rules())
    assert (told.data["cut_off"], told.lines[-1].endswith("counted as drawn: 3.")) == (3, True)


@pytest.mark.parametrize(("gain", "share", "advised"), [(0.0746, "57.46%", False), (-0.057, "44.30%", True)])
def test_a_saved_opponent_is_told_by_its_share_and_a_beaten_one_gets_the_way_out(gain, share, advised):
    wins = Exploitability(Estimate(gain, gain - 0.001, gain + 0.001), "a network")
    line = reports.with_saved_bot(reports.exploitability(wins, "ann", Rules()), Path("new.onnx"), wins).lines[-1]
    assert f"wins {share} ±0.10 of the points" in line
    assert ("more --steps" in line) == advised
