import re
import subprocess
import sys

import pytest

from card_tennis_agents import RecurrentPolicy, load
from card_tennis_training import plot
from helpers import ROOT


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("own_agent", 20, 50), slow("openspiel_cfr", 66.5, 68.5), slow("stock_sb3", 60, 80)],
)
def test_an_example_prints_the_figure_that_it_should(name, low, high, tmp_path):
    printed = subprocess.check_output([sys.executable, ROOT / f"examples/{name}.py"], cwd=tmp_path, text=True)
    assert low < float(re.search(r"([\d.]+)%", printed)[1]) < high


@pytest.mark.slow
def test_search_beats_the_bot_that_plays_its_rollouts(tmp_path):
    printed = subprocess.check_output([sys.executable, ROOT / "examples/search.py"], cwd=tmp_path, text=True)
    assert float(re.search(r"([\d.]+)%", printed)[1]) > 50


@pytest.mark.slow
def test_self_play_in_jax_learns_and_its_curve_can_be_drawn(tmp_path):
    command = [sys.executable, ROOT / "examples/self_play_jax.py", "--steps", "5e5"]
    first, *_, last = map(float, re.findall(r"([\d.]+)%", subprocess.check_output(command, cwd=tmp_path, text=True)))
    assert last < min(first / 2, 8)
    assert plot(tmp_path / "self_play_jax.csv", tmp_path / "curve.png").exists()


@pytest.mark.slow
def test_recurrent_ppo_masks_its_own_actions_and_becomes_a_bot(tmp_path):
    subprocess.run([sys.executable, ROOT / "examples/recurrent_sb3.py"], cwd=tmp_path, check=True)
    assert isinstance(load(tmp_path / "lstm.onnx"), RecurrentPolicy)
