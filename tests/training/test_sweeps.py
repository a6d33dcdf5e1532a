"""Sweeps whose runs are all finished need no Ray."""

import csv
import json

import pytest

from card_tennis_env import CardTennisError
from card_tennis_training import sweep
from card_tennis_training.recipes.config import Config
from card_tennis_training.sweeps import plan
from helpers import SAMPLES

SPAN = "sweep:\n  search: random\n  samples: 2\n  seeds: [1, 2]\n  settings:\n    epochs: {low: 1, high: 9}"
RATES = {"trial-1-seed-1": 0.9, "trial-1-seed-2": 0.1, "trial-2-seed-1": 0.5, "trial-2-seed-2": 0.7}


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


def test_a_sweep_goes_on_only_as_it_began(finished):
    with pytest.raises(CardTennisError, match="Add --resume"):
        finished()
    with pytest.raises(CardTennisError, match=r"clip=0\.2, not 0\.3"):
        finished(resume=True, clip=0.3)
