import copy
import json

import numpy as np
import onnx
import pytest

from card_tennis_agents import load
from card_tennis_env import CardTennisError, Match, Rules, observe
from helpers import SAMPLES

BOT = SAMPLES / "bot-v1.onnx"


def test_a_bot_samples_and_a_copy_samples_alike():
    bot, observation = load(BOT, seed=1), observe(Match(Rules(), 0, server=0).view(0))
    twin = copy.deepcopy(bot)
    actions = [bot.act(observation) for _ in range(50)]
    assert len(set(actions)) > 1
    assert actions == [twin.act(observation) for _ in range(50)]


def test_the_stored_bot_still_gives_its_stored_probabilities():
    positions = json.loads(BOT.with_suffix(".positions.json").read_text())["positions"]
    vectors, masks, expected = (
        np.array([one[name] for one in positions]) for name in ("observation", "action_mask", "probabilities")
    )
    assert load(BOT).probabilities(vectors, masks) == pytest.approx(expected, abs=1e-5)


def test_a_bot_suits_any_format_but_names_other_card_rules():
    load(BOT, Rules(match="best_of_5", no_ad=True))
    with pytest.raises(CardTennisError, match="surface=clay, not grass"):
        load(BOT, Rules(surface="grass"))


def with_metadata(**props):
    model = onnx.load(BOT)
    onnx.helper.set_model_props(model, props)
    return model.SerializeToString()


def reading_another_file():
    model = onnx.load(BOT)
    weights = next(tensor for tensor in model.graph.initializer if tensor.raw_data)
    onnx.external_data_helper.set_external_data(weights, "secret.bin")
    weights.ClearField("raw_data")
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (bytes, "is empty"),
        (lambda: BOT.read_bytes()[:2000], "is damaged"),
        (lambda: b"PK\x03\x04", "export_bot"),
        (with_metadata, "not a Card Tennis Bot"),
        (lambda: with_metadata(card_tennis='{"version": 2}'), "Upgrade"),
        (lambda: with_metadata(card_tennis='{"version": 1, "rules": {"ranks": 9}}'), "lacks the inputs"),
        (reading_another_file, "another file"),
    ],
)
def test_a_bad_bot_file_is_named(tmp_path, content, why):
    (tmp_path / "mine.onnx").write_bytes(content())
    with pytest.raises(CardTennisError, match=f"mine.onnx.*{why}"):
        load(tmp_path / "mine.onnx")
