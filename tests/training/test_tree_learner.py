import numpy as np
import pytest
import torch

from card_tennis_agents import evaluate, exploit
from card_tennis_agents.positions import example_positions
from card_tennis_env import BatchEnv, CardTennisError, Rules, Side, encode_action, layout
from card_tennis_training.network import HalfPrecisionNetwork, Network, NetworkPolicy
from card_tennis_training.recipes.choice import choose
from card_tennis_training.recipes.config import Config
from card_tennis_training.recipes.recipe import Recipe
from card_tennis_training.run.loop import make_learner
from card_tennis_training.tree_learner import guess, values
from card_tennis_training.tree_learner.values import sample_positions
from helpers import SAMPLES
from plain_values import serve_values

SMALL = {"ranks": 4, "hand_size": 2, "ties": "good"}


def learner_for(**settings):
    usual = {"learner": "tree", "rules": SMALL, "games": 64, "batch_size": 512, "hidden": [32], "steps": 4096}
    return make_learner(Recipe.from_config(Config(usual | settings)))


def opinionated(rules):
    """A network whose play turns on all that it sees, so that a wrong observation changes the values."""
    network = Network(rules, [32], seed=3)
    network.layers[-1].weight.data *= 600
    return network


def mean_wins(network, size, samples):
    """Each server's observation, and by [server, action] its chance of winning. Such small decks are dealt whole."""
    generator = np.random.default_rng(0)
    serves = [sample_positions(network, size, generator, focus=0.25)[0] for _ in range(samples)]
    return serves[0].inputs.numpy(), torch.stack([one.wins for one in serves]).numpy()


def textbook_wins(network, observations):
    rules, by_observation = network.rules, serve_values(NetworkPolicy(network), network.rules)
    return np.array([by_observation[layout(rules).part(row, "hands").tobytes()] for row in observations])


@pytest.mark.parametrize(
    "rules",
    [
        Rules(ranks=4, hand_size=1, ties="good"),
        Rules(ranks=4, hand_size=1, ties="good", surface="grass"),
        pytest.param(Rules(ranks=3, hand_size=2, surface="grass"), marks=pytest.mark.slow),
        pytest.param(Rules(ranks=3, hand_size=2, ties="good"), marks=pytest.mark.slow),
    ],
)
def test_the_values_are_the_textbooks(rules):
    network = opinionated(rules)
    observations, (whole,) = mean_wins(network, 10**7, samples=1)  # so large that every reply is drawn
    expected = textbook_wins(network, observations)
    assert whole == pytest.approx(expected, abs=1e-5)

    # Most replies are only guessed at, which adds no bias. The longest rallies need many samples to turn up at all.
    samples = 600 if rules.hand_size == 2 and rules.ties == "good" else 100
    _, sampled = mean_wins(network, 400, samples)
    error = sampled.std(axis=0) / samples**0.5
    assert (np.abs(sampled.mean(axis=0) - expected) < 4.5 * error + 1e-3).all()


def test_rare_shots_are_often_left_out_which_adds_no_bias(monkeypatch):
    network = opinionated(Rules(ranks=4, hand_size=1, ties="good"))
    _, (whole,) = mean_wins(network, 10**5, samples=1)
    monkeypatch.setattr(values, "_FEWEST_RALLIES", 10**5)  # so that even a return is rare
    generator = np.random.default_rng(0)
    assert len({len(sample_positions(network, 10**5, generator)) for _ in range(20)}) > 1

    _, sampled = mean_wins(network, 10**5, samples=200)
    error = sampled.std(axis=0) / 200**0.5
    assert (np.abs(sampled.mean(axis=0) - whole) < 4 * error + 1e-5).all()


def test_the_worked_example_of_the_docs():
    rules = Rules(ranks=4, hand_size=1)
    network = Network(rules, [8])
    network.layers[-1].weight.data *= 0  # it plays all good shots alike
    observations, (wins,) = mean_wins(network, 10**5, samples=1)
    (row,) = np.flatnonzero(
        (layout(rules).part(observations, "hands") == [[0, 0, 1, 0], [1, 0, 0, 0]]).all(axis=(1, 2))
    )
    king, jack = encode_action(rules, Side.LEFT, 13, Side.LEFT), encode_action(rules, Side.RIGHT, 11, Side.LEFT)
    assert wins[row, [king, jack]] == pytest.approx([10 / 14 + 2 / 14 * 19 / 26, 7 / 14 + 2 / 14 * 22 / 26], abs=1e-5)


def test_the_guess_takes_most_of_the_noise_out_of_the_values(monkeypatch):
    rules = Rules(ranks=6, hand_size=2, ties="good")
    network = Network(rules, [8])

    def noise():
        return mean_wins(network, 4096, samples=8)[1].var(axis=0).mean()

    with_the_guess = noise()
    rally = guess.guessed_rally
    monkeypatch.setattr(guess, "guessed_rally", lambda *at: rally(*at)._replace(wins=0 * rally(*at).wins))
    assert with_the_guess < noise() / 4


@pytest.mark.parametrize("focus", [1, 0.5])
def test_a_sample_has_about_the_size_asked_for_and_weighs_each_serve_once(focus):
    by_shot = sample_positions(Network(Rules(), [8]), 4096, np.random.default_rng(0), focus)
    assert sum(len(positions.good) for positions in by_shot) == pytest.approx(4096, rel=0.07)
    assert by_shot[0].frequency.sum() == pytest.approx(1, abs=0.01)
    assert layout(Rules()).part(by_shot[0].inputs.numpy(), "serving").all()


def test_half_precision_plays_as_full_precision_does():
    full, half = opinionated(Rules()), HalfPrecisionNetwork(Rules(), [32])
    half.load_state_dict(full.state_dict())
    positions = example_positions(Rules())
    difference = NetworkPolicy(half).probabilities(*positions) - NetworkPolicy(full).probabilities(*positions)
    assert np.abs(difference).max() < 0.02


def test_the_same_threads_give_the_same_weights():
    learners = [learner_for(threads=threads, batch_size=4096, games=512) for threads in (2, 2, 1)]
    for learner in learners:
        learner.learn(0)
    first, again, alone = (learner.state() for learner in learners)
    np.testing.assert_equal(first, again)
    assert not np.array_equal(first["network/layers.0.weight"], alone["network/layers.0.weight"])


@pytest.mark.parametrize("surface", ["hard", "grass"])
@pytest.mark.slow
def test_it_comes_close_to_perfect_on_a_small_deck(surface):
    settings = {"entropy": 0.02, "exploration": 0.02, "learning_rate": 0.01, "final_learning_rate": 0}
    learner, done = learner_for(rules=SMALL | {"surface": surface}, steps=200_000, **settings), 0
    agent, rules = NetworkPolicy(learner.network), learner.recipe.rules
    assert exploit(agent, rules).value.value > 0.1
    while done < learner.recipe.steps:
        done, _ = learner.learn(done)
    assert exploit(agent, rules).value.value < 0.02

    opening = BatchEnv(4096, **rules.options).reset()
    rewards = learner.network(torch.tensor(opening.observation), torch.tensor(opening.action_mask))[1]
    on_serve = evaluate(agent, agent, rules, precision=0.005, matches=0).serve_win_rate.value
    assert rewards.mean().item() == pytest.approx(2 * on_serve - 1, abs=0.06)


@pytest.mark.parametrize("fine_tune_steps", [0, 3072])
def test_a_restored_learner_goes_on_as_the_unbroken_one(fine_tune_steps):
    unbroken, restored = (learner_for(fine_tune_steps=fine_tune_steps) for _ in range(2))
    done, _ = unbroken.learn(0)
    restored.restore(unbroken.state())
    for learner in unbroken, restored:
        learner.learn(done)
    np.testing.assert_equal(restored.state(), unbroken.state())


def test_fine_tuning_follows_the_run_that_would_have_ended_there_and_leaves_the_critic_alone():
    plain, fine_tuned = learner_for(steps=1024), learner_for(steps=2048, fine_tune_steps=1024)
    for learner in plain, fine_tuned:
        learner.learn(0)
    np.testing.assert_equal(fine_tuned.state(), plain.state())
    fine_tuned.learn(1024)
    for name, moved in (("critic/layers.0.weight", False), ("network/layers.0.weight", True)):
        assert np.array_equal(fine_tuned.state()[name], plain.state()[name]) != moved


def test_a_run_that_is_too_short_for_its_fine_tuning_goes_without():
    plain, short = learner_for(steps=1024), learner_for(steps=1024, fine_tune_steps=1024, device="auto")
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
    agent, positions = NetworkPolicy(learner.network), example_positions(Rules())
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
