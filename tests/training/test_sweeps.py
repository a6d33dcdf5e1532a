"""Only the slow tests start Ray: planning a sweep needs none, nor does one whose runs are all finished."""

import csv
import json
import os
import subprocess
import time

import psutil
import pytest

from card_tennis_env import CardTennisError
from card_tennis_training import sweep
from card_tennis_training.recipes.config import Config
from card_tennis_training.sweeps import plan
from helpers import COMMAND, SAMPLES, run

SPAN = "sweep:\n  search: random\n  samples: 2\n  seeds: [1, 2]\n  settings:\n    epochs: {low: 1, high: 9}"
SWEEP = """
steps: 2e5
checkpoint_every: 2e4
evaluations: 1
games: 128
hidden: [16]
batch_size: 256
sweep:
  seeds: [1, 2]
  settings:
    learning_rate: [1e-6, 1e-2]
"""
RATES = {"trial-1-seed-1": 0.9, "trial-1-seed-2": 0.1, "trial-2-seed-1": 0.5, "trial-2-seed-2": 0.7}


@pytest.fixture(autouse=True)
def usual_priority(monkeypatch):
    """Ray gives its workers a low one, with which they hardly run on a busy machine."""
    monkeypatch.setenv("RAY_worker_niceness", "0")


@pytest.fixture
def in_each_worker(tmp_path, monkeypatch):
    """Takes a line that each of Ray's workers runs as it starts."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    def write(line):
        (tmp_path / "sitecustomize.py").write_text(f"import sys\nif 'default_worker' in str(sys.orig_argv): {line}")

    return write


@pytest.fixture
def config(tmp_path):
    def read(text):
        (tmp_path / "run.yaml").write_text(text)
        return Config.read(tmp_path / "run.yaml")

    return read


@pytest.mark.parametrize(
    ("line", "whole"),
    [
        ("evaluations: {low: 0.0, high: 9.0}", True),
        ("entropy: {low: 0, high: 1}", False),
        ("epochs: {low: 1.0, high: 9.0}", True),
    ],
)
def test_a_span_is_whole_if_its_setting_must_be(config, line, whole):
    trials = plan(config(f"sweep:\n  search: random\n  settings:\n    {line}"))
    assert all(value == round(value) for trial in trials for value in trial.settings.values()) == whole


def test_a_grid_has_every_pairing_for_every_seed(config):
    trials = plan(
        config("sweep:\n  seeds: [1, 2]\n  settings:\n    entropy: [0.1, 0.2]\n    rules.surface: [clay, grass]")
    )
    found = {(one.entropy, one.rules.surface, one.seed) for trial in trials for one in trial.recipes}
    assert (len(trials), len(found)) == (4, 8)


def test_a_random_search_is_the_same_each_time(config):
    text = "sweep:\n  search: random\n  settings:\n    learning_rate: {low: 1e-4, high: 1e-2, log: true}"
    found = config(text)
    rates = [trial.recipes[0].learning_rate for trial in plan(found)]
    assert (plan(found), len(set(rates))) == (plan(found), 8)
    assert 1e-4 <= min(rates) < max(rates) <= 1e-2
    evenly = [trial.settings["learning_rate"] for trial in plan(config(text.replace("true", "false")))]
    assert rates == pytest.approx([1e-4 * 100 ** ((rate - 1e-4) / 0.0099) for rate in evenly], rel=0.02)


@pytest.mark.parametrize(
    ("line", "why"), [("entropy: [0.1, 7]", "entropy"), ("entrpy: [0.1]", "Did you mean"), ("clip: 1", "list")]
)
def test_a_faulty_sweep_is_refused_before_it_starts(config, line, why):
    with pytest.raises(CardTennisError, match=f"line 3.*{why}"):
        plan(config(f"sweep:\n  settings:\n    {line}"))


@pytest.fixture
def finished(tmp_path, monkeypatch):
    monkeypatch.setattr("card_tennis_training.sweeps.find_spec", lambda _: True)
    (tmp_path / "my.yaml").write_text(SPAN)
    recipes = [recipe.settings for trial in plan(Config.read(tmp_path / "my.yaml")) for recipe in trial.recipes]
    old = Config.read(SAMPLES / "config-v1.yaml").values
    as_first_released = [{name: one.get(name, old[name]) for name in old} for one in recipes]
    for name, rate in RATES.items():
        (tmp_path / "out" / name).mkdir(parents=True)
        (tmp_path / "out" / name / "result.json").write_text(json.dumps([rate, rate, rate]))
        (tmp_path / "out" / name / "bot.onnx").write_text(name)
    (tmp_path / "out/sweep.json").write_text(json.dumps({"version": 1, "recipes": as_first_released}))
    return lambda **keywords: sweep(tmp_path / "my.yaml", out=tmp_path / "out", **keywords)


def test_trials_are_ranked_by_their_mean_and_the_best_ones_best_run_is_kept(finished):
    swept = finished(resume=True)
    assert [trial.mean for trial in swept.trials] == pytest.approx([0.6, 0.5])
    assert swept.bot.read_text() == "trial-2-seed-2"
    assert [row["rank"] + row["run"][6] for row in csv.DictReader(swept.table.read_text().splitlines())] == [
        *("12", "12", "21", "21")
    ]


def test_with_refill_trials_are_ranked_by_sets(finished, tmp_path):
    started = json.loads((tmp_path / "out/sweep.json").read_text())
    trials = plan(Config.read(tmp_path / "my.yaml").updated({"rules.refill": True}))
    started["recipes"] = [recipe.settings for trial in trials for recipe in trial.recipes]
    (tmp_path / "out/sweep.json").write_text(json.dumps(started))
    for name, rate in RATES.items():
        (tmp_path / "out" / name / "sets.json").write_text(json.dumps([1 - rate] * 3))
    swept = finished(resume=True, refill=True)
    assert swept.bot.read_text() == "trial-1-seed-2"
    first = next(csv.DictReader(swept.table.read_text().splitlines()))
    assert [float(first[name]) for name in ("point_win_rate", "set_win_rate")] == pytest.approx([0.9, 0.1])


def test_a_sweep_goes_on_only_as_it_began(finished):
    with pytest.raises(CardTennisError, match="Add --resume"):
        finished()
    with pytest.raises(CardTennisError, match=r"clip=0\.2, not 0\.3"):
        finished(resume=True, clip=0.3)


@pytest.mark.slow
def test_a_sweep_on_a_real_ray_survives_a_killed_worker_and_resumes(tmp_path):
    (tmp_path / "grid.yaml").write_text(SWEEP)
    command, out = ["sweep", "grid.yaml", "--out", "out", "--json"], tmp_path / "out"
    with subprocess.Popen([*COMMAND, *command], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        while not list(out.glob("*/checkpoints/*.npz")) and process.poll() is None:
            time.sleep(0.05)
        family = psutil.Process(process.pid).children(recursive=True)
        assert not any("dashboard.py" in " ".join(one.cmdline()) for one in family)
        peers = {link.raddr.ip for one in family for link in one.net_connections() if link.raddr}
        assert peers <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
        next(one for one in family if any(".lock" in file.path for file in one.open_files())).kill()
        first = json.loads(process.communicate()[0])
    assert [trial["settings"] for trial in first["trials"]] == [{"learning_rate": 1e-2}, {"learning_rate": 1e-6}]
    assert (out / "bot.onnx").read_bytes() in [path.read_bytes() for path in out.glob("trial-2-*/bot.onnx")]

    assert "--resume" in run(*command, cwd=tmp_path).stderr
    (out / "trial-1-seed-1/result.json").unlink()
    assert json.loads(run(*command, "--resume", cwd=tmp_path).stdout) == first
    assert run("plot", "out", cwd=tmp_path).returncode == 0


@pytest.mark.slow
def test_with_refill_a_sweep_on_a_real_ray_plays_the_sets_that_it_ranks_by(tmp_path, in_each_worker):
    in_each_worker("from card_tennis_training import sweeps; sweeps._PRECISION, sweeps._SETS = 0.01, 1000")
    short = "rules: {refill: true}\nsteps: 1\ngames: 64\nhidden: [16]\nevaluations: 0\n"
    (tmp_path / "grid.yaml").write_text(short + "sweep: {settings: {learning_rate: [1e-6, 1e-2]}}")
    result = run("sweep", "grid.yaml", "--out", "out", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    best, worst = csv.DictReader((tmp_path / "out/results.csv").read_text().splitlines())
    assert 0.2 > float(best["set_win_rate"]) >= float(worst["set_win_rate"])
    assert float(best["set_win_rate"]) == json.loads((tmp_path / "out" / best["run"] / "sets.json").read_text())[0]
    assert (tmp_path / "out/bot.onnx").read_bytes() == (tmp_path / "out" / best["run"] / "bot.onnx").read_bytes()


@pytest.mark.slow
def test_a_sweep_whose_workers_cannot_start_says_why(tmp_path, in_each_worker):
    """As on a cluster's machine that lacks the package."""
    in_each_worker("sys.modules['card_tennis_training'] = None")
    (tmp_path / "grid.yaml").write_text("sweep: {seeds: [1]}")
    result = run("sweep", "grid.yaml", cwd=tmp_path)
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert "could not start a worker: ModuleNotFoundError: No module named 'card_tennis_training" in result.stderr
