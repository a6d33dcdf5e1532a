"""Stable-Baselines3's models as agents and Bots, held to what the models themselves do."""

import pickle
from contextlib import nullcontext
from copy import deepcopy
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from sb3_contrib import QRDQN, MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.wrappers import ActionMasker
from sb3_contrib.qrdqn.policies import QRDQNPolicy
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnvWrapper, VecFrameStack, VecNormalize
from torch import nn

import card_tennis_env
from card_tennis_agents import load
from card_tennis_agents.positions import example_positions
from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.spaces import observation_space
from card_tennis_training import as_agent, export_bot, make_vec_env
from helpers import SAMPLES

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:An illegal action forfeits")

RULES = Rules()
VECTORS, MASKS = (rows[::5] for rows in example_positions(RULES))
LEGAL = MASKS.astype(bool)
AS_A_DICT = {"observation": VECTORS, "action_mask": MASKS}
EVEN = 4.0 * (torch.arange(52) % 2 == 0)  # a lift to the logits of half the actions


def gym(**options):
    return gymnasium.make("CardTennis-v0", **options)


def dict_gym():
    env = gym()

    def with_mask(vector):
        return {"observation": vector, "action_mask": env.unwrapped.action_masks().astype(np.int8)}

    return wrappers.TransformObservation(env, with_mask, observation_space(RULES))


def ppo(env=None, policy="MlpPolicy", algorithm=MaskablePPO):
    small = {"net_arch": [16], "ortho_init": False}
    return algorithm(policy, env or gym(), n_steps=64, n_epochs=1, learning_rate=0.01, policy_kwargs=small, seed=0)


def dqn(env=None, policy="MlpPolicy", algorithm=DQN, **options):
    return algorithm(policy, env or gym(), buffer_size=500, learning_starts=32, train_freq=16, seed=0, **options)


def chances_of(model, seen=VECTORS):
    distribution = model.policy.get_distribution(model.policy.obs_to_tensor(seen)[0]).distribution
    return distribution.logits.detach().masked_fill(torch.tensor(~LEGAL), -torch.inf).softmax(1).numpy()


def values_of(model, seen):
    return model.policy.predict_values(torch.tensor(seen)).detach().numpy().ravel()


def best_of(values):
    return np.eye(52)[np.where(LEGAL, values.detach().numpy(), -np.inf).argmax(axis=1)]


def assert_plays(agent, expected):
    assert np.abs(agent.probabilities(VECTORS, MASKS) - expected).max() < 1e-4
    assert np.abs(agent.probabilities(VECTORS[:1], MASKS[:1]) - expected[:1]).max() < 1e-4


@pytest.fixture
def as_bot(tmp_path):
    def exported(model, rules, **options):
        export_bot(model, rules, tmp_path / "bot.onnx", **options)
        assert [path.name for path in tmp_path.glob("bot*")] == ["bot.onnx"]
        return load(tmp_path / "bot.onnx")

    return exported


@pytest.fixture(params=["agent", pytest.param("bot", marks=pytest.mark.slow)])
def as_either(request, as_bot):
    return as_agent if request.param == "agent" else as_bot


def told_if_left_out(convert, model):
    leaves_out = convert is not as_agent and isinstance(model, Greedy | MaskedDQN)
    return pytest.warns(UserWarning, match="leaves out .*predict") if leaves_out else nullcontext()


@pytest.fixture
def reloaded(tmp_path):
    def through_a_file(model, env=None):
        model.save(tmp_path / "model.zip")
        return type(model).load(tmp_path / "model.zip", env)

    return through_a_file


def test_the_gymnasium_env_passes_sb3s_check():
    check_env(gym(), warn=False)


@pytest.mark.parametrize(
    "make",
    [
        ppo,
        lambda: ppo(make_vec_env(2, "heuristic", match="point")),
        lambda: ppo(algorithm=PPO),
        lambda: A2C("MlpPolicy", gym(), seed=0, policy_kwargs={"share_features_extractor": False, "ortho_init": False}),
    ],
)
def test_a_stock_model_plays_its_own_distribution_over_the_legal_actions(make, as_either):
    model = make()
    assert_plays(as_either(model, RULES), chances_of(model))


def test_a_model_that_is_sure_of_an_illegal_action_plays_a_legal_one():
    model = ppo(algorithm=PPO)
    model.policy.action_net.bias.data[0] = 1000
    assert np.allclose((as_agent(model, RULES).probabilities(VECTORS, MASKS) * MASKS).sum(axis=1), 1)


class FromLatent(MaskableActorCriticPolicy):
    def _get_action_dist_from_latent(self, latent_pi):
        return self.action_dist.proba_distribution(self.action_net(latent_pi) + EVEN)


class OwnDistribution(MaskableActorCriticPolicy):
    def get_distribution(self, obs, action_masks=None):
        logits = super().get_distribution(obs, action_masks).distribution.logits
        return self.action_dist.proba_distribution(logits + EVEN)


class OwnDraw(MaskableActorCriticPolicy):
    def _predict(self, observation, deterministic=False, action_masks=None):
        logits = self.get_distribution(observation, action_masks).distribution.logits
        return torch.distributions.Categorical(logits=logits + EVEN).sample()


class SameForward(FromLatent):
    def _predict(self, *args, **options):
        return super()._predict(*args, **options)

    def forward(self, *args, **options):
        return super().forward(*args, **options)


class OtherForward(MaskableActorCriticPolicy):
    def forward(self, obs, deterministic=False, action_masks=None):
        logits = self.get_distribution(obs, action_masks).distribution.logits
        distribution = self.action_dist.proba_distribution(logits + EVEN)
        actions = distribution.get_actions(deterministic)
        return actions, self.predict_values(obs), distribution.log_prob(actions)


class Greedy(MaskablePPO):
    def predict(self, observation, **options):
        return super().predict(observation, **options | {"deterministic": True})


class Passing(MaskablePPO):
    def predict(self, *args, **options):
        return super().predict(*args, **options)


class Blinkered(MaskablePPO):
    def predict(self, observation, **options):
        return super().predict(layout(RULES).at_love_all(observation), **options)


class AlwaysEven(MaskablePPO):
    def predict(self, *args, **options):
        actions, state = super().predict(*args, **options)
        actions &= ~1
        return actions, state


@pytest.mark.parametrize("policy", [FromLatent, OwnDistribution, OwnDraw, SameForward])
def test_a_subclass_plays_as_its_predict_does(policy, as_either):
    model, draws = ppo(policy=policy), 4000
    chances = as_either(model, RULES).probabilities(VECTORS[:4], MASKS[:4])
    for row in range(4):
        actions, _ = model.predict(VECTORS[[row] * draws], action_masks=LEGAL[[row] * draws])
        assert np.abs(np.bincount(actions, minlength=52) / draws - chances[row]).max() < 0.03
    assert chances[:, ::2].sum(axis=1).min() > 0.9


def test_a_predict_that_is_always_deterministic_is_followed(as_either):
    model = ppo(VecNormalize(make_vec_env(2)), algorithm=Greedy).learn(128)
    actions, _ = model.predict(model.env.normalize_obs(VECTORS), action_masks=LEGAL)
    with told_if_left_out(as_either, model):
        player = as_either(model, RULES)
    assert (player.probabilities(VECTORS, MASKS) == np.eye(52)[actions]).all(axis=1).mean() > 0.999


def test_a_predict_that_changes_the_observation_is_followed_by_an_agent():
    model = ppo(algorithm=Blinkered)
    assert_plays(as_agent(model, RULES), chances_of(model, layout(RULES).at_love_all(VECTORS)))


@pytest.mark.slow
def test_and_is_refused_for_a_bot(as_bot, tmp_path):
    with pytest.raises(CardTennisError, match=r"leaves out Blinkered\.predict.* one torch module"):
        as_bot(ppo(algorithm=Blinkered), RULES)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda: ppo(policy=OtherForward), "one way in forward.*_get_action_dist_from_latent"),  # as FromLatent does
        (lambda: ppo(algorithm=AlwaysEven), "other actions than come from a draw.*get_distribution"),
        (lambda: ppo(Squashed(make_vec_env(2))), "Squashed changes the observations"),
    ],
)
def test_a_model_whose_choice_cannot_be_matched_is_refused(make, why):
    with pytest.raises(CardTennisError, match=why):
        as_agent(make(), RULES)


def test_a_predict_that_departs_from_its_draw_only_at_a_rare_score_is_caught_there():
    rare = VECTORS.copy()
    layout(RULES).part(rare, "sets")[:] = 0.2

    class Nervous(MaskablePPO):
        def predict(self, observation, **options):
            actions, state = super().predict(observation, **options)
            return np.where(layout(RULES).part(observation, "sets")[:, 0] > 0.15, actions & ~1, actions), state

    agent = as_agent(ppo(algorithm=Nervous), RULES)
    with pytest.raises(CardTennisError, match="other actions"):
        agent.probabilities(rare, MASKS)


def test_a_model_that_has_diverged_is_said_to_have():
    model = ppo()
    model.policy.action_net.bias.data[0] = np.nan
    with pytest.raises(CardTennisError, match="NaN"):
        as_agent(model, RULES)


class MaskedDQN(DQN):
    def predict(self, observation, state=None, episode_start=None, deterministic=False, action_masks=None):
        if action_masks is None:
            return super().predict(observation, state, episode_start, deterministic)
        values = self.q_net(torch.as_tensor(observation)).detach().numpy()
        return np.where(action_masks, values, -np.inf).argmax(axis=1), state


class Cautious(QRDQNPolicy):
    def _predict(self, obs, deterministic=True):
        return self.quantile_net(obs)[:, 0].argmax(dim=1)


FEW = {"algorithm": QRDQN, "policy_kwargs": {"n_quantiles": 4}}


@pytest.mark.parametrize(
    ("make", "values"),
    [
        (dqn, lambda model, seen: model.q_net(seen)),
        (partial(dqn, algorithm=MaskedDQN), lambda model, seen: model.q_net(seen)),
        (partial(dqn, **FEW), lambda model, seen: model.quantile_net(seen).mean(dim=1)),
        (partial(dqn, policy=Cautious, **FEW), lambda model, seen: model.quantile_net(seen)[:, 0]),
    ],
)
def test_a_q_learner_plays_its_best_legal_action(make, values, as_either):
    model = make()
    expected = best_of(values(model, torch.tensor(VECTORS)))
    with told_if_left_out(as_either, model):
        player = as_either(model, RULES)
    assert (player.probabilities(VECTORS, MASKS) == expected).all(axis=1).mean() > 0.999


@pytest.mark.slow
def test_a_q_learner_is_a_bot_though_rounding_decides_between_its_equal_actions(as_bot):
    model = dqn(VecNormalize(DummyVecEnv([gym]))).learn(96)
    last = model.q_net.q_net[-1]
    last.weight.data[1::2], last.bias.data[1::2] = last.weight.data[::2] * (1 + 2e-7), last.bias.data[::2]
    played = as_bot(model, RULES).probabilities(VECTORS, MASKS).argmax(axis=1)
    expected = best_of(model.q_net(torch.tensor(model.env.normalize_obs(VECTORS)))).argmax(axis=1)
    assert (played // 2 == expected // 2).mean() > 0.999


def test_a_saved_q_learner_shows_whether_it_was_normalised(reloaded):
    with pytest.warns(UserWarning, match="unchecked"):
        as_agent(reloaded(dqn().learn(96)), RULES)
    env = VecNormalize(DummyVecEnv([gym]))
    model = reloaded(dqn(env).learn(96))
    with pytest.raises(CardTennisError, match="trained under VecNormalize"):
        as_agent(model, RULES)
    assert_plays(as_agent(model, RULES, env=env), best_of(model.q_net(torch.tensor(env.normalize_obs(VECTORS)))))


@pytest.mark.parametrize("keys", [[], ["observation"], ["observation", "action_mask"]])
def test_a_multi_input_policy_sees_the_observation_and_the_mask(keys, as_either):
    env = VecNormalize(DummyVecEnv([dict_gym]), norm_obs=bool(keys), norm_obs_keys=keys)
    model = ppo(env, "MultiInputPolicy").learn(128)
    assert_plays(as_either(model, RULES), chances_of(model, env.normalize_obs(AS_A_DICT)))


class BothSeats(gymnasium.Env):
    """A user's own env around the AEC one."""

    def __init__(self):
        self.aec = card_tennis_env.env()
        self.observation_space, self.action_space = observation_space(RULES), self.aec.action_space("player_0")

    def reset(self, seed=None, options=None):
        self.aec.reset(seed)
        return self.aec.last()[0], {}

    def step(self, action):
        self.aec.step(action)
        return self.aec.last()


def test_an_env_of_the_users_own_is_said_to_be_unchecked():
    env = ActionMasker(BothSeats(), lambda env: env.aec.last()[0]["action_mask"])
    model = ppo(VecNormalize(DummyVecEnv([lambda: env])), "MultiInputPolicy").learn(64)
    with pytest.warns(UserWarning, match="unchecked"):
        assert_plays(as_agent(model, RULES), chances_of(model, model.env.normalize_obs(AS_A_DICT)))


def test_vecnormalize_is_baked_into_the_bot(as_bot):
    env = VecNormalize(make_vec_env(2, reward="point"), clip_obs=2.0)
    model = ppo(env).learn(128)
    model.policy.action_net.weight.data *= 30
    agent, bot, seen = as_agent(model, RULES), as_bot(model, RULES), env.normalize_obs(VECTORS)
    assert np.abs(chances_of(model) - chances_of(model, seen)).max() > 0.3
    assert np.abs(bot.values(VECTORS, MASKS) - env.unnormalize_reward(values_of(model, seen))).max() < 1e-4
    env.obs_rms.mean += 1
    for player in (agent, bot):
        assert_plays(player, chances_of(model, seen))


def test_a_model_is_refused_without_the_statistics_that_it_was_trained_under(reloaded):
    model = ppo(VecNormalize(make_vec_env(2))).learn(128)
    for env in (None, make_vec_env(2)):
        with pytest.raises(CardTennisError, match="under VecNormalize"):
            as_agent(reloaded(model, env), RULES)
    with pytest.raises(CardTennisError, match="has seen nothing"):
        as_agent(reloaded(model), RULES, env=VecNormalize(make_vec_env(1)))


@pytest.mark.slow
@pytest.mark.parametrize("norm_reward", [True, False])
def test_the_usual_loading_recipe_gives_no_value_rather_than_a_wrong_one(norm_reward, as_bot, reloaded, tmp_path):
    trained_in = VecNormalize(make_vec_env(2, reward="point"), norm_reward=norm_reward)
    model = ppo(trained_in).learn(128)
    trained_in.save(tmp_path / "statistics")
    env, seen = VecNormalize.load(tmp_path / "statistics", make_vec_env(1)), trained_in.normalize_obs(VECTORS)
    env.training = env.norm_reward = False
    with pytest.warns(UserWarning, match="no value output"):
        bot = as_bot(reloaded(model, env), RULES)
    assert_plays(bot, chances_of(model, seen))
    assert not bot.has_values

    env.training, env.norm_reward = True, norm_reward
    values = as_bot(reloaded(model), RULES, env=env).values(VECTORS, MASKS)
    assert np.abs(values - trained_in.unnormalize_reward(values_of(model, seen))).max() < 1e-4


class Squashed(VecNormalize):
    def _normalize_obs(self, obs, obs_rms):
        return np.tanh(super()._normalize_obs(obs, obs_rms))


@pytest.mark.parametrize("algorithm", [MaskablePPO, Passing])
def test_an_agent_follows_its_model_and_leaves_training_as_it_would_be(algorithm):
    alone = ppo(VecNormalize(make_vec_env(2)), algorithm=algorithm).learn(128).learn(128)
    model = ppo(VecNormalize(make_vec_env(2)), algorithm=algorithm).learn(128)
    agent = as_agent(model, RULES)
    before = agent.probabilities(VECTORS, MASKS)
    frozen = deepcopy(agent)
    model.learn(128)
    assert np.array_equal(chances_of(model), chances_of(alone))
    after = deepcopy(deepcopy(agent)).probabilities(VECTORS, MASKS)
    assert np.abs(after - before).max() > 0.01
    assert_plays(agent, after)
    assert_plays(frozen, before)
    if algorithm is MaskablePPO:  # pickle cannot find a class in a test's file
        assert_plays(pickle.loads(pickle.dumps(agent)), after)


class Halved(VecEnvWrapper):
    scale = 0.5

    def reset(self):
        return self.venv.reset() * self.scale

    def step_wait(self):
        observations, *rest = self.venv.step_wait()
        return observations * self.scale, *rest


class Unchanged(Halved):
    scale = 1


def without_sets(vector):
    layout(RULES).part(vector, "sets")[:] = 0
    return vector


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda: make_vec_env(2, ties="good"), "ties=good, not miss"),
        (lambda: VecNormalize(make_vec_env(2, surface="hard")), "surface=hard, not clay"),
        (lambda: gym(surface="grass"), "surface=grass, not clay"),
        (lambda: VecFrameStack(make_vec_env(2), 2), "VecFrameStack changes the observations: it adds earlier"),
        (lambda: wrappers.FrameStackObservation(gym(), 2), "it adds earlier"),
        (lambda: VecNormalize(Halved(make_vec_env(2))), "Halved changes the observations"),
        (lambda: Halved(VecNormalize(make_vec_env(2))), "Halved changes the observations"),
        (lambda: wrappers.NormalizeObservation(gym()), "NormalizeObservation changes the observations"),
        (lambda: wrappers.TransformObservation(gym(), without_sets, None), "changes the observations"),
        (lambda: wrappers.FlattenObservation(dict_gym()), "FlattenObservation changes the observations"),
        (lambda: wrappers.TransformAction(gym(), lambda action: action ^ 1, None), "changes the actions"),
        (lambda: ActionMasker(gym(), lambda env: env.unwrapped.action_masks() & (EVEN > 0).numpy()), "the masks"),
    ],
)
def test_other_rules_and_wrappers_that_matter_are_refused(tmp_path, make, why):
    with pytest.raises(CardTennisError, match=why):
        export_bot(ppo(make()), RULES, tmp_path / "bot.onnx")
    assert not list(tmp_path.iterdir())


class Legal(gymnasium.Wrapper):
    def legal(self):
        return self.unwrapped.action_masks()


def test_wrappers_that_change_nothing_pass_and_are_left_as_they_were(tmp_path):
    watched = Monitor(wrappers.TransformReward(gym(match="game"), lambda reward: 2 * reward), str(tmp_path / "log"))
    for env in (watched, Unchanged(make_vec_env(2)), ActionMasker(Monitor(Legal(gym())), lambda env: env.env.legal())):
        model = ppo(env)
        model.env.reset()
        before, log = model.env.env_method("action_masks"), (tmp_path / "log.monitor.csv").read_text()
        assert_plays(as_agent(model, RULES), chances_of(model))
        assert np.array_equal(model.env.env_method("action_masks"), before)
        assert (tmp_path / "log.monitor.csv").read_text() == log


def test_a_wrapper_that_cannot_be_tried_is_left_out_by_passing_env(tmp_path):
    env = Legal(gym())
    with (tmp_path / "log").open("w") as env.log:
        model = ppo(env)
        with pytest.raises(CardTennisError, match=r"Legal .* could not be tried.* the same env without it"):
            as_agent(model, RULES)
        assert_plays(as_agent(model, RULES, env=gym()), chances_of(model))


def test_a_step_and_the_policy_in_one_module_replace_a_wrapper(as_either, reloaded):
    class Scaled(nn.Module):
        def __init__(self, policy):
            super().__init__()
            self.policy = policy

        def forward(self, observation, action_mask):
            return self.policy.get_distribution(observation * 10, action_mask).distribution.logits

    model = ppo(wrappers.TransformObservation(gym(), lambda vector: vector * 10, None)).learn(64)
    for refused in (model, reloaded(model)):
        with pytest.raises(CardTennisError, match="policy into one torch module"):
            as_agent(refused, RULES)
    assert_plays(as_either(Scaled(model.policy), RULES), chances_of(model, VECTORS * 10))


def test_the_adapter_in_a_refusal_works_as_it_is_printed():
    model = ppo(algorithm=AlwaysEven)
    with pytest.raises(CardTennisError) as refusal:
        as_agent(model, RULES)
    names = {"model": model, "rules": RULES, "torch": torch, "as_agent": as_agent}
    exec(str(refusal.value).partition("\n\n")[2], names)
    assert_plays(names["agent"], chances_of(model))


def test_a_zip_is_refused_under_other_card_rules(reloaded, tmp_path):
    model, hard = reloaded(ppo(make_vec_env(2))), Rules(surface="hard")
    for given in (model, model.policy):
        with pytest.raises(CardTennisError, match="surface=clay, not hard"):
            as_agent(given, hard)
    with pytest.raises(CardTennisError, match="surface=clay, not hard"):
        export_bot(model, hard, tmp_path / "bot.onnx")
    model.set_env(make_vec_env(2, surface="hard"))  # to go on training there
    assert as_agent(model, hard).rules == hard


def test_a_zip_from_an_earlier_release_tells_no_rules_and_still_plays():
    rules = Rules(ranks=4, hand_size=2)
    with pytest.warns(UserWarning, match="rules and wrappers go unchecked"):
        assert as_agent(MaskablePPO.load(SAMPLES / "sb3-v1.zip"), rules).rules == rules


def test_a_model_without_its_env_is_said_to_be_unchecked(reloaded):
    model = reloaded(ppo().learn(64))
    with pytest.warns(UserWarning, match="its wrappers go unchecked"):
        as_agent(model, RULES)
    assert_plays(as_agent(model, RULES, env=gym()), chances_of(model))
    assert_plays(as_agent(model.policy, RULES), chances_of(model))
    with pytest.raises(CardTennisError, match="does not fit these rules"):
        as_agent(ppo(VecFrameStack(make_vec_env(2), 2)).policy, RULES)
    with pytest.raises(CardTennisError, match="Leave out inputs"):
        as_agent(model.policy, RULES, inputs=("observation",))


@pytest.mark.slow
def test_envs_in_other_processes_are_checked_too():
    make = partial(gymnasium.make, "card_tennis_env:CardTennis-v0")
    plain = SubprocVecEnv([make], "spawn")
    scaled = SubprocVecEnv([lambda: wrappers.NormalizeObservation(make())], "spawn")
    masked = SubprocVecEnv([lambda: ActionMasker(make(), lambda env: env.unwrapped.action_masks())], "spawn")
    assert as_agent(ppo(VecNormalize(plain)), RULES).rules == RULES
    with pytest.warns(UserWarning, match="ActionMasker is in another process"):
        as_agent(ppo(masked), RULES)
    masked.close()
    for env, rules, why in ((plain, Rules(ties="good"), "ties=miss"), (scaled, RULES, "NormalizeObservation")):
        with pytest.raises(CardTennisError, match=why):
            as_agent(ppo(env), rules)
        env.close()
    with pytest.raises(CardTennisError, match=r"closed.* Pass env="):
        as_agent(ppo(plain), RULES)
    assert as_agent(ppo(plain), RULES, env=make()).rules == RULES
