"""What a Bot's metadata says of its play, and that ours say the truth."""

import json
import pickle
from copy import deepcopy

import numpy as np
import onnx
import pytest

from card_tennis_agents import load
from card_tennis_agents.levels import VARIANTS
from card_tennis_agents.positions import example_positions
from card_tennis_env import Rules, layout
from card_tennis_env.symmetry import OPPONENT, OWN, swap_hands
from card_tennis_training import export
from helpers import SAMPLES
from onnx_bots import EVENLY, written_model


def declared(bot):
    return bot.ignores_score, bot.left_right_symmetric


def shown_in_play(bot):
    observations, masks = (rows[::5] for rows in example_positions(bot.rules))
    plain = bot.probabilities(observations, masks)
    at_love_all = bot.probabilities(layout(bot.rules).at_love_all(observations), masks)
    swaps = swap_hands(bot.rules, OWN), swap_hands(bot.rules, OPPONENT)
    mirrored = [bot.probabilities(observations @ matrix, masks[:, actions])[:, actions] for matrix, actions in swaps]
    return np.allclose(at_love_all, plain, atol=1e-4), np.allclose(mirrored, plain, atol=1e-4)


def users_bot(folder, rules, **metadata):
    model = written_model(EVENLY, rules)
    onnx.helper.set_model_props(model, {"card_tennis": json.dumps({"version": 1, "rules": rules.unusual, **metadata})})
    onnx.save(model, folder / "mine.onnx")
    return folder / "mine.onnx"


@pytest.mark.parametrize(("level", "surface"), [("champion", "clay"), ("medium", "grass"), ("easy", "hard")])
@pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
def test_what_a_shipped_bot_declares_is_what_it_shows(variant, level, surface):
    bot = load(level, variant.replace(surface=surface))
    assert declared(bot) == shown_in_play(bot) == (not variant.refill, True)


def test_a_bot_of_an_earlier_release_has_the_facts_of_its_recipe():
    bot = load(SAMPLES / "bot-v1.onnx")
    assert "ignores_score" not in bot.metadata
    assert declared(bot) == shown_in_play(bot) == (True, True)


def test_a_new_export_states_them(tmp_path):
    bot = load(export(SAMPLES / "checkpoint-v1.npz", tmp_path, surface="hard")[0])
    assert (bot.metadata["ignores_score"], bot.metadata["left_right_symmetric"]) == shown_in_play(bot) == (True, True)


@pytest.mark.parametrize(
    ("metadata", "facts"),
    [
        ({}, (False, False)),
        ({"ignores_score": True}, (True, False)),
        ({"left_right_symmetric": True, "ignores_score": "false"}, (False, True)),
        ({"recipe": {"hidden": [16]}, "left_right_symmetric": False}, (True, False)),
        ({"recipe": "PPO, two hidden layers"}, (False, False)),
        ({"recipe": {"algorithm": "dqn"}}, (False, False)),
    ],
)
def test_any_other_bot_has_those_that_it_states(tmp_path, metadata, facts):
    assert declared(load(users_bot(tmp_path, Rules(), **metadata))) == facts


def test_a_level_with_the_guard_at_match_point_no_longer_ignores_the_score(tmp_path):
    mine = users_bot(tmp_path, Rules(refill=True), ignores_score=True, left_right_symmetric=True)
    easy = load(export(mine, tmp_path, level="easy")[0])
    assert declared(easy) == shown_in_play(easy) == (False, True)


def test_a_level_keeps_the_other_metadata_of_a_users_bot(tmp_path):
    model = written_model(EVENLY)
    model.metadata_props.add(key="author", value="me")
    onnx.save(model, tmp_path / "mine.onnx")
    easy = onnx.load(export(tmp_path / "mine.onnx", tmp_path, level="easy")[0])
    assert {item.key: item.value for item in easy.metadata_props}["author"] == "me"


@pytest.mark.filterwarnings("ignore:No champion")
@pytest.mark.parametrize("rules", [Rules(), Rules(refill=True, ties="good")], ids=["shipped", "fallback"])
def test_a_level_survives_copying_and_takes_an_empty_batch(rules):
    easy, (observations, masks) = load("easy", rules), (rows[:50] for rows in example_positions(rules))
    for second in deepcopy(easy), pickle.loads(pickle.dumps(easy)):
        assert np.array_equal(second.probabilities(observations, masks), easy.probabilities(observations, masks))
    assert easy.probabilities(observations[:0], masks[:0]).shape == (0, masks.shape[1])


@pytest.mark.filterwarnings("ignore:No champion")
@pytest.mark.parametrize("rules", [Rules(), Rules(ranks=10)], ids=["shipped", "fallback"])
def test_a_level_is_the_champion_with_a_share_of_shots_at_random(rules):
    observations, masks = example_positions(rules)
    champion, evenly, easy = (
        load(name, rules).probabilities(observations, masks) for name in ("champion", "random", "easy")
    )
    assert np.allclose(easy, 0.69 * champion + 0.31 * evenly, atol=1e-6)
