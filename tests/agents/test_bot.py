import copy
import json
import os
import subprocess
import sys
from functools import partial

import numpy as np
import onnx
import pytest

from card_tennis_agents import load
from card_tennis_agents.bot import Bot
from card_tennis_agents.positions import example_positions
from card_tennis_env import CardTennisError, Match, Rules, observe
from helpers import SAMPLES

BOT = SAMPLES / "bot-v1.onnx"


def test_a_bot_samples_and_a_copy_samples_alike():
    bot, observation = load(BOT, seed=1), observe(Match(Rules(), 0, server=0).view(0))
    second = copy.deepcopy(bot)
    actions = [bot.act(observation) for _ in range(50)]
    assert len(set(actions)) > 1
    assert actions == [second.act(observation) for _ in range(50)]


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
        (lambda: with_metadata(card_tennis='{"version": 3}'), "Upgrade"),
        (lambda: with_metadata(card_tennis='{"version": 2, "rules": {}}'), "needs an input called state"),
        (lambda: with_metadata(card_tennis='{"version": 1, "rules": {"ranks": 9}}'), "lacks the inputs"),
        (reading_another_file, "another file"),
    ],
)
def test_a_bad_bot_file_is_named(tmp_path, content, why):
    (tmp_path / "mine.onnx").write_bytes(content())
    with pytest.raises(CardTennisError, match=f"mine.onnx.*{why}"):
        load(tmp_path / "mine.onnx")


def edited(change):
    model = onnx.load(BOT)
    change(model)
    return model.SerializeToString()


def swelling(model, operator):
    """Adds the sum of a constant of 6 GB to the output."""
    graph, make = model.graph, onnx.helper.make_node
    next(node for node in graph.node if "probabilities" in node.output).output[0] = "plain"
    graph.initializer.append(onnx.numpy_helper.from_array(np.array([40_000, 40_000]), "huge"))
    graph.initializer.append(onnx.numpy_helper.from_array(np.ones((1, 1), np.float32), "one"))
    graph.node.append(make(operator, ["huge"] if operator == "ConstantOfShape" else ["one", "huge"], ["filled"]))
    graph.node.extend([make("ReduceSum", ["filled"], ["sum"]), make("Add", ["plain", "sum"], ["probabilities"])])


def sparse(model):
    values, indices = (onnx.numpy_helper.from_array(np.zeros(1, kind), "rare") for kind in (np.float32, np.int64))
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, indices, [40_000, 40_000]))


@pytest.mark.parametrize(
    ("change", "why"),
    [
        *[(partial(swelling, operator=name), "more than 1024 MB") for name in ("ConstantOfShape", "Expand", "Tile")],
        (sparse, "sparse"),
        (lambda model: setattr(model.opset_import[0], "version", 99), "Upgrade onnxruntime"),
        (lambda model: setattr(model, "ir_version", 99), "Upgrade onnxruntime"),
    ],
)
def test_a_bot_that_cannot_be_run_is_refused_for_its_true_fault(change, why):
    with pytest.raises(CardTennisError, match=why):
        Bot(edited(change), "mine")


def named_location(model):
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.zeros(1, np.float32), "location"))


def fixed_batch(model, rows):
    del model.graph.value_info[:]
    for tensor in (*model.graph.input, *model.graph.output):
        tensor.type.tensor_type.shape.dim[0].dim_value = rows


@pytest.mark.parametrize("change", [named_location, partial(fixed_batch, rows=1), partial(fixed_batch, rows=8)])
def test_an_unusual_bot_plays_like_the_usual_one(change):
    positions = [rows[:21] for rows in example_positions(Rules())]
    assert Bot(edited(change), "mine").probabilities(*positions) == pytest.approx(
        load(BOT).probabilities(*positions), abs=1e-6
    )


@pytest.mark.parametrize(("given", "seen"), [({}, "1"), ({"ORT_DISABLE_TELEMETRY": "0"}, "0")])
def test_telemetry_is_off_before_onnxruntime_loads_unless_the_user_chose(given, seen):
    program = (
        "import os, sys, card_tennis_agents; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    )
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"} | given
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == f"{seen} False\n"
