import csv
import itertools
import json
import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from card_tennis_agents import exploit, load
from card_tennis_agents.positions import example_positions
from card_tennis_env import TASKS, CardTennisError, Rules
from card_tennis_training import train
from card_tennis_training.curves import affordable_evaluations, read_table, with_any_evaluation_due
from card_tennis_training.network import Network, NetworkPolicy, load_bot_weights
from card_tennis_training.recipes.choice import as_changes, choose
from card_tennis_training.recipes.config import Config
from card_tennis_training.recipes.recipe import Recipe
from card_tennis_training.run.folder import RunFolder
from card_tennis_training.tensors import weights_of, within
from helpers import SAMPLES
from tiny_runs import STORED, TINY, assert_same_end, float64, stop_at

pytestmark = pytest.mark.usefixtures("rough_evaluations")


@pytest.mark.parametrize("learner", ["ppo", "tree"])
def test_the_callers_torch_settings_change_nothing_and_come_back(no_export, learner):
    settings = {"rules": Rules(ranks=4, hand_size=2), "learner": learner, "steps": 512, "evaluations": 0, **TINY}
    train(out="plain", **settings)
    for name, gradients_off in (("no_grad", torch.no_grad), ("inference", torch.inference_mode)):
        with float64(), gradients_off():
            train(out=name, **settings)
            assert not torch.is_grad_enabled()
        assert_same_end("plain", name)


@pytest.mark.slow
def test_a_run_finds_its_first_stage_beside_its_recipe_and_then_needs_it_no_more(tmp_path, monkeypatch):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/first.yaml").write_text("steps: 1\ngames: 8\nbatch_size: 64\nreadings: 0")
    (tmp_path / "mine/second.yaml").write_text("start_from: first.yaml\nsteps: 1\ngames: 8\nlearning_rate: 1e-9")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        train("mine/second.yaml", out="run", hidden=[4], seed=3, evaluations=0, on_progress=stop_at(0))
    shutil.rmtree("mine")
    monkeypatch.chdir("run")
    trained = train(out=".", resume=True)
    first, second = (RunFolder(Path(folder)).latest() for folder in ("start", "."))
    assert first.recipe.seed == 3
    assert np.allclose(first.arrays["network/layers.0.weight"], second.arrays["network/layers.0.weight"], atol=1e-6)

    alone = shutil.copy("config.yaml", tmp_path / "alone.yaml")
    assert choose(alone, None, False, {}).recipe == second.recipe
    assert trained.agent.metadata["recipe"]["first_stage"]["batch_size"] == 64
    assert trained.agent.metadata["package_version"] == version("card-tennis")
    assert f"Card Tennis {version('card-tennis')}" in alone.read_text()


def test_a_first_stage_that_cannot_start_leaves_nothing_behind(tmp_path):
    (tmp_path / "first.yaml").write_text("opponent: gone.onnx")
    with pytest.raises(CardTennisError, match=r"gone\.onnx"):
        train(out=tmp_path / "run", start_from=tmp_path / "first.yaml", **TINY)
    assert not (tmp_path / "run").exists()


def test_with_refill_a_curve_has_sets_against_the_champion(no_export):
    settings = {"out": "run", "refill": True, "steps": 1024, "evaluations": 1, **TINY}
    (evaluation,) = train(**settings).curve
    assert evaluation.set_win_rate.high < 0.1 < evaluation.point_win_rate.low
    assert train(resume=True, **settings).curve == (evaluation,)
    assert read_table(Path("run/readings.csv"))["", ""][0]["set_win_rate_ci95_high"] == evaluation.set_win_rate.high


def test_evaluations_change_no_weight_and_survive_a_stop(no_export):
    settings = {"rules": Rules(ranks=3, hand_size=1), "steps": 2048, **TINY}
    unread = train(out="unread", evaluations=0, **settings)
    with pytest.raises(KeyboardInterrupt):
        train(out="read", evaluations=2, exploitability=True, on_progress=stop_at(0.75), **settings)
    read = train(out="read", resume=True)
    ends = [RunFolder(one.folder).latest() for one in (unread, read)]
    np.testing.assert_equal(ends[0].arrays, ends[1].arrays)
    assert (unread.curve, [evaluation.steps for evaluation in read.curve]) == ((), [1024, 2048])
    assert read.curve[-1].exploitability == pytest.approx(exploit(NetworkPolicy(ends[1].network()), read.rules).value)
    assert 0 < read.curve[0].cpu_seconds < read.curve[1].cpu_seconds == read.cpu_seconds

    header, *rows = csv.reader((read.folder / "readings.csv").read_text().splitlines())
    assert header[:3] == ["steps", "cpu_seconds", "point_win_rate"]
    assert [float(cell) for cell in rows[-1][:5]] == [2048, read.cpu_seconds, *read.curve[-1].point_win_rate]
    last = read_table(read.folder / "readings.csv")["", ""][-1]
    assert (
        tuple(last[f"exploitability{end}"] for end in ("", "_ci95_low", "_ci95_high")) == read.curve[-1].exploitability
    )
    board = EventAccumulator(str(read.folder / "tensorboard")).Reload()
    assert [event.step for event in board.Scalars("value_loss")] == [512, 1024, 1536, 2048]
    assert board.Scalars("exploitability")[-1].value == pytest.approx(last["exploitability"], abs=1e-6)


@pytest.mark.parametrize(
    ("task", "steps", "count"),
    [("small", 5e6, 10), ("small", 5e5, 0), ("full", 5e6, 0), ("full", 1e8, 3), ("refill", 1e9, 0)],
)
def test_exploitability_is_read_unasked_only_where_it_is_cheap(task, steps, count):
    assert affordable_evaluations(Recipe.from_config(Config({"rules": TASKS[task].options, "steps": steps}))) == count


@pytest.mark.parametrize(("quarter", "read_at"), [(100_000, []), (250_000, [2, 4]), (1_000_000, [1, 2, 3, 4])])
def test_the_evaluations_that_can_be_afforded_are_spread_over_the_run(quarter, read_at):
    recipe, curve = Recipe(rules=Rules(ranks=3, hand_size=1), steps=4 * quarter, evaluations=4), ()
    for part in (1, 2, 3, 4):
        curve = with_any_evaluation_due(curve, load("random", recipe.rules), recipe, part * quarter, None)
    assert [evaluation.steps // quarter for evaluation in curve if evaluation.exploitability] == read_at


@pytest.mark.parametrize("recipe", ["best", "default"])
def test_minutes_become_steps_and_the_config_repeats_the_run(no_export, monkeypatch, recipe):
    ticks = itertools.count()
    monkeypatch.setattr("card_tennis_training.run.loop.monotonic", lambda: next(ticks))  # a second at each look
    settings, remarks = {"rules": TASKS["small"], "minutes": 0.2, "evaluations": 0, **TINY}, []
    with pytest.raises(KeyboardInterrupt):
        train(recipe, out="timed", on_progress=stop_at(0.5), on_remark=remarks.append, **settings)
    assert "2,048 steps" in remarks[-1]  # the trial takes 4 of the 12 seconds, and finds that a round takes 2
    timed = train(recipe, out="timed", resume=True, **settings)
    again = train("timed/config.yaml", out="again")
    assert timed.steps == again.steps == 2048
    np.testing.assert_equal(*(RunFolder(one.folder).latest().arrays for one in (timed, again)))


@pytest.mark.parametrize(
    ("given", "first", "second"),
    [
        ({}, (2048, 1024), 4096),
        ({"first_stage.steps": 1024}, (1024, 512), 5120),
        ({"first_stage": {"fine_tune_steps": 64}}, (2048, 64), 4096),
    ],
)
def test_minutes_stretch_both_stages_but_for_what_was_asked(no_export, monkeypatch, given, first, second):
    monkeypatch.setattr("card_tennis_training.run.loop.monotonic", lambda: 0)
    monkeypatch.setattr("card_tennis_training.run.loop._seconds_for_a_step", lambda *_: 60 / 6144)
    Path("first.yaml").write_text("learner: tree\nsteps: 1024\npolish: 512\ngames: 64\nrollout: 8")
    Path("my.yaml").write_text("start_from: first.yaml\nsteps: 2048")
    settings = {"rules": Rules(ranks=4, hand_size=2), "out": "run", "on_progress": stop_at(0), **TINY}
    with pytest.raises(CardTennisError, match="leaves the second none"):
        train("my.yaml", minutes=1, first_stage={"steps": 7000}, **settings)
    for resume in (False, True):
        with pytest.raises(KeyboardInterrupt):
            train("my.yaml", minutes=1, resume=resume, **settings, **given)
        recipe = Recipe.from_config(Config.read(Path("run/config.yaml")))
        assert ((recipe.first_stage.steps, recipe.first_stage.fine_tune_steps), recipe.steps) == (first, second)


def test_the_rules_choose_the_recipe_and_keywords_go_on_top(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    (tmp_path / "mine.yaml").write_text("rules: {surface: grass, ranks: 9}\nclip: 0.3")

    def chosen(name=None, rules=None, out=None, **keywords):
        return choose(name, out, False, as_changes(rules, keywords))[:2]

    recipe, folder = chosen(rules=TASKS["refill"], surface="hard", steps=2e6, seed=np.int64(3))
    assert (recipe.rules, recipe.hidden, folder) == (
        Rules(refill=True, surface="hard"),
        (128, 128),
        Path("runs/refill"),
    )
    assert (recipe.steps, recipe.seed) == (2_000_000, 3)
    recipe, folder = chosen("~/mine.yaml", out="~/run", ranks=5)
    assert (recipe.rules, recipe.clip, folder) == (Rules(surface="grass", ranks=5), 0.3, tmp_path / "run")
    assert chosen("~/mine.yaml", TASKS["small"])[0].rules == TASKS["small"]
    assert chosen(start_from="~/mine.yaml")[0].first_stage.clip == 0.3
    for faulty, why in [({"start_from": load("random")}, "name the agent"), ({"entropie": 0}, "Did you mean entropy")]:
        with pytest.raises(CardTennisError, match=why):
            chosen(**faulty)


def test_a_bot_starts_a_run_by_its_weights_whatever_its_metadata_says(tmp_path):
    model = onnx.load(SAMPLES / "bot-v1.onnx")
    metadata = {**load(SAMPLES / "bot-v1.onnx").metadata, "recipe": "my own"}
    onnx.helper.set_model_props(model, {"card_tennis": json.dumps(metadata)})
    onnx.save(model, tmp_path / "odd.onnx")
    network = Network(Rules(), [16])
    load_bot_weights(network, str(tmp_path / "odd.onnx"))
    np.testing.assert_equal(weights_of(network), within("network", STORED.arrays))
    with pytest.raises(CardTennisError, match="only from a Bot that"):
        load_bot_weights(network, "heuristic")


def test_a_lower_temperature_sharpens_the_bot_and_changes_nothing_that_is_learned(no_export):
    for name, temperature in (("plain", 1), ("sharp", 0.5)):
        train(out=name, temperature=temperature, steps=2048, evaluations=0, **TINY)
    assert_same_end("plain", "sharp")
    plain, sharp = (NetworkPolicy(RunFolder(Path(name)).latest().network()) for name in ("plain", "sharp"))
    positions = example_positions(Rules())
    squared = plain.probabilities(*positions) ** 2
    assert sharp.probabilities(*positions) == pytest.approx(squared / squared.sum(axis=1, keepdims=True), abs=1e-4)


def test_only_clay_and_hard_swap():
    assert STORED.network(surface="hard").rules.surface == "hard"
    with pytest.raises(CardTennisError, match="cannot play grass"):
        STORED.network(surface="grass")
