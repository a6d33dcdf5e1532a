import random
import re
from copy import deepcopy
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch

from card_tennis_agents import Policy, best_response, evaluate, load
from card_tennis_agents.positions import example_positions
from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_training.annealing import Annealed
from card_tennis_training.exports.bot_file import bot_model
from card_tennis_training.importance import importance
from card_tennis_training.network import NetworkPolicy
from card_tennis_training.ppo.rollouts import TwoSeatBuffer
from card_tennis_training.recipes.config import Config
from card_tennis_training.recipes.recipe import Recipe
from card_tennis_training.run.folder import Checkpoint
from card_tennis_training.run.loop import make_learner
from helpers import SAMPLES

RULES, ROUND = Rules(), 512 * 16


def learner_for(**settings):
    small = {"games": 512, "batch_size": 512, "hidden": [32], "steps": 12 * ROUND}
    return make_learner(Recipe.from_config(Config(small | settings)))


def learn(learner, done=0):
    while done < learner.recipe.steps:
        done, _ = learner.learn(done)
    return learner


@pytest.mark.parametrize("opponent", ["self", "pool", "heuristic"])
def test_a_few_rounds_teach_it_to_serve_high(opponent):
    learner = learner_for(opponent=opponent)

    def strength():
        agent = NetworkPolicy(learner.network)
        return evaluate(agent, load("heuristic"), RULES, precision=0.01, matches=0).point_win_rate

    before = strength()
    learn(learner)
    assert strength().low > max(before.high + 0.08, 0.46)


def returns_of(movers, rewards, starts, values=0, last_value=0.0, ended=True, **settings):
    seen = gymnasium.spaces.Dict({"observation": gymnasium.spaces.Box(0, 1, (1,))})
    settings = {"gamma": 1.0, "gae_lambda": 1.0, **settings}
    buffer = TwoSeatBuffer(len(rewards), seen, gymnasium.spaces.Discrete(2), "cpu", games=SimpleNamespace(), **settings)
    buffer.movers[:, 0], buffer.rewards[:, 0], buffer.episode_starts[:, 0] = movers, rewards, starts
    buffer.values[:, 0] = values
    buffer.compute_returns_and_advantage(torch.tensor([last_value]), np.array([ended]))
    assert np.allclose(buffer.advantages[:, 0], buffer.returns[:, 0] - np.array(values))
    return buffer.returns[:, 0].tolist()


def test_each_move_is_credited_with_its_own_seats_reward():
    """Seat 0 serves, 1 misses; then 1 serves, 0 returns, and 1 misses again."""
    assert returns_of([0, 1, 1, 0, 1, 1], [0, -1, 0, 0, -1], [1, 0, 1, 0, 0]) == [1, -1, -1, 1, -1]


def test_a_reward_is_discounted_for_each_shot_before_it():
    assert returns_of([0, 1, 0, 1, 1], [0, 0, 0, -1], [1, 0, 0, 0], gamma=0.5) == [0.125, -0.25, 0.5, -1]


@pytest.mark.parametrize(("gae_lambda", "expected"), [(0, [0.5, -0.75]), (0.25, [0.625, -0.8125]), (1, [1, -1])])
def test_lambda_mixes_the_outcome_with_the_value_of_the_seats_own_next_move(gae_lambda, expected):
    rally = returns_of([0, 1, 0, 1, 1], [0, 0, 0, -1], [1, 0, 0, 0], [0, 0.25, 0.5, -0.75], gae_lambda=gae_lambda)
    assert rally == [*expected, 1, -1]


def test_an_unfinished_point_rests_on_the_next_movers_value():
    assert returns_of([0, 1, 0], [0, 0], [1, 0], last_value=0.5, ended=False) == [0.5, -0.5]


@pytest.mark.parametrize("refill", [False, True])
@pytest.mark.parametrize(
    "change", [{"discount": 0.7}, {"gae_lambda": 0.3}, {"optimizer": "soap"}, {"fine_tune_steps": 9}], ids=str
)
def test_a_setting_is_recorded_if_and_only_if_it_changes_what_is_learned(refill, change):
    usual, changed = (learn(learner_for(rules={"refill": refill}, games=16, steps=1, **one)) for one in ({}, change))
    same = all(map(torch.equal, usual.network.parameters(), changed.network.parameters()))
    assert same == (usual.recipe.settings == changed.recipe.settings)


@pytest.mark.parametrize("options", [{}, {"surface": "hard", "ties": "good"}, {"surface": "grass"}], ids=str)
def test_just_the_shots_that_lose_at_once_skip_the_network(options):
    learner = learner_for(rules=options)
    learner.learn(0)
    buffer = learner.ppo.rollout_buffer
    forced = buffer.observations["forced"].reshape(buffer.rewards.shape)
    assert np.array_equal(forced, buffer.rewards == -1)
    assert 0.2 < forced.mean() < 0.45
    assert not buffer.advantages[forced].any()
    assert sum(len(batch.actions) for batch in buffer.shuffled(512, np.random.default_rng(0))) == (~forced).sum()


def test_a_points_importance_is_what_it_does_to_the_probability_of_the_set():
    rules = Rules(refill=True)
    observations = np.zeros((3, layout(rules).size), np.float32)
    # Level in a tiebreak; a set point in one; and the same at 6-5, where the tiebreak would follow.
    observations[:, layout(rules).columns("points", "games")] = (
        np.array([[6, 6, 6, 6], [6, 7, 6, 6], [4, 3, 6, 5]]) / 10
    )
    assert importance(rules, observations) == pytest.approx([0.5, 0.5, 0.25])


def test_playing_for_the_match_weighs_each_point_by_its_importance():
    learner = learner_for(rules={"refill": True}, reward="match", discount=1, gae_lambda=1, games=4, rollout=1024)
    learner.learn(0)
    buffer = learner.ppo.rollout_buffer
    for game in range(4):
        end = np.flatnonzero(buffer.episode_starts[1:, game])[0]  # the last shot of the first set
        first_mover_won = buffer.movers[end, game] != buffer.movers[0, game]
        stakes = importance(learner.recipe.rules, buffer.observations["observation"][:1, game])[0]
        assert buffer.returns[0, game] * stakes == pytest.approx(1 if first_mover_won else -1, abs=1e-3)


def test_a_run_starts_from_a_bot_with_other_features(tmp_path):
    rules = Rules(refill=True)
    observations, masks = example_positions(rules)
    positions = layout(rules).at_love_all(observations), masks
    basic = learner_for(rules={"refill": True}, start_from="champion", hidden=[256, 128])
    probabilities = NetworkPolicy(basic.network).probabilities(*positions)
    basic.network.temperature = load("champion", rules).metadata["recipe"]["temperature"]
    sharpened = NetworkPolicy(basic.network).probabilities(*positions)
    assert np.abs(sharpened - load("champion", rules).probabilities(*positions)).max() < 1e-4

    path = tmp_path / "basic.onnx"
    path.write_bytes(bot_model(basic.network, rules, {}))
    full = learner_for(rules={"refill": True}, start_from=path, hidden=[256, 128], features="full")
    assert np.abs(NetworkPolicy(full.network).probabilities(*positions) - probabilities).max() < 1e-4


def test_the_cards_played_can_be_added_to_a_bots_features_but_not_taken_away():
    start, positions = SAMPLES / "bot-v1.onnx", example_positions(RULES)
    full = learner_for(start_from=start, hidden=[16], features="full")
    probabilities = NetworkPolicy(full.network).probabilities(*positions)
    assert np.abs(probabilities - load(start).probabilities(*positions)).max() < 1e-4

    with pytest.raises(CardTennisError, match="has features: full"):
        learner_for(rules={"ties": "good"}, start_from="champion", hidden=[256, 128])


def test_the_loss_is_the_textbooks():
    learner = learner_for(clip=0.1)
    learner.learn(0)
    ppo = learner.ppo
    ppo.annealed = Annealed(learning_rate=0.0, entropy=0.3, exploration=0.2)
    batch = next(ppo.rollout_buffer.shuffled(512, np.random.default_rng(0)))
    logits, values = learner.network(batch.observations, batch.masks)
    play = torch.distributions.Categorical(logits=logits)
    ratio = (play.log_prob(batch.actions) - batch.log_probabilities).exp()
    assert ((ratio - 1).abs() > 0.1).any()
    gain = torch.where(batch.advantages > 0, ratio.clamp(max=1.1), ratio.clamp(min=0.9)) * batch.advantages
    spread = torch.stack([row[row > -30].mean() for row in play.logits])
    expected = (0.5 * (values - batch.returns) ** 2 - gain - 0.3 * play.entropy() - 0.2 * spread).sum() / 512
    assert ppo.loss(batch)[0].item() == pytest.approx(expected.item(), abs=1e-5)


def test_the_schedules_follow_the_steps():
    learner = learner_for(games=16, learning_rate=0.4, final_learning_rate=0.2, entropy=0.1, final_entropy=0.5)
    learner.learn(learner.recipe.steps // 4)
    assert learner.ppo.annealed[:2] == pytest.approx((0.35, 0.2))
    assert learner.ppo.policy.optimizer.param_groups[0]["lr"] == pytest.approx(0.35)


def test_learning_leaves_global_state_alone():
    def state():
        generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
        return generators, torch.get_num_threads(), torch.tensor(1e-42).item() > 0

    before = state()
    learner = learner_for(threads=torch.get_num_threads() + 1, games=16)
    learner.learn(0)
    learner.restore(learner.state())
    assert state() == before


def test_a_run_can_start_from_a_bot_or_go_on_from_a_stored_checkpoint():
    bot, positions = load(SAMPLES / "bot-v1.onnx"), example_positions(RULES)
    checkpoint = Checkpoint.read(SAMPLES / "checkpoint-v1.npz")
    resumed = make_learner(checkpoint.recipe)
    resumed.restore(checkpoint.arrays)
    np.testing.assert_equal(resumed.state(), checkpoint.arrays)
    for learner in resumed, learner_for(start_from=bot.name, hidden=[16]):
        probabilities = NetworkPolicy(learner.network).probabilities(*positions)
        assert np.abs(probabilities - bot.probabilities(*positions)).max() < 1e-5
        assert learner.learn(512)[0] > 512
    with pytest.raises(CardTennisError, match=r"hidden: \[16\]"):
        learner_for(start_from=bot.name)


@pytest.mark.parametrize("device", ["cuda", "gpu"])
def test_a_missing_device_is_named_and_auto_does_without(monkeypatch, device):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    assert learner_for(device="auto").network.device.type == "cpu"
    with pytest.raises(CardTennisError, match=f"no {device} device"):
        learner_for(device=device)


def test_the_pool_keeps_past_selves_and_plays_each_in_turn():
    learner = learner_for(opponent="pool", games=2, rollout=1, steps=32)
    met = set()
    for done in range(0, 32, 2):
        learner.learn(done)
        met.add(learner.ppo.games.opponent.network.layers[0].weight.sum().item())
    pool = [weights for name, weights in learner.state().items() if re.fullmatch(r"pool/\d+/layers.0.weight", name)]
    assert len(pool) == 16
    assert len(met) > 4


def test_a_batch_holds_the_probabilities_that_were_played_and_normalised_advantages():
    learner = learner_for(rules={"refill": True}, games=32)  # no step is forced, so the batch is whole
    before = deepcopy(learner.network)
    learner.learn(0)
    (batch,) = learner.ppo.rollout_buffer.shuffled(512, np.random.default_rng(0))
    played = before(batch.observations, batch.masks)[0].log_softmax(dim=1)[range(512), batch.actions]
    assert torch.allclose(batch.log_probabilities, played, atol=1e-5)
    assert (batch.advantages.mean().item(), batch.advantages.std().item()) == pytest.approx((0, 1), abs=1e-4)


class ReadsTheScore(Policy):
    """Plays at random, and notes the most games that it has seen a player have, and the most points."""

    games = points = 0

    def probabilities(self, observations, masks):
        plan = layout(self.rules)
        self.games = max(self.games, plan.part(observations, "games").max())
        self.points = max(self.points, plan.part(observations, "points").max())
        return masks / masks.sum(axis=1, keepdims=True)


def learner_against(opponent, rules, **settings):
    small = {"rules": rules.options, "games": 16, "rollout": 64, "hidden": [8], "steps": 1024}
    return make_learner(Recipe.from_config(Config(small | settings)), opponent=opponent)


@pytest.mark.parametrize(
    ("match", "seen"), [("point", (False, False)), ("game", (False, True)), ("best_of_3", (True, True))]
)
def test_an_opponent_that_reads_the_score_is_met_only_at_the_scores_of_the_rules(match, seen):
    opponent = ReadsTheScore(Rules(match=match))
    learn(learner_against(opponent, opponent.rules))
    assert (opponent.games > 0, opponent.points > 0) == seen


def test_a_run_that_met_such_an_opponent_in_whole_matches_goes_on_in_its_own_format():
    rules = Rules(match="point")
    earlier = learn(learner_against(load("heuristic", rules), rules)).state()
    assert "best_of_3" in str(earlier["games/made_for"])
    opponent = ReadsTheScore(rules)
    learner = learner_against(opponent, rules)
    learner.restore(earlier)
    np.testing.assert_equal(learner.state()["network/layers.0.weight"], earlier["network/layers.0.weight"])
    learn(learner)
    assert opponent.points == 0


def test_an_opponent_for_another_format_than_the_sets_that_are_played_is_refused_at_once():
    rules = Rules(ranks=4, hand_size=4, match="game")
    with pytest.raises(CardTennisError, match="another match format"):
        learner_against(best_response(load("heuristic", rules), rules), rules, reward="match")
