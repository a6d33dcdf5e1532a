import numpy as np
import pytest

from card_tennis_agents import load
from card_tennis_agents.baselines import good_shots
from card_tennis_agents.bot import Bot
from card_tennis_agents.level_graph import with_level
from card_tennis_agents.levels import level_file
from card_tennis_agents.positions import example_positions
from card_tennis_env import Rules, layout
from card_tennis_env.engine.tables import score_graph
from card_tennis_env.observation import score_values
from card_tennis_training import export
from onnx_bots import written_bot

FORMATS = [
    {"match": "point"},
    {"match": "game", "no_ad": True},
    {"match": "tiebreak", "final_set": "tiebreak_10"},
    {"match": "set", "final_set": "advantage", "no_ad": True},
    {"match": "best_of_3", "final_set": "tiebreak_10"},
]


def choices(rules):
    """Positions with both a good card and a miss to choose from, and [row, action] where the misses are."""
    observations, masks = example_positions(rules)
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


@pytest.mark.parametrize("options", FORMATS, ids=str)
def test_a_levels_file_plays_as_the_level_does_at_match_points_too(options):
    rules = Rules(refill=True, surface="grass", **options)
    observations, masks, misses = choices(rules)
    observations = at_scores(rules, observations, match_points(rules))
    probabilities = Bot(level_file("easy", rules), "easy").probabilities(observations, masks)
    assert probabilities[misses].max() < 1e-9
    assert np.allclose(probabilities, load("easy", rules).probabilities(observations, masks), atol=1e-6)


@pytest.mark.parametrize(("level", "match"), [("champion", "game"), ("medium", "point")])
def test_a_level_is_exported_with_the_guard_for_the_format_that_is_given(tmp_path, level, match):
    rules = Rules(refill=True, surface="grass", match=match)
    observations, masks, misses = choices(rules)
    path, _ = export(level, tmp_path, **rules.options)
    probabilities = load(path).probabilities(at_scores(rules, observations, match_points(rules)), masks)
    assert probabilities[misses].max() < 1e-9
    assert probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("surface", ["clay", "hard", "grass"])
def test_the_champion_saves_no_card_in_a_match_of_one_point(tmp_path, surface):
    rules = Rules(refill=True, surface=surface, match="point")
    observations, masks = example_positions(rules)
    can_reply = good_shots(rules, observations, masks).any(axis=1)
    path, _ = export("champion", tmp_path, **rules.options)

    def by_card(name):
        probabilities = load(name, rules).probabilities(observations[can_reply], masks[can_reply])
        return probabilities.reshape(len(probabilities), -1, 2).sum(axis=2)

    for name in ("champion", path):
        assert by_card(name)[by_card("heuristic") == 0].max() < 1e-9


def test_in_a_match_of_one_point_the_champion_aims_as_at_its_own_match_point():
    rules = Rules(refill=True, match="point")
    observations, masks = map(np.array, example_positions(rules))
    for_the_point = load("champion", rules).probabilities(observations, masks)
    by_card = load("heuristic", rules).probabilities(observations, masks).reshape(len(masks), -1, 2).sum(axis=2)
    hardest = (by_card > 0).repeat(2, axis=1)
    can_reply = good_shots(rules, observations, masks).any(axis=1)
    observations[:, layout(rules).score_columns] = [0.7, 0.6, 0.6, 0.6, 0, 0, 1]
    in_a_set = load("champion", rules.replace(match="set")).probabilities(observations, hardest.astype(np.int8))
    assert np.allclose(for_the_point[can_reply], in_a_set[can_reply], atol=1e-5)


@pytest.mark.parametrize("surface", ["clay", "hard", "grass"])
def test_the_champion_plays_a_match_of_one_tiebreak_as_it_plays_that_of_a_set(surface):
    rules = Rules(refill=True, surface=surface, match="tiebreak")
    observations, masks = map(np.array, example_positions(rules))
    observations[:, layout(rules).score_columns] = [0.2, 0.3, 0, 0, 0, 0, 1]
    alone = load("champion", rules).probabilities(observations, masks)
    observations[:, layout(rules).columns("games")] = 0.6
    in_a_set = load("champion", rules.replace(match="set")).probabilities(observations, masks)
    assert np.allclose(alone, in_a_set, atol=1e-5)


def test_other_points_may_still_be_given_up():
    rules = Rules(refill=True, match="set")
    observations, masks, misses = choices(rules)
    others = [
        score for score in score_graph(rules).scores if score.games in ((0, 0), (2, 3), (5, 5)) or max(score.points) < 3
    ]
    observations = at_scores(rules, observations, others[:200])
    assert load("easy", rules).probabilities(observations, masks)[masks > 0].min() > 0.01
    assert (load("champion", rules).probabilities(observations, masks) * misses).sum(axis=1).max() > 0.5


@pytest.mark.filterwarnings("ignore:No champion")
def test_a_level_with_a_fallback_is_guarded_too():
    rules = Rules(refill=True, ties="good", match="game")
    observations, masks, misses = choices(rules)
    easy = load("easy", rules)
    assert easy.probabilities(observations, masks)[misses].max() > 0.01
    assert easy.probabilities(at_scores(rules, observations, match_points(rules)), masks)[misses].max() < 1e-9


@pytest.mark.parametrize("opset", [11, 18])
def test_any_bot_can_be_given_random_shots_and_the_guard(opset):
    """This one reads its mask within a branch, uses names that the additions use, and gets them twice."""
    rules = Rules(refill=True, match="set")
    nodes = """
        best = Constant <value = bool {1}> ()
        legal = If (best) <
            then_branch = yes () => (float[batch, 52] counts) { counts = Cast <to = 1> (action_mask) },
            else_branch = no () => (float[batch, 52] cases) { cases = Cast <to = 1> (action_mask) }
        >
        probabilities = LpNormalization <p = 1> (legal)
    """
    content = written_bot(nodes, rules, opset=opset)
    for _ in range(2):
        content = with_level(content, rules, "easy", 0.3)
    observations, masks, misses = choices(rules)
    probabilities = Bot(content, "mine").probabilities(at_scores(rules, observations, match_points(rules)), masks)
    good = masks > misses
    assert probabilities == pytest.approx(good / good.sum(axis=1, keepdims=True), abs=1e-6)
