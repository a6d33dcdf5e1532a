import numpy as np
import onnx
import pytest
import torch
from onnx.reference import ReferenceEvaluator

from card_tennis_agents import load
from card_tennis_agents.baselines import good_shots
from card_tennis_agents.bot import Bot
from card_tennis_agents.levels import VARIANTS, level_file, shipped
from card_tennis_agents.positions import example_positions
from card_tennis_env import Rules, layout
from card_tennis_env.symmetry import OPPONENT, OWN, swap_hands
from card_tennis_training.exports.bot_file import bot_model
from card_tennis_training.features import CanonicalForm, Features
from card_tennis_training.network import Network, NetworkPolicy, load_bot_weights
from card_tennis_training.recipes.config import Config
from card_tennis_training.recipes.recipe import Recipe


def champions_network(rules):
    recipe = Recipe.from_config(Config(load("champion", rules).metadata["recipe"]))
    network = Network.of(recipe, rules)
    load_bot_weights(network, "champion")
    network.temperature = recipe.temperature
    return network


@pytest.mark.parametrize("options", [{}, {"surface": "hard"}, {"surface": "grass", "open_hands": True}], ids=str)
@pytest.mark.parametrize("full_features", [False, True])
def test_any_network_is_symmetric_and_blind_to_the_score(options, full_features):
    rules = Rules(**options)
    network = Network(rules, [16], full_features=full_features)
    network.layers[-1].weight.data *= 300
    agent, (observations, masks) = NetworkPolicy(network), example_positions(rules)
    plain = agent.probabilities(observations, masks)
    assert (agent.ignores_score, agent.left_right_symmetric) == (True, True)
    assert np.abs(agent.probabilities(layout(rules).at_love_all(observations), masks) - plain).max() < 1e-4
    for matrix, actions in (swap_hands(rules, OWN), swap_hands(rules, OPPONENT)):
        assert np.abs(agent.probabilities(observations @ matrix, masks[:, actions]) - plain[:, actions]).max() < 1e-4


def test_full_features_spell_out_the_cards_of_a_rally():
    rules = Rules(ranks=4, ties="good")  # J Q K A
    seen = torch.zeros(1, layout(rules).size)
    for name, values in {
        "hands": [[0, 0, 2, 0], [1, 0, 0, 1]],  # K K | J A
        "sizes": [[2 / 3, 2 / 3], [1, 0]],
        "shot_ranks": [0.5, 0.5, 0.5, 0.25, 0.25, *[0] * 6],  # the latest first: Q Q Q J J
        "shot_hands": [1, -1, 1, 1, 1, *[0] * 6],
    }.items():
        layout(rules).part(seen.numpy(), name)[0] = values
    added = Features(rules, full=True)(seen)[0][0, Features(rules).size :]
    played, from_the_right, second, third, empty, full = (part.tolist() for part in added.split([8, 8, 8, 8, 4, 4]))
    assert played == [1, 2, 0, 0, 1, 1, 0, 0]  # the opponent's, then the mover's
    assert from_the_right == [1, 2, 0, 0, 1, -1, 0, 0]
    assert second == [1, 1, 1, 0, 0, 0, 0, 1]  # an ace does not answer a jack, but both answer an ace
    assert (third, empty, full) == ([0] * 8, [0, 0, 0, 1], [0, 0, 1, 0])


def test_a_bot_that_may_not_throw_match_points_keeps_them_in_a_match_of_one_game():
    rules = Rules(refill=True)
    observations, masks = (array.copy() for array in example_positions(rules))
    observations = layout(rules).at_love_all(observations)
    layout(rules).part(observations, "points")[:] = 0, 0.3
    good = good_shots(rules, observations, masks) > 0
    needless = ~good & good.any(axis=1, keepdims=True)
    for throws in (True, False):
        agent = NetworkPolicy(Network(rules, [8], throws_match_points=throws))
        assert (agent.probabilities(observations, masks)[needless].max() > 1e-9) == throws


@pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
@pytest.mark.parametrize("surface", ["clay", "hard", "grass"])
def test_each_champions_weights_play_in_our_network_as_in_its_file(surface, variant):
    rules = variant.replace(surface=surface)
    positions = example_positions(rules)
    ours = NetworkPolicy(champions_network(rules)).probabilities(*positions)
    assert np.abs(ours - load(shipped(rules)).probabilities(*positions)).max() < 1e-4


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_the_order_of_two_hands_is_the_sign_of_one_sum(dtype):
    """Stored weights rest on it. These rules have every term, at its largest."""
    rules = Rules(hand_size=6, open_hands=True, refill=True)
    plan, observations = layout(rules), example_positions(rules)[0].copy()
    plan.part(observations, "shot_aims")[::2] = plan.part(observations, "shot_hands")[::2] = 0
    hands = plan.part(observations, "opponent_hands")
    hands[::4, 0, 5:] = hands[::4, 1, 5:]  # so that the low terms decide

    own, theirs = (plan.part(observations, name) @ 3.0 ** np.arange(13) for name in ("hands", "opponent_hands"))
    theirs += 13 * plan.part(observations, "last_cards")[:, 1] + 390 * plan.part(observations, "missed_balls")[:, 1]
    in_play = np.column_stack([plan.part(observations, name)[:, 0] for name in ("shot_aims", "shot_hands")])
    sums = np.column_stack([own @ [-1, 1], theirs @ [-1, 1]]) + 2.0**24 * in_play
    swapped = CanonicalForm(rules).to(dtype).enter(torch.tensor(observations, dtype=dtype))[1]
    assert np.array_equal(swapped.numpy(), (np.sign(sums.round()) + 1) / 2)


@pytest.mark.filterwarnings("ignore:the float32 number")
@pytest.mark.parametrize("surface", ["clay", "hard", "grass"])
@pytest.mark.parametrize(("level", "variant"), [*(("champion", name) for name in VARIANTS), ("easy", "refill_")])
def test_a_shipped_level_plays_the_same_in_float16(level, variant, surface):
    rules = VARIANTS[variant].replace(surface=surface)
    assert_same_in_float16(Bot(level_file(level, rules), level), every=16)


@pytest.mark.filterwarnings("ignore:the float32 number")
def test_so_does_a_fresh_export():
    assert_same_in_float16(Bot(bot_model(champions_network(Rules()), Rules(), {}), "The export"), every=4)


def assert_same_in_float16(bot, every):
    """The reference evaluator really rounds after each step. onnxruntime would work in float32 on a CPU."""
    from onnxruntime.transformers.float16 import convert_float_to_float16

    observations, masks = (array[::every] for array in example_positions(bot.rules))
    halved = ReferenceEvaluator(convert_float_to_float16(onnx.load_from_string(bot.model), op_block_list=[]))
    chances = halved.run(["probabilities"], {"observation": observations.astype(np.float16), "action_mask": masks})[0]
    assert chances.dtype == np.float16
    gaps = np.abs(chances - bot.probabilities(observations, masks)).max(axis=1)
    assert gaps.max() < 0.04
    assert gaps.mean() < 0.002
