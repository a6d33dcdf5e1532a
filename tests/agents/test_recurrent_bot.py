"""Bot format 2: a state that goes in and out of the file."""

import copy
import json
import pickle

import numpy as np
import onnx
import pytest

from card_tennis_agents import RecurrentPolicy, evaluate, exploit, load
from card_tennis_agents.bot import bot_of
from card_tennis_agents.policy import turn_by_turn
from card_tennis_agents.positions import example_turns
from card_tennis_env import CardTennisError, Match, Rules, layout, observe
from card_tennis_training import export
from helpers import SAMPLES
from onnx_bots import counting_bot

BOT = SAMPLES / "bot-v2.onnx"


def test_the_stored_bot_still_gives_its_stored_probabilities_through_a_match():
    bot, tests = load(BOT), json.loads(BOT.with_suffix(".positions.json").read_text())
    vectors, masks, expected = (
        np.array([[one[name] for one in tests["positions"]]])
        for name in ("observation", "action_mask", "probabilities")
    )
    assert turn_by_turn(bot, vectors, masks) == pytest.approx(expected, abs=1e-5)

    script = next(script for script in tests["matches"] if "probabilities" in script)
    decks = [" ".join(deal) for deal in np.reshape(script["drawn"], (len(script["points"]), -1))]
    match, turns = Match(bot.rules.replace(**script["format"]), server=script["points"][0]["server"], decks=decks), []
    for shot in (shot for point in script["points"] for shot in point["shots"]):
        if match.mover == 0:
            turns.append(observe(match.view(0), last_point=True))
        match.play(match.read_shot(shot))
    vectors, masks = (np.array([[turn[name]] for turn in turns]) for name in ("observation", "action_mask"))
    assert turn_by_turn(bot, vectors, masks)[:, 0] == pytest.approx(np.array(script["probabilities"]), abs=1e-5)


def test_a_copy_goes_on_alike_with_a_state_of_its_own():
    bot = load(BOT, seed=1)
    observation = observe(Match(bot.rules, 0, server=0).view(0), last_point=True)
    bot.act(observation)
    copies = [copy.deepcopy(bot), pickle.loads(pickle.dumps(bot)), bot]
    first, *others = (([one.act(observation) for _ in range(20)], one.state.tolist()) for one in copies)
    assert others == [first, first]
    assert any(first[1])


def test_states_of_another_shape_are_refused():
    bot = load(BOT)
    (vectors, *_), (masks, *_) = example_turns(bot.rules)
    with pytest.raises(CardTennisError, match=r"takes states of shape \(16, \d+\) .*, not \(16,\)"):
        bot.probabilities_and_states(vectors, masks, np.zeros(16))


def test_it_is_evaluated_and_exploit_refuses_it():
    bot = load(BOT)
    assert isinstance(bot, RecurrentPolicy)
    rules = bot.rules.replace(match="game")
    assert evaluate(bot, load("heuristic", rules), rules, precision=0.05, matches=0).point_win_rate.high < 0.5
    with pytest.raises(CardTennisError, match=r"bot-v2\.onnx keeps a state"):
        exploit(bot, rules)


def test_an_easier_level_keeps_its_memory_and_fights_for_match_points(tmp_path):
    rules = Rules(refill=True, ranks=4, hand_size=2)
    (tmp_path / "mine.onnx").write_bytes(counting_bot(rules))
    path, tests = export(tmp_path / "mine.onnx", tmp_path, level="easy")
    easy, (vectors, masks) = load(path), example_turns(rules)
    usual = vectors[..., : layout(rules).size]
    with pytest.warns(UserWarning, match="No champion"):
        guarded = load("easy", rules)  # it may play every shot that the guard allows
    fighting = np.stack([guarded.probabilities(*turn) > 0 for turn in zip(usual, masks, strict=True)]).astype(np.int8)
    own, share = turn_by_turn(load(tmp_path / "mine.onnx"), vectors, fighting), easy.metadata["slips"]
    expected = (1 - share) * own + share * fighting / fighting.sum(axis=2, keepdims=True)
    assert (fighting != masks).any()
    np.testing.assert_allclose(turn_by_turn(easy, vectors, masks), expected, atol=1e-5)
    assert easy.metadata["version"] == json.loads(tests.read_text())["version"] == 2


def test_export_copies_a_bot_with_its_positions(tmp_path):
    with pytest.raises(CardTennisError, match="ties=good, not miss"):
        export(BOT, tmp_path, ties="miss")
    path, tests = export(BOT, tmp_path)
    assert path.read_bytes() == BOT.read_bytes()
    assert any(test["position"]["last_point"] for test in json.loads(tests.read_text())["positions"])


def state_of(size):
    return lambda model: setattr(model.graph.input[2].type.tensor_type.shape.dim[1], *size)


def as_format_1(model):
    model.metadata_props[0].value = '{"version": 1, "rules": {}}'


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (state_of(("dim_param", "free")), "state, with a fixed size"),
        (state_of(("dim_value", 10**9)), "state, with a fixed size"),
        (lambda model: model.graph.output.pop(), "lacks the inputs or outputs"),
        (as_format_1, "lacks the inputs or outputs"),
    ],
)
def test_a_bad_file_is_named(change, why):
    model = onnx.load_from_string(counting_bot(Rules()))
    change(model)
    with pytest.raises(CardTennisError, match=f"mine .*{why}"):
        bot_of(model.SerializeToString(), "mine")
