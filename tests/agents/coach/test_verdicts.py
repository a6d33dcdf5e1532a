import numpy as np
import pytest

from card_tennis_agents.coach.verdicts import Means, Tolerance, Verdicts


def verdicts_on(chances, deals, if_lost=0.4, if_won=0.6):
    """Independent points, of which each shot wins just this share, on deals of its own luck."""
    won = np.random.default_rng(0).permuted(np.arange(deals) < np.array(chances)[:, None] * deals, axis=1)
    point, match = (Means(values, np.arange(deals)) for values in (1.0 * won, np.where(won, if_won, if_lost)))
    good = np.ones(len(chances), bool)
    return Verdicts(point, match, good, ~good, None, Tolerance(0.02, 0.07))


def test_the_error_of_a_gap_is_its_spread_when_one_shot_stops_early_and_deals_are_copied():
    generator, gaps, errors = np.random.default_rng(0), [], []
    for _ in range(500):
        marks = generator.random(200).repeat(2)
        values = 1.0 * (marks < np.array([[0.7], [0.5]]))
        values[1, 100:] = np.nan
        gap, error = Means(values, np.arange(200).repeat(2)).gaps(0)
        gaps.append(gap[1])
        errors.append(error[1])
    assert np.mean(gaps) == pytest.approx(0.2, abs=0.01)
    assert np.mean(errors) == pytest.approx(np.std(gaps), rel=0.1)


def test_a_shot_is_played_on_until_it_is_a_mistake_or_known_to_cost_little():
    few, many = (verdicts_on([0.7, 0.69, 0.6, 0.3], deals) for deals in (200, 2000))
    assert (few.unsettled.tolist(), few.mistakes.tolist()) == ([True, True, True, False], [False, False, False, True])
    assert (many.unsettled.any(), many.mistakes.tolist()) == (False, [False, False, True, True])


def test_a_shot_that_noise_leaves_in_doubt_is_neither_starred_nor_a_mistake():
    few = verdicts_on([0.6, 0.3], 10)
    assert (few.starred.tolist(), few.mistakes.tolist()) == ([True, False], [False, False])
    assert verdicts_on([0.7, 0.69], 2000).starred.all()


def test_a_small_gap_is_played_on_where_it_may_halve_the_odds():
    assert not verdicts_on([0.02, 0.012], 500).unsettled.any()
    assert verdicts_on([0.02, 0.012], 500, if_lost=0).unsettled.all()


def test_half_the_odds_costs_the_star_but_is_a_mistake_only_beyond_the_noise():
    few, many = (verdicts_on([0.01, 0.004], deals, if_lost=0) for deals in (500, 5000))
    assert (few.starred.tolist(), few.mistakes.tolist()) == ([True, False], [False, False])
    assert (many.starred.tolist(), many.mistakes.tolist()) == ([True, False], [False, True])
