"""What holds for every hint and review, over positions from real play."""

import random
from itertools import islice

import numpy as np
import pytest

from card_tennis_agents import load
from card_tennis_agents.coach import Coach, hints
from card_tennis_env import Match, Rules, decode_action, observe
from plain_coach import example_positions, with_real_cards

pytestmark = pytest.mark.filterwarnings("ignore:No champion")
HANDS = pytest.mark.parametrize("open_hands", [False, True], ids=["hidden", "open"])


@HANDS
@pytest.mark.parametrize("match", ["game", "set"])
@pytest.mark.parametrize("count", [15, pytest.param(500, marks=pytest.mark.slow)])
def test_stars_go_by_the_odds_and_then_by_the_point(open_hands, match, count, monkeypatch):
    rules = Rules(refill=True, open_hands=open_hands, match=match)
    coach = Coach(rules)
    # These must hold however rough the playouts are, so a few short ones will do.
    coach._effort = coach._effort._replace(points=2, rounds=(20, 30), most_batches=1)
    monkeypatch.setattr(hints, "_BATCH", 40)
    for position in islice(example_positions(rules), count):
        advice = coach.hint(position.view, position.past)
        best, top = advice[0], max(shot.match_chance for shot in advice)
        assert best.starred
        for shot in advice:
            assert not (shot.starred and shot.mistake)
            if shot.match_chance < top and (shot.match_chance <= top / 2 or 1 - shot.match_chance >= 2 * (1 - top)):
                assert not shot.starred
                assert shot.mistake or not shot.certain
            if shot.match_chance >= best.match_chance:
                assert shot.chance <= best.chance
            if shot.starred:
                assert best.chance - shot.chance <= 0.02 + 2 * (best.margin + shot.margin)
            if shot.certain:
                require_certain(position, shot)
            else:
                assert 0 < shot.match_chance < 1


def require_certain(position, shot):
    """With the real cards the point goes as the coach says, whatever the reply. So does the match, if it says so."""
    seat = position.match.mover
    (match,) = with_real_cards(position, 1)
    point = match.play(shot.action)
    if not point:
        replies = np.flatnonzero(observe(match.view(match.mover))["action_mask"]).tolist()
        assert not any(match.view(match.mover).is_good(decode_action(match.rules, one)[1]) for one in replies)
        point = match.play(replies[0])
    assert shot.chance == (point.winner == seat)
    if match.score.winner is None:
        assert 0 < shot.match_chance < 1
    else:
        assert shot.match_chance == (match.score.winner == seat)


@HANDS
@pytest.mark.parametrize("count", [30, pytest.param(200, marks=pytest.mark.slow)])
def test_luck_averages_zero_even_for_a_poor_player_and_tells_who_wins_the_points(open_hands, count):
    rules = Rules(refill=True, open_hands=open_hands, match="game")
    coach, champion = Coach(rules), load("champion", rules, 0)

    def luck_and_lead(seed, first_player):
        match, before, luck, lead = Match(rules, random.Random(seed).getrandbits(32)), None, 0, 0
        while (mover := match.mover) is not None:
            luck += coach.luck(before, view := match.view(None))
            before = view
            if point := match.play((first_player, champion)[mover].act(observe(match.view(mover)))):
                lead += (point.winner == 0) - coach.point_chance(view.score, 0)
        return luck, lead

    for first_player in (load("random", rules, 0), champion):
        luck, lead = np.transpose([luck_and_lead(seed, first_player) for seed in range(count)])
        assert abs(luck.mean()) < 3 * luck.std() / count**0.5
    assert np.corrcoef(luck, lead)[0, 1] > 0.3
