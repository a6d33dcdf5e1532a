from itertools import islice

import numpy as np
import pytest

from card_tennis_agents import load
from card_tennis_agents.coach import hints
from card_tennis_agents.coach.determinization import guess_deals
from card_tennis_agents.coach.hints import Coach
from card_tennis_agents.coach.playouts import Playouts
from card_tennis_agents.coach.verdicts import Means
from card_tennis_env import Match, Rules, decode_action, encode_action, layout
from helpers import SAMPLES, dealt, hit, score_after
from plain_coach import example_positions, plain_chances, recorded, with_guessed_cards

OWN = "4S KS AS 2H 7H KH"


@pytest.fixture
def champion_of_the_records(monkeypatch):
    """What the opponent's shots tell of its cards depends on who played them, so the figures are for that Bot."""
    bot = load(SAMPLES / "bot-v1-refill-champion.onnx")
    monkeypatch.setattr(hints, "Playouts", lambda rules: Playouts(rules, bot))


def served_a_nine():
    match = dealt(f"{OWN} 9D", server=1)
    before = match.view(0)
    hit(match, 9)
    return match.view(0), [before]


def test_a_miss_comes_last_and_is_worth_nothing():
    view, past = served_a_nine()
    advice = Coach(view.rules).hint(view, past)
    assert (len(advice), decode_action(view.rules, advice[-1].action)[1], advice[-1].chance) == (5, 4, 0)
    assert advice[0].chance > 0.9


def test_with_refill_the_cards_kept_count():
    match = dealt("4S 5S AS 2H 7H KH AD", server=1, refill=True)
    hit(match, "A")
    advice = Coach(match.rules).hint(match.view(0), [])
    assert (decode_action(match.rules, advice[-1].action)[1], advice[-1].mistake) == (14, True)
    assert advice[-1].cost > 0.1


def test_with_open_hands_the_hint_is_certain():
    match = dealt("4S 5S 6S 7S 8S QS 2D 3D AD 9D 10D JD", open_hands=True)
    advice = Coach(match.rules).hint(match.view(0), [])
    assert (decode_action(match.rules, advice[0].action), advice[0].chance) == ((1, 12, 1), 1)


def test_a_shot_is_certain_only_if_no_card_can_answer_it():
    match = dealt("AS 2S 2H 2D KS 5S")
    by_rank = {decode_action(match.rules, shot.action)[1]: shot for shot in Coach(match.rules).hint(match.view(0), [])}
    assert not by_rank[14].certain  # one two is still out
    match = dealt("AS 2S 2H 2D 2C 5S")
    best = Coach(match.rules).hint(match.view(0), [])[0]
    assert (decode_action(match.rules, best.action)[1], best.chance, best.certain) == (14, 1, True)


def test_cards_kept_count_for_what_later_points_matter():
    match = dealt("4S 5S AS 2H 7H KH AD", server=1, refill=True, match="game")
    hit(match, "A")
    coach = Coach(match.rules)

    def costs_by_rank(winners):
        view = match.view(0)._replace(score=score_after(winners, opener=1, **match.rules.options))
        return {decode_action(match.rules, shot.action)[1]: shot.cost for shot in coach.hint(view, [])}

    # This point is lost whatever is shed. At 40-0 that leaves match points to come, and at 0-40 it ends the match.
    ahead = costs_by_rank("000")
    assert ahead[14] > max(ahead[4], ahead[5]) + 0.02
    assert costs_by_rank("111") == {4: 0, 5: 0, 14: 0}


def test_the_chance_of_the_match_is_each_seats_own():
    coach, score = Coach(dealt("").rules), score_after("000", match="game")
    assert coach.match_chance(score, 0) == pytest.approx(1 - coach.match_chance(score, 1))
    assert coach.match_chance(score, 0) > 0.95


def test_a_clue_that_few_deals_explain_is_weighed_on_more_and_counts_as_a_smaller_sample():
    class FondOfAces:
        """Serves the nine only with two aces beside it."""

        def probabilities(self, observations, masks):
            weights = masks.astype(float)
            weights[layout(view.rules).part(observations, "hands")[:, 0, -1] < 2, nine] *= 1e-6
            return weights / weights.sum(axis=1, keepdims=True)

    view, past = served_a_nine()
    nine = encode_action(view.rules, 0, 9, 0)
    guess = guess_deals(view, past, FondOfAces(), 4000, np.random.default_rng(0), random_share=0.02)
    aces_beside = (guess.deals.hands[2] // 4 == 14 - 2).sum(axis=1)
    assert (aces_beside == 2).mean() > 0.05  # by luck alone, 1 hand in 330
    values = guess.deals.stock[:, 0].astype(float)
    assert Means(values[None], guess.origins).standard_errors[0] > 1.05 * values.std() / 4000**0.5


@pytest.mark.parametrize(("options", "rate"), [({"mode": "random"}, 0.648), ({"open_hands": True}, 0.865)], ids=str)
def test_the_serve_rate_is_the_known_one(options, rate):
    assert Coach(Rules(**options)).serve_rate == pytest.approx(rate, abs=0.015)


def hint_after(match, points):
    """For the mover, by hand, rank and aim."""
    turns = []
    for text in ", ".join(points).split(", "):
        turns.append((match.view(0), match.view(1)))
        match.play(match.read_shot(text))
    advice = Coach(match.rules).hint(match.view(match.mover), [views[match.mover] for views in turns])
    return {decode_action(match.rules, shot.action): shot for shot in advice}


@pytest.mark.parametrize(
    ("record", "best", "settled"),
    [
        ("facing-match-point", 5, {2: 0, 3: 0}),
        ("advantage-against", 13, {3: 0}),
        ("match-point-for", 13, {13: 1}),
    ],
)
@pytest.mark.usefixtures("champion_of_the_records")
def test_at_match_point_every_card_but_the_one_with_the_best_odds_is_a_mistake(record, best, settled):
    shots = hint_after(*recorded(record))
    assert {rank for (_, rank, _), shot in shots.items() if not shot.mistake} == {best}
    assert {rank: shot.match_chance for (_, rank, _), shot in shots.items() if shot.match_chance in (0, 1)} == settled


def test_a_match_against_an_earlier_champion_still_stars_only_the_winner():
    shots = hint_after(*recorded("advantage-against"))
    assert {rank for (_, rank, _), shot in shots.items() if shot.starred} == {13}


@pytest.mark.filterwarnings("ignore:No champion")
def test_a_slim_chance_of_the_match_still_tells_a_winner_from_a_loser():
    shots = hint_after(*recorded("open-hands-against"))
    assert (shots[next(iter(shots))].chance, next(iter(shots))[1:]) == (1, (13, 0))
    assert all(0 < shot.match_chance < 0.01 for shot in shots.values())
    assert all(shot.mistake for shot in shots.values() if shot.chance < 1)


@pytest.mark.filterwarnings("ignore:No champion")
def test_at_its_match_point_the_opponent_is_not_taken_to_miss_on_purpose():
    shots = hint_after(*recorded("open-hands-match-point"))
    assert shots[0, 10, 0].chance <= 0.13  # an ace waits there


def test_both_aims_of_a_serve_get_one_figure_and_one_verdict():
    shots = hint_after(*recorded("close-serves"))
    assert len(shots) == 12
    assert all(shot[1:] == shots[hand, rank, 0][1:] for (hand, rank, _), shot in shots.items())


@pytest.mark.parametrize("options", [{}, {"refill": True}], ids=str)
def test_like_hands_get_like_figures(options):
    match = dealt("4S 9S KS 4H 9H KH", match="game", **options)
    advice = Coach(match.rules).hint(match.view(0), [])
    assert len({(decode_action(match.rules, shot.action)[1], shot[1:]) for shot in advice}) == 3


def test_with_refill_the_last_point_tells_the_two_aims_of_a_serve_apart():
    shots = hint_after(Match(Rules(match="game", refill=True), 3), ["7D LL, 9D LL, 10D LL, KH LL, 9C LR"])
    assert any(shot.match_chance != shots[hand, rank, 0].match_chance for (hand, rank, _), shot in shots.items())


@pytest.mark.filterwarnings("ignore:No champion")
@pytest.mark.parametrize("options", [{}, {"refill": True}, {"refill": True, "open_hands": True}], ids=str)
@pytest.mark.parametrize(("count", "playouts"), [(1, 100), pytest.param(6, 150, marks=pytest.mark.slow)])
def test_every_figure_is_what_plain_matches_come_to(options, count, playouts):
    """benchmarks/coach.py does this for hundreds of positions."""
    rules = Rules(match="game", **options)
    coach, champion = Coach(rules), load("champion", rules)
    replies = (position for position in example_positions(rules) if position.view.shots)
    own, against = (
        list(islice((one for one in replies if one.match_point_for(one.match.mover ^ other)), count))
        for other in (0, 1)
    )
    earlier = list(islice(example_positions(rules, seed=99), 0, 7 * (count - 1), 7))
    for position in (*own, *against, *earlier):
        advice, matches = coach.hint(position.view, position.past), with_guessed_cards(position, playouts)
        for shot in advice:
            plain = plain_chances(matches, shot.action, champion)
            for ours, theirs in zip((shot.chance, shot.match_chance), plain, strict=True):
                assert abs(ours - theirs) <= 4 * ((ours * (1 - ours) + 0.02) * (1 / playouts + 1 / 250)) ** 0.5
