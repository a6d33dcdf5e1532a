from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers import NormalizeObservation, TransformAction, TransformObservation, TransformReward
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnvWrapper, VecFrameStack, VecNormalize
from torch import nn

from card_tennis_agents import evaluate, load
from card_tennis_agents.measure.positions import real_positions
from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_training import as_agent, export_bot, make_vec_env
from helpers import SAMPLES

RULES = Rules()
SIZE = layout(RULES).size
VECTORS, MASKS = real_positions(RULES)


def ppo(env):
    return MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0)


def chances_of(model, seen):
    return model.policy.get_distribution(torch.tensor(seen), MASKS).distribution.probs.detach().numpy()


def gym(**options):
    return gymnasium.make("CardTennis-v0", **options)


@pytest.mark.filterwarnings("ignore:An illegal action forfeits")
def test_stock_sb3_trains_and_its_model_plays():
    check_env(gym())
    for env in (gym(on_illegal="raise"), make_vec_env(8, "heuristic", match="point")):
        model = ppo(env).learn(128)
        assert np.abs(as_agent(model, RULES).probabilities(VECTORS, MASKS) - chances_of(model, VECTORS)).max() < 1e-5
    assert len(model.ep_info_buffer) == 100


def test_vecnormalize_is_baked_into_the_bot(tmp_path):
    env = VecNormalize(make_vec_env(8, reward="point"), clip_obs=2.0)
    model = ppo(env).learn(128)
    model.policy.action_net.weight.data *= 300
    export_bot(model, RULES, tmp_path / "bot.onnx")
    bot, seen = load(tmp_path / "bot.onnx"), env.normalize_obs(VECTORS)
    assert np.abs(chances_of(model, VECTORS) - chances_of(model, seen)).max() > 0.3
    assert np.abs(bot.probabilities(VECTORS, MASKS) - chances_of(model, seen)).max() < 1e-4
    values = env.unnormalize_reward(model.policy.predict_values(torch.tensor(seen)).detach().numpy().ravel())
    assert np.abs(bot.values(VECTORS, MASKS) - values).max() < 1e-4
    assert [path.name for path in tmp_path.iterdir()] == ["bot.onnx"]

    model.save(tmp_path / "model.zip")
    for loaded in (MaskablePPO.load(tmp_path / "model.zip", bare) for bare in (None, make_vec_env(8))):
        with pytest.raises(CardTennisError, match="trained under VecNormalize"):
            export_bot(loaded, RULES, tmp_path / "other.onnx")


class Halved(VecEnvWrapper):
    scale = 0.5

    def reset(self):
        return self.venv.reset() * self.scale

    def step_wait(self):
        observations, *rest = self.venv.step_wait()
        return observations * self.scale, *rest


class Unchanged(Halved):
    scale = 1


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda: make_vec_env(2, ties="good"), "ties=good, not miss"),
        (lambda: VecNormalize(make_vec_env(2, surface="hard")), "surface=hard, not clay"),
        (lambda: gym(surface="grass"), "surface=grass, not clay"),
        (lambda: VecFrameStack(make_vec_env(2), 2), "VecFrameStack changes the observations"),
        (lambda: VecNormalize(Halved(make_vec_env(2))), "Halved changes the observations"),
        (lambda: NormalizeObservation(gym()), "NormalizeObservation changes the observations"),
        (lambda: TransformObservation(gym(), layout(RULES).at_love_all, None), "changes the observations"),
        (lambda: TransformAction(gym(), lambda action: action ^ 1, None), "changes the actions"),
    ],
)
def test_other_rules_and_wrappers_that_matter_are_refused(tmp_path, make, why):
    with pytest.raises(CardTennisError, match=why):
        export_bot(ppo(make()), RULES, tmp_path / "bot.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("error::UserWarning")
def test_wrappers_that_change_nothing_pass_and_are_left_as_they_were(tmp_path):
    watched = Monitor(TransformReward(gym(match="game"), lambda reward: 2 * reward), str(tmp_path / "log"))
    for env in (watched, Unchanged(make_vec_env(2))):
        model = ppo(env)
        model.env.reset()
        before = model.env.env_method("action_masks")
        assert np.abs(as_agent(model, RULES).probabilities(VECTORS, MASKS) - chances_of(model, VECTORS)).max() < 1e-5
        assert np.array_equal(model.env.env_method("action_masks"), before)


def test_a_model_without_its_env_is_said_to_be_unchecked():
    model = ppo(gym())
    model.env = None
    with pytest.warns(UserWarning, match="unchecked"):
        as_agent(model, RULES)


@pytest.mark.slow
def test_envs_in_other_processes_are_checked_too():
    make = partial(gymnasium.make, "card_tennis_env:CardTennis-v0")
    plain, scaled = SubprocVecEnv([make], "spawn"), SubprocVecEnv([lambda: NormalizeObservation(make())], "spawn")
    assert as_agent(ppo(plain), RULES).rules == RULES
    for env, rules, why in ((plain, Rules(ties="good"), "ties=miss"), (scaled, RULES, "NormalizeObservation")):
        with pytest.raises(CardTennisError, match=why):
            as_agent(ppo(env), rules)
        env.close()
    with pytest.raises(CardTennisError, match="closed"):
        as_agent(ppo(plain), RULES)


class Counting(nn.Linear):
    calls = 0

    def forward(self, observations):
        self.calls += 1
        return super().forward(observations) * self.calls


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda: nn.LSTM(SIZE, 52), "recurrent: it has a layer of LSTM"),
        (lambda: nn.Sequential(nn.GRUCell(SIZE, 52)), "recurrent: it has a layer of GRUCell"),
        (lambda: RecurrentPPO("MlpLstmPolicy", gym()), "recurrent"),
        (lambda: Counting(SIZE, 52), "recurrent or random"),
        (lambda: nn.Linear(7, 52), "does not fit"),
        (lambda: nn.Linear(SIZE, 1), "does not fit"),
        (lambda: "model.zip", "not str"),
    ],
)
def test_a_model_that_cannot_be_a_bot_is_refused_in_words(tmp_path, make, why):
    for use in (lambda: as_agent(make(), RULES), lambda: export_bot(make(), RULES, tmp_path / "bot.onnx")):
        with pytest.raises(CardTennisError, match=why):
            use()


def test_a_module_is_an_agent_that_goes_on_learning_with_it():
    module = nn.Sequential(nn.Linear(SIZE, 52), nn.Dropout(0.5)).double()
    agent = as_agent(module, RULES)
    nn.init.zeros_(module[0].weight)
    nn.init.zeros_(module[0].bias)
    assert np.allclose(agent.probabilities(VECTORS, MASKS), load("random").probabilities(VECTORS, MASKS))
    assert all(layer.training for layer in module.modules())
    with pytest.raises(CardTennisError, match="ties=miss, not good"):
        evaluate(agent, agent, Rules(ties="good"))


def test_an_export_replaces_only_an_earlier_one(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    module, stored = nn.Linear(SIZE, 52), (SAMPLES / "bot-v1.onnx").read_bytes()
    (tmp_path / "mine.onnx").write_bytes(stored)
    with pytest.raises(CardTennisError, match="force=True"):
        export_bot(module, RULES, "~/mine.onnx")
    assert (tmp_path / "mine.onnx").read_bytes() == stored
    for force in (True, False):
        export_bot(module, RULES, "~/mine.onnx", force=force)
    assert load(tmp_path / "mine.onnx").metadata["source"] == "Linear"


def test_a_recurrent_layer_within_one_observation_is_no_memory():
    class OverTheShots(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.reader = torch.nn.GRU(1, 52, batch_first=True)

        def forward(self, observations):
            return self.reader(observations[:, 48:59, None])[1][0]

    assert as_agent(OverTheShots(), Rules()).rules == Rules()
