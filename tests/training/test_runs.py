import csv
import errno
import itertools
import json
import os
import shutil
import signal
import subprocess
import time
import warnings
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from card_tennis_agents import Mixture, Policy, exploit, load
from card_tennis_agents.positions import example_positions
from card_tennis_env import TASKS, CardTennisError, Rules, layout
from card_tennis_training import export, train, train_exploiter
from card_tennis_training.curves import affordable_evaluations, read_table, with_any_evaluation_due
from card_tennis_training.network import Network, NetworkPolicy, load_bot_weights
from card_tennis_training.recipes.choice import as_changes, choose
from card_tennis_training.recipes.config import Config
from card_tennis_training.recipes.recipe import Recipe
from card_tennis_training.run.folder import Checkpoint, RunFolder
from card_tennis_training.run.loop import TensorBoardLog
from card_tennis_training.tensors import weights_of, within
from helpers import COMMAND, SAMPLES, TINY_RUN, run

TRAIN = ["train", *TINY_RUN, "--steps", "8e4", "--checkpoint-every", "4_000", "--opponent", "pool"]
STORED = Checkpoint.read(SAMPLES / "checkpoint-v1.npz")
TINY = {"games": 64, "rollout": 8, "batch_size": 256, "hidden": [16]}
posix_only = pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals to send")


@pytest.fixture
def no_export(monkeypatch, tmp_path):
    """An export takes seconds, so the runs that do not need theirs leave the stored Bot."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Checkpoint, "bot_file", lambda _: (SAMPLES / "bot-v1.onnx").read_bytes())
    monkeypatch.setattr("card_tennis_training.run.loop.plot", lambda *_: None)


@pytest.fixture(autouse=True)
def rough_evaluations(monkeypatch):
    """An evaluation plays 100,000 points, and no test here needs it so fine."""
    monkeypatch.setattr("card_tennis_training.curves.WIN_RATE_PRECISION", 0.03)


def stop_at(end):
    def on_progress(share, curve):
        if share >= end:
            raise KeyboardInterrupt

    return on_progress


def checkpoints(folder):
    return sorted(folder.glob("checkpoints/*.npz"))


def assert_same_end(*folders):
    np.testing.assert_equal(*(Checkpoint.read(checkpoints(Path(folder))[-1]).arrays for folder in folders))


def stored_run(folder, checkpoint, config):
    steps = Checkpoint.read(SAMPLES / checkpoint).steps
    (folder / "checkpoints").mkdir(parents=True)
    shutil.copy(SAMPLES / checkpoint, folder / f"checkpoints/step-{steps:014}.npz")
    shutil.copy(SAMPLES / config, folder / "config.yaml")


@pytest.mark.slow
@posix_only
def test_closing_the_terminal_saves_the_last_round(tmp_path):
    terminal, its_other_end = os.openpty()

    def take_the_terminal():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # nohup would have it ignored
        os.login_tty(its_other_end)

    endless = ["train", *TINY_RUN, "--steps", "1e9", "--checkpoint-every", "1e9", "--set", "evaluations=0"]
    with subprocess.Popen([*COMMAND, *endless, "--out", tmp_path], preexec_fn=take_the_terminal) as process:
        os.close(its_other_end)
        while sum(log.stat().st_size for log in tmp_path.glob("tensorboard/*")) < 1000:  # some rounds
            os.read(terminal, 4096)  # the progress bar
        os.close(terminal)
    assert process.returncode != 0
    assert RunFolder(tmp_path).latest().steps >= 1024


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_finds_the_run_saved_and_then_goes_to_the_callers_handler(no_export, name):
    number, saved_by_then = getattr(signal, name), []

    def handler(*_):
        saved_by_then.append(RunFolder(Path("run")).latest().steps)

    def on_progress(share, curve):
        if share == 0.5:
            signal.raise_signal(number)

    before = signal.signal(number, handler)
    try:
        train(out="run", steps=1024, evaluations=0, on_progress=on_progress, **TINY)
    finally:
        assert signal.signal(number, before) is handler
    assert saved_by_then == [512]


def test_a_fault_in_the_callers_code_loses_no_round(no_export):
    with pytest.raises(ZeroDivisionError):
        train(out="run", steps=2048, evaluations=0, on_progress=lambda share, _: 1 / (share - 0.5), **TINY)
    assert RunFolder(Path("run")).latest().steps == 1024


def test_a_run_is_saved_each_minute_and_those_saves_do_not_pile_up(no_export, monkeypatch):
    saved = []  # after each round, which takes half a minute
    monkeypatch.setattr("card_tennis_training.run.folder.monotonic", lambda: 30 * len(saved))

    def rounds_saved():
        return [int(path.stem.removeprefix("step-")) // 512 for path in checkpoints(Path("run"))]

    settings = {"steps": 10 * 512, "checkpoint_every": 7 * 512, "evaluations": 0, **TINY}
    train(out="run", on_progress=lambda *_: saved.append(rounds_saved()), **settings)
    assert saved[1:10] == [[], [2], [2], [2, 4], [2, 4], [4, 6], [4, 6, 7], [4, 6, 7], [6, 7, 9]]
    assert rounds_saved() == [7, 10]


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


@contextmanager
def float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("learner", ["ppo", "tree"])
def test_the_callers_torch_settings_change_nothing_and_come_back(no_export, learner):
    settings = {"rules": Rules(ranks=4, hand_size=2), "learner": learner, "steps": 512, "evaluations": 0, **TINY}
    train(out="plain", **settings)
    for name, gradients_off in (("no_grad", torch.no_grad), ("inference", torch.inference_mode)):
        with float64(), gradients_off():
            train(out=name, **settings)
            assert not torch.is_grad_enabled()
        assert_same_end("plain", name)


def test_a_checkpoint_with_an_unknown_setting_is_not_taken_for_a_damaged_one(tmp_path):
    RunFolder(tmp_path).save(replace(STORED, steps=1))
    newest = RunFolder(tmp_path).save(STORED)
    arrays = dict(np.load(newest))
    header = json.loads(arrays["header"].tobytes())
    assert header["package_version"] == version("card-tennis")
    header["recipe"]["momentum"], header["package_version"] = 0.9, "7.0"
    np.savez(newest, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with pytest.raises(CardTennisError, match=r"wrote it \(7\.0\).*no setting 'momentum'"):
        export(tmp_path, tmp_path / "mine.onnx")


def test_a_mistyped_folder_is_never_trained_by_a_recipe_that_nobody_asked_for(no_export):
    train(out="runs/grass", surface="grass", steps=1, evaluations=0, **TINY)
    hint = r"gras holds nothing to resume.*Did you mean runs.grass\?"
    for changes in ({}, {"steps": 2048}, {"minutes": 1}):
        with pytest.raises(CardTennisError, match=hint):
            train(out="runs/gras", resume=True, **changes)
    assert not Path("runs/gras").exists()
    with pytest.warns(UserWarning, match=hint):
        assert train(out="runs/gras", resume=True, surface="grass", steps=1, evaluations=0, **TINY).steps == 512


def test_a_run_with_lessons_exports_and_goes_on_without_them(tmp_path):
    stored_run(tmp_path, "checkpoint-v2-lessons.npz", "config-v1-run-with-lessons.yaml")
    with pytest.warns(UserWarning, match="lessons has no effect in this release"), float64(), torch.no_grad():
        trained = train(out=tmp_path, resume=True, evaluations=0)
    assert trained.steps == 2048
    assert trained.agent.metadata["changed_on_resuming"] == ["up to step 1,024 it had lessons=20"]
    assert "it had lessons=20" in (tmp_path / "config.yaml").read_text()


@pytest.mark.slow
@posix_only
def test_a_run_that_is_killed_again_and_again_ends_with_the_same_weights(tmp_path):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        wanted = len(checkpoints(broken)) + 2
        restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731  # a background job ignores it
        with subprocess.Popen(
            [*COMMAND, *TRAIN, "--out", broken, "--resume"], stderr=subprocess.PIPE, preexec_fn=restore
        ) as process:
            while len(checkpoints(broken)) < wanted and process.poll() is None:
                time.sleep(0.01)
            with (
                pytest.raises(CardTennisError, match="Another process"),
                RunFolder(broken).claimed(STORED.recipe, True),
            ):
                pass
            process.send_signal(stop)
            assert b"Traceback" not in process.communicate()[1]
        assert process.returncode != 0
    newest = checkpoints(broken)[-1]
    newest.write_bytes(newest.read_bytes()[:5000])

    assert f"{newest} is cut off" in run(*TRAIN, "--out", broken, "--resume").stderr
    assert run(*TRAIN, "--out", whole).returncode == 0
    assert_same_end(whole, broken)
    curves = [RunFolder(folder).latest().curve for folder in (whole, broken)]
    np.testing.assert_equal(*([evaluation._replace(cpu_seconds=None) for evaluation in curve] for curve in curves))


def test_a_damaged_checkpoint_gives_way_to_the_one_before(tmp_path):
    RunFolder(tmp_path).save(replace(STORED, steps=1))
    newest = RunFolder(tmp_path).save(STORED)
    newest.write_bytes(newest.read_bytes()[:5000])
    with pytest.warns(UserWarning, match="is cut off"):
        assert RunFolder(tmp_path).latest().steps == 1


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    RunFolder(tmp_path).save(STORED)

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        RunFolder(tmp_path).save(Checkpoint(STORED.recipe, STORED.steps, 0.0, (), {}))
    assert RunFolder(tmp_path).latest().arrays.keys() == STORED.arrays.keys()
    assert len(list((tmp_path / "checkpoints").iterdir())) == 1


@pytest.mark.parametrize(("resume", "seed", "why"), [(False, 0, "holds a run already"), (True, 9, "seed=0, not 9")])
def test_a_run_is_never_overwritten_or_bent(tmp_path, resume, seed, why):
    with RunFolder(tmp_path).claimed(STORED.recipe, False):
        pass
    with (
        pytest.raises(CardTennisError, match=why),
        RunFolder(tmp_path).claimed(STORED.recipe.model_copy(update={"seed": seed}), resume),
    ):
        pass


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


def test_a_two_stage_run_of_an_earlier_release_goes_on_without_the_file_that_it_names(tmp_path):
    (tmp_path / "start").mkdir()
    shutil.copy(SAMPLES / "config-v1.yaml", tmp_path / "start/config.yaml")
    (tmp_path / "config.yaml").write_text("hidden: [16]\nstart_from: elsewhere.yaml")
    assert choose(None, tmp_path, True, {}).recipe.first_stage.steps == 20_000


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


@pytest.mark.parametrize(("old", "new"), [("- 16", "- 32"), ("games: 64", "games: 32"), ("clip: 0.2", "clip: 0.3")])
def test_an_edited_config_does_not_bend_a_run(tmp_path, old, new):
    RunFolder(tmp_path).save(STORED)
    (tmp_path / "config.yaml").write_text((SAMPLES / "config-v1.yaml").read_text().replace(old, new))
    with pytest.raises(CardTennisError, match=f"was started with .*{old.split()[1]}.*Put that back"):
        train(out=tmp_path, resume=True)


@pytest.mark.parametrize("name", ["bot.onnx", "readings.csv"])
def test_a_run_replaces_no_file_of_the_users(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(CardTennisError, match=f"holds {name}"):
        train(out=tmp_path, resume=True, **TINY)
    with pytest.raises(CardTennisError, match="not a folder"):
        train(out=tmp_path / name / "run")
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a disk that is always full")
def test_a_full_disk_under_the_log_is_an_error_that_names_the_file(tmp_path):
    board = TensorBoardLog(tmp_path, 1)
    (log,) = tmp_path.glob("events.*")
    log.unlink()
    log.symlink_to("/dev/full")
    with pytest.raises(OSError, match=r"No space left.*tfevents"):
        board.add(1, {"value_loss": 0.5})


def test_a_failed_export_names_its_cause_and_keeps_the_training(tmp_path, monkeypatch):
    def broken(*_, **__):
        raise RuntimeError("Pages\nof advice") from ModuleNotFoundError("No module named 'onnx.old'", name="onnx.old")

    monkeypatch.setattr("torch.onnx.export", broken)
    with pytest.raises(CardTennisError, match=r"No module named 'onnx.old'\. The training is kept"):
        train(out=tmp_path, steps=1, evaluations=0, **TINY)
    assert RunFolder(tmp_path).latest().steps == 512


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


def test_the_exploiter_refuses_an_agent_made_for_other_rules():
    with pytest.raises(CardTennisError, match="refill=False, not True"):
        train_exploiter(load("heuristic"), Rules(refill=True), steps=1)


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


def test_the_exploiter_trains_against_the_agent_that_it_is_given():
    rules, progress, asked_at = Rules(ranks=4, refill=True, match="game"), [0.0], []

    class Watched(Policy):
        def probabilities(self, observations, masks):
            asked_at.append(progress[-1])
            return masks / masks.sum(axis=1, keepdims=True)

    result = train_exploiter(Watched(rules), rules, steps=1, precision=0.05, on_progress=progress.append)
    assert asked_at.count(0) >= 64  # in every shot of the first round
    assert (result.lower_bound, result.unit, result.value.low > 0) == (True, "sets", True)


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
