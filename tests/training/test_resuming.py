import shutil
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from card_tennis_agents import Mixture, Policy, load
from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_training import export, train
from card_tennis_training.recipes.choice import choose
from card_tennis_training.run.folder import Checkpoint, RunFolder
from helpers import SAMPLES
from tiny_runs import STORED, TINY, assert_same_end, float64, stop_at

pytestmark = pytest.mark.usefixtures("rough_evaluations")


def test_a_mistyped_folder_is_never_trained_by_a_recipe_that_nobody_asked_for(no_export):
    train(out="runs/grass", surface="grass", steps=1, evaluations=0, **TINY)
    hint = r"gras holds nothing to resume.*Did you mean runs.grass\?"
    for changes in ({}, {"steps": 2048}, {"minutes": 1}):
        with pytest.raises(CardTennisError, match=hint):
            train(out="runs/gras", resume=True, **changes)
    assert not Path("runs/gras").exists()
    with pytest.warns(UserWarning, match=hint):
        assert train(out="runs/gras", resume=True, surface="grass", steps=1, evaluations=0, **TINY).steps == 512


@pytest.mark.parametrize(("resume", "seed", "why"), [(False, 0, "holds a run already"), (True, 9, "seed=0, not 9")])
def test_a_run_is_never_overwritten_or_bent(tmp_path, resume, seed, why):
    with RunFolder(tmp_path).claimed(STORED.recipe, False):
        pass
    with (
        pytest.raises(CardTennisError, match=why),
        RunFolder(tmp_path).claimed(STORED.recipe.model_copy(update={"seed": seed}), resume),
    ):
        pass


@pytest.mark.parametrize(("old", "new"), [("- 16", "- 32"), ("games: 64", "games: 32"), ("clip: 0.2", "clip: 0.3")])
def test_an_edited_config_does_not_bend_a_run(tmp_path, old, new):
    RunFolder(tmp_path).save(STORED)
    (tmp_path / "config.yaml").write_text((SAMPLES / "config-v1.yaml").read_text().replace(old, new))
    with pytest.raises(CardTennisError, match=f"was started with .*{old.split()[1]}.*Put that back"):
        train(out=tmp_path, resume=True)


@pytest.mark.parametrize(
    ("change", "said"), [({"steps": 2048}, "steps=1024, not 2048"), ({"device": "auto"}, "device=cpu")]
)
def test_a_change_on_resuming_is_said_and_stays_on_record(no_export, change, said):
    with pytest.raises(KeyboardInterrupt):
        train(out="run", steps=1024, evaluations=0, on_progress=stop_at(0.5), **TINY)
    with pytest.warns(UserWarning, match=f"may not repeat this run exactly: up to step 512 it had {said}"):
        train(out="run", resume=True, **change)
    with warnings.catch_warnings(action="error"):
        train(out="run", resume=True, checkpoint_every=7)
    assert Path("run/config.yaml").read_text().count(said) == 1


def test_a_run_against_a_recurrent_opponent_resumes_exactly(no_export):
    settings = {"opponent": "rival", "steps": 2048, "evaluations": 0, **TINY}
    train(out="whole", **settings)
    with pytest.raises(KeyboardInterrupt):
        train(out="broken", on_progress=stop_at(0.5), **settings)
    train(out="broken", resume=True)
    assert_same_end("whole", "broken")


def test_the_opponent_may_be_an_agent_itself_and_brings_its_rules(no_export):
    rules, settings = Rules(ranks=5), {"steps": 1024, "evaluations": 0, **TINY}
    train(out="named", rules=rules, opponent="heuristic", **settings)
    with pytest.raises(KeyboardInterrupt):
        train(out="given", opponent=load("heuristic", rules), on_progress=stop_at(0.5), **settings)
    with pytest.raises(CardTennisError, match="was a Python object"):
        train(out="given", resume=True)
    with pytest.raises(CardTennisError, match="ranks=5, not 6"):
        train(out="other", opponent=load("heuristic", rules), ranks=6, **settings)
    assert train(out="given", resume=True, opponent=load("heuristic", rules)).rules == rules
    assert_same_end("named", "given")


def test_a_run_keeps_its_own_rules_when_its_opponent_is_given_again(no_export):
    with pytest.raises(KeyboardInterrupt):
        train(
            out="run", opponent=load("heuristic"), match="game", steps=1, evaluations=0, on_progress=stop_at(0), **TINY
        )
    assert train(out="run", resume=True, opponent=load("heuristic")).rules.match == "game"


class Tilted(Policy):
    def __init__(self, tilt):
        super().__init__(Rules())
        self.tilt = tilt

    def probabilities(self, observations, masks):
        weights = masks * self.tilt ** np.arange(masks.shape[1])
        return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("opponent", [Tilted, lambda tilt: Mixture([Tilted(1.0), Tilted(tilt)], [0.5, 0.5])])
def test_another_opponent_of_the_same_name_is_refused_on_resuming(no_export, opponent):
    with pytest.raises(KeyboardInterrupt):
        train(out="run", opponent=opponent(1.1), steps=1024, evaluations=0, on_progress=stop_at(0.5), **TINY)
    config = Path("run/config.yaml").read_text()
    with pytest.raises(CardTennisError, match="does not play as it did"):
        train(out="run", resume=True, opponent=opponent(1.2), steps=2048)
    assert Path("run/config.yaml").read_text() == config
    with warnings.catch_warnings(action="error"):
        assert train(out="run", resume=True, opponent=opponent(1.1)).steps == 1024


def test_an_opponents_file_that_was_replaced_is_refused_on_resuming(no_export):
    shutil.copy(SAMPLES / "bot-v1.onnx", "other.onnx")
    with pytest.raises(KeyboardInterrupt):
        train(out="run", opponent="other.onnx", steps=1024, evaluations=0, on_progress=stop_at(0.5), **TINY)
    export("champion", "other.onnx", force=True)
    with pytest.raises(CardTennisError, match=r"other\.onnx does not play as it did"):
        train(out="run", resume=True)


def test_a_run_that_an_earlier_version_began_says_that_its_opponent_may_have_changed(no_export):
    with pytest.raises(KeyboardInterrupt):
        train(out="run", opponent="easy", steps=1024, evaluations=0, on_progress=stop_at(0.5), **TINY)
    saved = RunFolder(Path("run")).latest()
    arrays = {name: array for name, array in saved.arrays.items() if name != "opponents_play"}
    RunFolder(Path("run")).save(replace(saved, arrays=arrays))
    with pytest.warns(UserWarning, match="up to step 512 it met an earlier version's easy"):
        assert train(out="run", resume=True).steps == 1024


def test_an_opponent_with_only_act_joins_no_match_halfway_and_the_run_says_that_it_may_not_repeat(no_export):
    first_scores = []

    class Remembering:
        def reset(self, seed):
            self.is_new = True

        def act(self, observation):
            if self.is_new:
                first_scores.append(observation["observation"][layout(Rules()).columns("points", "games")].sum())
            self.is_new = False
            return observation["action_mask"].argmax()

    with pytest.raises(KeyboardInterrupt):
        train(out="run", opponent=Remembering(), steps=1024, evaluations=0, on_progress=stop_at(0.5), **TINY)
    with pytest.warns(UserWarning, match="at step 512 its matches began anew"):
        train(out="run", resume=True, opponent=Remembering())
    assert (len(first_scores) >= 2 * 64, max(first_scores)) == (True, 0)
    assert "matches began anew" in Path("run/config.yaml").read_text()


@pytest.mark.parametrize("sample", ["v1", "v2", "v2-tree", "v2-two-stages"])
def test_a_stored_run_goes_on(no_export, tmp_path, sample):
    stored = Checkpoint.read(SAMPLES / f"checkpoint-{sample}.npz")
    (tmp_path / "run/checkpoints").mkdir(parents=True)
    shutil.copy(SAMPLES / f"checkpoint-{sample}.npz", tmp_path / f"run/checkpoints/step-{stored.steps:014}.npz")
    (tmp_path / "run/config.yaml").write_text(stored.recipe.to_yaml())
    if sample != "v2":
        shutil.copy(SAMPLES / f"config-{sample.replace('v2', 'v1')}.yaml", tmp_path / "run/config.yaml")
    with pytest.warns(UserWarning, match="may not repeat"):
        trained = train(out="run", resume=True, steps=stored.steps + 1)
    assert (trained.steps, trained.curve[:-1]) == (stored.steps + 512, stored.curve)
    assert (trained.cpu_seconds is None) == (sample == "v1")
    assert 0.2 < stored.curve[0].point_win_rate.low < stored.curve[0].point_win_rate.value < 0.6


def stored_run(folder, checkpoint, config):
    steps = Checkpoint.read(SAMPLES / checkpoint).steps
    (folder / "checkpoints").mkdir(parents=True)
    shutil.copy(SAMPLES / checkpoint, folder / f"checkpoints/step-{steps:014}.npz")
    shutil.copy(SAMPLES / config, folder / "config.yaml")


def test_a_run_with_lessons_exports_and_goes_on_without_them(tmp_path):
    stored_run(tmp_path, "checkpoint-v2-lessons.npz", "config-v1-run-with-lessons.yaml")
    with pytest.warns(UserWarning, match="lessons has no effect in this release"), float64(), torch.no_grad():
        trained = train(out=tmp_path, resume=True, evaluations=0)
    assert trained.steps == 2048
    assert trained.agent.metadata["changed_on_resuming"] == ["up to step 1,024 it had lessons=20"]
    assert "it had lessons=20" in (tmp_path / "config.yaml").read_text()


def test_a_two_stage_run_of_an_earlier_release_goes_on_without_the_file_that_it_names(tmp_path):
    (tmp_path / "start").mkdir()
    shutil.copy(SAMPLES / "config-v1.yaml", tmp_path / "start/config.yaml")
    (tmp_path / "config.yaml").write_text("hidden: [16]\nstart_from: elsewhere.yaml")
    assert choose(None, tmp_path, True, {}).recipe.first_stage.steps == 20_000
