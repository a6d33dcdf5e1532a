"""The two examples that docs/results/benchmark.md offers."""

import runpy
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from card_tennis_agents import exploit, load
from card_tennis_env import TASKS, BatchEnv, Rules, layout
from card_tennis_training import as_agent, plot
from examples import self_play_ppo
from helpers import ROOT

TINY = Rules(match="point", ranks=4, hand_size=1, ties="good")


@pytest.mark.parametrize("settings", [self_play_ppo.PPO, self_play_ppo.MMD], ids=["ppo", "mmd"])
@pytest.mark.slow
def test_self_play_learns(settings):
    settings = replace(settings, games=256, hidden=32, batch_size=256, learning_rate=0.01)
    *_, (_, steps, network) = self_play_ppo.learn(TINY, settings, steps=40_000)
    assert steps == 10 * 256 * 16
    untrained = exploit(load("random", TINY), TINY).value.value
    assert exploit(as_agent(network.actor, TINY), TINY).value.value < untrained / 2


@pytest.mark.parametrize("rules", [TASKS["small"], TASKS["default"]], ids=["points", "matches"])
def test_each_shot_is_credited_with_its_own_players_result(rules):
    torch.manual_seed(0)
    env = BatchEnv(1, reward="point", **rules.options)
    step = env.reset()
    network = self_play_ppo.Network(layout(rules).size, 8, step.action_mask.shape[1])
    _, (observations, *_, returns) = self_play_ppo.play(env, step, network, self_play_ppo.Settings(1, 60, gae_lambda=1))
    serves = np.flatnonzero(layout(rules).part(observations.numpy(), "ball").sum(axis=1) == 0)
    for point in np.split(returns.numpy(), serves)[1:-1]:
        np.testing.assert_allclose(np.abs(point), 1, atol=1e-5)
        np.testing.assert_allclose(point[1:], -point[:-1], atol=1e-5)


def test_the_proximity_penalty_is_the_divergence_from_the_old_policy():
    network, masks = self_play_ppo.Network(1, 1, 3), torch.tensor([[1, 1, 0]])
    torch.nn.init.zeros_(network.actor[-1].weight)
    torch.nn.init.zeros_(network.actor[-1].bias)
    old = torch.tensor([[np.log(0.9), np.log(0.1), -1e9]], dtype=torch.float32)
    batch = [torch.zeros(1, 1), masks, torch.tensor([0]), old, torch.zeros(1), torch.zeros(1)]
    without, with_it = (self_play_ppo.loss(network, batch, self_play_ppo.Settings(proximity=x), 0) for x in (0, 1))
    assert (with_it - without).item() == pytest.approx(0.5 * np.log(0.5 / 0.9) + 0.5 * np.log(0.5 / 0.1), abs=1e-5)


@pytest.mark.parametrize(("budget", "x"), [("--seconds=1e-9", "cpu_seconds"), ("--steps=1e3", "steps")])
def test_its_curve_is_one_that_plot_takes(budget, x, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["self_play_ppo.py", "--mmd", budget])
    self_play_ppo.main()
    assert plot("self_play.csv", "curve.svg", x=x, y="exploitability").stat().st_size


def test_the_offline_data_is_whole_points_with_their_outcomes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples/offline_data.py"))
    with np.load("games.npz") as file:
        data = dict(file)
    last, goes_on = data["last"], ~data["last"][:-1]
    assert data["point"][last].tolist() == list(range(20_000))
    assert data["action_mask"][np.arange(len(last)), data["action"]].all()
    assert (np.diff(data["point"])[goes_on] == 0).all()
    assert (np.diff(data["player"])[goes_on] != 0).all()
    assert (data["outcome"][1:] == -data["outcome"][:-1])[goes_on].all()
    assert np.mean(data["outcome"][last] == -1) > 0.9  # most points end in a miss
    # Weighted by one over its chance, each legal action is played once.
    assert np.mean(1 / data["action_chance"] / data["action_mask"].sum(axis=1)) == pytest.approx(1, abs=0.03)
