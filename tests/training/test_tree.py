import numpy as np
import pytest
import torch

from card_tennis_agents import evaluate, exploit
from card_tennis_agents.measure.positions import real_positions
from card_tennis_env import BatchEnv, CardTennisError, Rules, layout
from card_tennis_env.agent import sample
from card_tennis_training.networks.network import Network, NetworkPolicy
from card_tennis_training.recipes.choice import choose
from card_tennis_training.recipes.config import Config
from card_tennis_training.recipes.recipe import Recipe
from card_tennis_training.run.setup import make_learner
from card_tennis_training.tree import pricing
from card_tennis_training.tree.pricing import price_sample
from helpers import SAMPLES

SMALL = {"ranks": 4, "hand_size": 2, "ties": "good"}


def learner_for(**settings):
    usual = {"learner": "tree", "rules": SMALL, "games": 64, "batch_size": 512, "hidden": [32], "steps": 4096}
    return make_learner(Recipe.from_config(Config(usual | settings)))


def opinionated(rules):
    """A network whose play turns on all that it sees, so that a wrong observation changes the prices."""
    network = Network(rules, [32], seed=3)
    network.layers[-1].weight.data *= 600
    return network


def wins_by_serve(agent, rules, games=2**16):
    """[rank index]: the share of points that a serve of that rank wins, in real games where every card is tried."""
    env, generator = BatchEnv(games, **rules.replace(match="point").options), np.random.default_rng(0)
    step = env.reset(servers=0)
    serves = sample(step.action_mask.astype(np.float32), generator.random(games, np.float32))
    weights, winners = step.action_mask.sum(axis=1), np.full(games, -1)
    step = env.step(serves)
    while (winners < 0).any():
        chances = agent.probabilities(step.observation, step.action_mask)
        step = env.step(sample(chances, generator.random(games, np.float32)))
        winners = np.where(winners < 0, step.point_winner, winners)
    ranks = serves // 2 % rules.ranks
    return np.bincount(ranks, weights * (winners == 0)) / np.bincount(ranks, weights)


@pytest.mark.parametrize("options", [{"ranks": 5}, {"ranks": 5, "hand_size": 2, "surface": "grass"}, SMALL], ids=str)
def test_a_serves_price_is_its_chance_of_winning_in_real_games(options, monkeypatch):
    monkeypatch.setattr(pricing, "_SHARES", (0.2, 0.5, 1, 2))  # an untrained network's rallies are long
    monkeypatch.setattr(pricing, "_FALL", 0.9)
    rules, generator = Rules(**options), np.random.default_rng(0)
    network = opinionated(rules)
    with torch.no_grad():
        samples = [price_sample(network, 8192, generator).serves for _ in range(16)]
    tried = np.vstack([serves.good * serves.weights[:, None] for serves in samples]).reshape(-1, 2, rules.ranks, 2)
    prices = np.vstack([serves.chances_to_win for serves in samples]).reshape(tried.shape)
    by_rank = (tried * prices).sum(axis=(0, 1, 3)) / tried.sum(axis=(0, 1, 3))
    assert by_rank == pytest.approx(wins_by_serve(NetworkPolicy(network), rules), abs=0.022)  # three standard errors


@pytest.mark.parametrize(("focus", "serves"), [(1, 819), (0.5, 716)])
def test_a_sample_has_about_the_size_asked_for_and_weighs_each_serve_once(focus, serves):
    sampled = price_sample(Network(Rules(), [8]), 4096, np.random.default_rng(0), focus)
    assert len(sampled.serves.good) == pytest.approx(serves, abs=2)
    assert len(sampled.serves.good) + len(sampled.later.good) == pytest.approx(4096, rel=0.05)
    assert sampled.serves.weights.sum() == pytest.approx(1, abs=0.01)
    assert layout(Rules()).part(sampled.servers, "serving").all()


@pytest.mark.parametrize("surface", ["hard", pytest.param("grass", marks=pytest.mark.slow)])
def test_it_comes_close_to_perfect_on_a_small_deck(surface):
    settings = {"entropy": 0.02, "exploration": 0.02, "learning_rate": 0.01, "final_learning_rate": 0}
    learner, done = learner_for(rules=SMALL | {"surface": surface}, steps=200_000, **settings), 0
    agent, rules = NetworkPolicy(learner.network), learner.recipe.rules
    assert exploit(agent, rules).value.value > 0.1
    while done < learner.recipe.steps:
        done, _ = learner.learn(done)
    assert exploit(agent, rules).value.value < 0.02

    opening = BatchEnv(4096, **rules.options).reset()
    values = learner.network(torch.tensor(opening.observation), torch.tensor(opening.action_mask))[1]
    on_serve = evaluate(agent, agent, rules, precision=0.005, matches=0).serve_win_rate.value
    assert values.mean().item() == pytest.approx(2 * on_serve - 1, abs=0.06)


@pytest.mark.parametrize("polish", [0, 3072])
def test_a_restored_learner_goes_on_as_the_unbroken_one(polish):
    unbroken, restored = (learner_for(polish=polish) for _ in range(2))
    done, _ = unbroken.learn(0)
    restored.restore(unbroken.state())
    for learner in unbroken, restored:
        learner.learn(done)
    np.testing.assert_equal(restored.state(), unbroken.state())


def test_a_polish_follows_the_run_that_would_have_ended_there_and_leaves_the_critic_alone():
    plain, polished = learner_for(steps=1024), learner_for(steps=2048, polish=1024)
    for learner in plain, polished:
        learner.learn(0)
    np.testing.assert_equal(polished.state(), plain.state())
    polished.learn(1024)
    for name, moved in (("critic/layers.0.weight", False), ("network/layers.0.weight", True)):
        assert np.array_equal(polished.state()[name], plain.state()[name]) != moved


def test_a_run_that_is_too_short_for_its_polish_goes_without():
    plain, short = learner_for(steps=1024), learner_for(steps=1024, polish=1024, device="auto")
    for learner in plain, short:
        learner.learn(0)
    np.testing.assert_equal(short.state(), plain.state())


def test_weight_decay_keeps_the_weights_smaller():
    sizes = []
    for decay in (0, 1):
        learner = learner_for(weight_decay=decay, learning_rate=0.1)
        learner.learn(0)
        sizes.append(np.linalg.norm(learner.state()["playing/layers.0.weight"]))
    assert sizes[1] < sizes[0]


def test_the_default_recipe_can_be_switched_to_it():
    assert choose(None, None, False, {"learner": "tree"})[0].learner == "tree"


def test_the_callers_threads_do_not_change_the_first_weights():
    before, states = torch.get_num_threads(), []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        states.append(learner_for(rules={}).state())
    torch.set_num_threads(before)
    np.testing.assert_equal(*states)


def test_it_starts_from_a_bot():
    learner = learner_for(rules={}, hidden=[16], start_from=SAMPLES / "bot-v1.onnx", learning_rate=1e-9, rollout=1)
    agent, positions = NetworkPolicy(learner.network), real_positions(Rules())
    before = agent.probabilities(*positions)
    learner.learn(0)
    assert np.abs(agent.probabilities(*positions) - before).max() < 1e-4


@pytest.mark.parametrize("options", [{"ranks": 3}, {"ranks": 3, "hand_size": 1}, {"hand_size": 1}], ids=str)
def test_the_smallest_decks_and_samples_give_finite_weights(options):
    learner = learner_for(rules=options, batch_size=2, games=2)
    learner.learn(0)
    assert all(np.isfinite(array).all() for array in learner.state().values())


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"rules": {"refill": True}}, "Set learner to ppo"),
        ({"rules": {"hand_size": 4}}, "Set learner to ppo"),
        ({"opponent": "heuristic"}, "self-play"),
    ],
)
def test_what_it_cannot_do_is_refused(settings, why):
    with pytest.raises(CardTennisError, match=why):
        learner_for(**settings)
