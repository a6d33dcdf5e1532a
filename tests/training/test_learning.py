import random
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_checker import check_env

from card_tennis_agents import evaluate, load
from card_tennis_agents.measure.positions import is_symmetric, reads_score, real_positions
from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_training import export_bot, make_vec_env
from card_tennis_training.checkpoint import Checkpoint
from card_tennis_training.config import Config
from card_tennis_training.network import Network, NetworkPolicy
from card_tennis_training.ppo.buffer import TwoSeatBuffer
from card_tennis_training.ppo.lessons import prepare_lessons
from card_tennis_training.recipe import Recipe
from card_tennis_training.train import make_learner
from helpers import SAMPLES

RULES = Rules()


def learner_for(**settings):
    return make_learner(Recipe.from_config(Config({"games": 512, "batch_size": 512, "hidden": [32], **settings})))


@pytest.mark.parametrize("opponent", ["self", "pool", "heuristic"])
def test_a_few_rounds_teach_it_to_serve_high(opponent):
    learner = learner_for(opponent=opponent)

    def strength():
        return evaluate(
            NetworkPolicy(learner.network), load("heuristic"), RULES, precision=0.01, matches=0
        ).point_win_rate

    before = strength()
    for number in range(12):
        learner.learn(number / 12, np.random.default_rng(number))
    assert strength().low > max(before.high + 0.08, 0.46)


def test_each_move_is_credited_with_its_own_seats_reward():
    """Seat 0 serves, 1 misses; then 1 serves, 0 returns, and 1 misses again."""
    spaces = gymnasium.spaces.Box(0, 1, (1,)), gymnasium.spaces.Discrete(2)
    buffer = TwoSeatBuffer(5, *spaces, "cpu", 1.0, 1.0, env=SimpleNamespace())
    buffer.movers[:, 0], buffer.rewards[:, 0] = [0, 1, 1, 0, 1, 1], [0, -1, 0, 0, -1]
    buffer.episode_starts[:, 0] = [1, 0, 1, 0, 0]
    buffer.compute_returns_and_advantage(torch.zeros(1), np.ones(1))
    assert buffer.returns[:, 0].tolist() == [1, -1, -1, 1, -1]


def test_learning_leaves_global_generators_alone():
    before = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    learner = learner_for()
    learner.learn(0, np.random.default_rng(0))
    learner.restore(learner.state())
    assert (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()) == before


@pytest.mark.parametrize("options", [{}, {"surface": "hard"}, {"surface": "grass", "open_hands": True}], ids=str)
def test_any_network_is_symmetric_and_blind_to_the_score(options):
    rules = Rules(**options)
    network = Network(rules, [16])
    network.layers[-1].weight.data *= 300
    assert is_symmetric(NetworkPolicy(network), rules)
    assert not reads_score(NetworkPolicy(network), rules)


def test_a_run_can_start_from_a_bot_or_go_on_from_a_stored_checkpoint():
    bot, positions = load(SAMPLES / "bot-v1.onnx"), real_positions(RULES)
    checkpoint = Checkpoint.read(SAMPLES / "checkpoint-v1.npz")
    resumed = make_learner(checkpoint.recipe)
    resumed.restore(checkpoint.arrays)
    for learner in resumed, learner_for(start_from=bot.name, hidden=[16]):
        assert (
            np.abs(NetworkPolicy(learner.network).probabilities(*positions) - bot.probabilities(*positions)).max()
            < 1e-5
        )
        assert learner.learn(0.5, np.random.default_rng(0))[0] > 0
    with pytest.raises(CardTennisError, match=r"hidden: \[16\]"):
        learner_for(start_from=bot.name)


@pytest.mark.filterwarnings("ignore:An illegal action forfeits")
def test_stock_sb3_trains_and_its_model_exports(tmp_path):
    check_env(gymnasium.make("CardTennis-v0"))
    for env in (gymnasium.make("CardTennis-v0", on_illegal="raise"), make_vec_env(8, "heuristic", match="point")):
        model = MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(128)
    assert len(model.ep_info_buffer) == 100
    export_bot(model, RULES, tmp_path / "stock.onnx")
    vectors, masks = real_positions(RULES)
    theirs = model.policy.get_distribution(torch.tensor(vectors), masks).distribution.probs.detach().numpy()
    assert np.abs(load(tmp_path / "stock.onnx").probabilities(vectors, masks) - theirs).max() < 1e-5
    assert [path.name for path in tmp_path.iterdir()] == ["stock.onnx"]


def test_any_torch_module_exports_if_it_fits(tmp_path):
    export_bot(torch.nn.Linear(layout(RULES).size, 52), RULES, tmp_path / "mine.onnx")
    assert load(tmp_path / "mine.onnx").metadata["source"] == "Linear"
    with pytest.raises(CardTennisError, match="does not fit"):
        export_bot(torch.nn.Linear(7, 52), RULES, tmp_path / "other.onnx")


def test_lessons_price_the_shots_and_a_round_learns_from_them():
    rules = {"ranks": 5, "hand_size": 2}
    plain, taught = learner_for(rules=rules), learner_for(rules=rules, lessons=200, ace_lessons=3)
    lessons = prepare_lessons(taught.network, taught.recipe, np.random.default_rng(0))
    assert not lessons.targets[lessons.masks == 0].any()
    for learner in (plain, taught):
        for number in range(4):
            learner.learn(0.5, np.random.default_rng(number))
    assert lessons.loss(taught.network, np.random.default_rng(0)) < lessons.loss(
        plain.network, np.random.default_rng(0)
    )


def test_a_missing_device_is_named_and_auto_does_without(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    assert next(learner_for(device="auto").network.parameters()).is_cpu
    with pytest.raises(CardTennisError, match="no cuda device"):
        learner_for(device="cuda")
