"""A Bot's graph as a program: run quickly for one position, and read for what it ignores."""

import pickle

import numpy as np
import pytest

from card_tennis_agents.measure.positions import real_positions
from card_tennis_agents.players.bot import Bot
from card_tennis_agents.players.compiled_program import CompiledProgram
from card_tennis_agents.players.program import program_of
from card_tennis_agents.roster.shipped import FOLDER, level_file
from card_tennis_env import Rules, layout
from card_tennis_env.encoding.symmetry import OPPONENT, OWN, swap_hands
from helpers import SAMPLES, TINY_RUN, run
from onnx_bots import EVENLY, edited_bot, written_bot

RULES, SAMPLE = Rules(), SAMPLES / "bot-v1.onnx"
WEIGHTS = np.random.default_rng(0).normal(size=(88, 52))
MASKED = "legal = Cast <to = 1> (action_mask) open = Greater (legal, nought) kept = Where (open, logits, never)"
OURS = {
    **{path.stem: path.read_bytes for path in [SAMPLE, *sorted(FOLDER.iterdir())]},
    "easy": lambda: level_file("easy", Rules(surface="hard")),
    "refill_easy": lambda: level_file("easy", Rules(refill=True, surface="grass", match="game")),
}


def small_network(nodes, **constants):
    text = f"{nodes} {MASKED} probabilities = Softmax (kept)"
    return written_bot(text, w=WEIGHTS, bias=WEIGHTS[0], nought=0.0, never=-1e9, **constants)


def stock():
    return small_network("sums = Gemm (observation, w, bias) logits = Tanh (sums)")


def one_by_one(probabilities, observations, masks):
    return np.vstack([probabilities(row[None], mask[None]) for row, mask in zip(observations, masks, strict=True)])


@pytest.mark.parametrize("content", [*OURS.values(), stock], ids=[*OURS, "stock"])
def test_a_compiled_program_gives_what_onnxruntime_gives(content):
    bot = Bot(content(), "bot")
    positions = [rows[::5] for rows in real_positions(bot.rules)]
    compiled = CompiledProgram(program_of(bot.model, bot.rules))
    assert np.abs(one_by_one(compiled, *positions) - bot.probabilities(*positions)).max() < 1e-4


@pytest.mark.parametrize("content", [SAMPLE.read_bytes, lambda: written_bot(EVENLY)], ids=["ours", "unknown"])
def test_a_bot_plays_the_same_however_long_it_has_played(content):
    bot, positions = Bot(content(), "bot"), real_positions(RULES)
    assert np.abs(one_by_one(bot.probabilities, *positions) - bot.probabilities(*positions)).max() < 1e-5
    assert np.array_equal(pickle.loads(pickle.dumps(bot)).probabilities(*positions), bot.probabilities(*positions))


@pytest.mark.parametrize(
    "nodes",
    [
        "logits = Gemm <alpha = 2.0> (observation, w, bias)",
        "sums = MatMul (observation, w) logits = Sigmoid (sums)",
        "sums = MatMul (observation, w) logits = Min (sums, bias, nought)",
        "sums = MatMul (observation, w) logits = Clip (sums, nought)",
        "sums = MatMul (observation, w) logits = Softmax <axis = 0> (sums)",
        "sums = MatMul (observation, w) half = Cast <to = 10> (sums) logits = Cast <to = 1> (half)",
        "whole = Relu (action_mask) logits = Cast <to = 1> (whole)",
    ],
)
def test_a_graph_with_anything_unknown_is_left_to_onnxruntime_and_gets_no_shortcut(nodes):
    bot = Bot(small_network(nodes), "mine")
    assert (program_of(bot.model, RULES), bot.ignores_score, bot.left_right_symmetric) == (None, False, False)


@pytest.mark.parametrize("name", OURS)
def test_what_the_graph_of_a_bot_of_ours_shows_is_true_in_play(name):
    bot = Bot(OURS[name](), name)
    assert (bot.left_right_symmetric, bot.ignores_score) == (True, not bot.rules.refill)
    observations, masks = (rows[::5] for rows in real_positions(bot.rules))
    plain = bot.probabilities(observations, masks)
    for matrix, actions in (swap_hands(bot.rules, OWN), swap_hands(bot.rules, OPPONENT)):
        assert np.abs(bot.probabilities(observations @ matrix, masks[:, actions]) - plain[:, actions]).max() < 1e-4
    at_love_all = bot.probabilities(layout(bot.rules).at_love_all(observations), masks)
    assert (np.abs(at_love_all - plain).max() < 1e-4) == bot.ignores_score


def erratic_when(piece, place, above):
    """The stored Bot, edited to play at random where one input is above a threshold."""
    nodes = """
        input = Gather <axis = 1> (observation, column)  rare = Greater (input, above)
        legal = Cast <to = 1> (action_mask)  choices = MatMul (legal, ones)  evenly = Div (legal, choices)
        probabilities = Where (rare, evenly, plain)
    """
    column = layout(RULES).columns(piece)[[place]]
    return Bot(edited_bot(SAMPLE, nodes, column=column, above=above, ones=np.ones((52, 1))), "mine")


@pytest.mark.parametrize(
    ("piece", "place", "above", "ignores_score", "symmetric"),
    [
        ("sets", 0, 0.15, False, True),  # two sets up
        ("hands", 0, 2.5, True, False),  # three twos in the left hand
        ("shot_hands", 10, 0.5, True, False),  # the serve came from the opponent's right, eleven shots ago
        ("ball", 12, 0.5, True, True),
    ],
)
def test_an_edited_bot_keeps_only_what_still_holds(piece, place, above, ignores_score, symmetric):
    bot = erratic_when(piece, place, above)
    assert (bot.ignores_score, bot.left_right_symmetric) == (ignores_score, symmetric)


def test_a_stock_network_is_neither():
    bot = Bot(stock(), "mine")
    assert (bot.ignores_score, bot.left_right_symmetric) == (False, False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("--surface hard --open-hands", "features=full"),
        ("--surface grass --ranks 3 --hand-size 1", "temperature=0.5"),
        ("--ties good --ranks 7 --hand-size 6", "features=full"),
    ],
)
def test_whatever_train_makes_is_found_to_be_both(tmp_path, options, settings):
    run("train", *TINY_RUN, *options.split(), "--set", settings, "--steps", 512, "--out", tmp_path / "run", check=True)
    bot = Bot.read(tmp_path / "run/bot.onnx")
    assert (bot.ignores_score, bot.left_right_symmetric) == (True, True)
