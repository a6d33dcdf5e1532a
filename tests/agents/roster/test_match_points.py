import numpy as np
import pytest

from card_tennis_agents import load
from card_tennis_agents.measure.positions import real_positions
from card_tennis_agents.players.baselines import good_shots
from card_tennis_agents.players.match_points import without_thrown_match_points
from card_tennis_env import Rules, layout
from card_tennis_env.batch.tables import score_graph
from card_tennis_env.encoding.observation import score_values
from card_tennis_training import export

FORMATS = [
    {"match": "point"},
    {"match": "game", "no_ad": True},
    {"match": "tiebreak", "final_set": "tiebreak_10"},
    {"match": "set", "final_set": "advantage", "no_ad": True},
    {"match": "best_of_3", "final_set": "tiebreak_10"},
]


def choices(rules):
    """Positions with both a good card and a miss to choose from, and [row, action] where the misses are."""
    observations, masks = real_positions(rules)
    misses = masks > good_shots(rules, observations, masks)
    kept = misses.any(axis=1) & (masks > misses).any(axis=1)
    return observations[kept], masks[kept], misses[kept]


def at_scores(rules, observations, scores):
    values = np.array([score_values(score, seat) for score in scores for seat in (0, 1)])
    assert len(values) <= len(observations)
    observations[:, layout(rules).score_columns] = np.resize(values, (len(observations), values.shape[1]))
    return observations


def match_points(rules):
    return [score for score, after in zip(*score_graph(rules), strict=True) if min(after) < 0]


@pytest.mark.parametrize("surface", ["clay", "hard", "grass"])
@pytest.mark.parametrize("options", FORMATS, ids=str)
def test_no_level_misses_a_match_point_with_a_good_card_in_hand(options, surface):
    rules = Rules(refill=True, surface=surface, **options)
    observations, masks, misses = choices(rules)
    observations = at_scores(rules, observations, match_points(rules))
    for level in ("champion", "medium", "easy"):
        assert load(level, rules).probabilities(observations, masks)[misses].max() < 1e-9


@pytest.mark.parametrize(
    ("level", "match"),
    [("champion", "set"), ("easy", "set"), ("champion", "game"), ("champion", "point"), ("medium", "point")],
)
def test_nor_does_its_exported_file(tmp_path, level, match):
    rules = Rules(refill=True, surface="grass", match=match)
    observations, masks, misses = choices(rules)
    path, _ = export(level, tmp_path, **rules.options)
    chances = load(path).probabilities(at_scores(rules, observations, match_points(rules)), masks)
    assert chances[misses].max() < 1e-9
    assert chances.sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_other_points_may_still_be_given_up():
    rules = Rules(refill=True, match="set")
    observations, masks, misses = choices(rules)
    others = [
        score for score in score_graph(rules).scores if score.games in ((0, 0), (2, 3), (5, 5)) or max(score.points) < 3
    ]
    observations = at_scores(rules, observations, others[:200])
    assert np.array_equal(without_thrown_match_points(rules, observations, masks), masks)
    assert (load("champion", rules).probabilities(observations, masks) * misses).sum(axis=1).max() > 0.5
