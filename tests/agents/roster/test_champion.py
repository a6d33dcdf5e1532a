import numpy as np
import onnx
import pytest

from card_tennis_agents import evaluate, exploit, load
from card_tennis_agents.files.output import write_whole
from card_tennis_agents.measure.positions import is_symmetric, reads_score, real_positions
from card_tennis_agents.roster.champion import NoChampion, stand_in_note, who_plays
from card_tennis_agents.roster.shipped import FOLDER, READINGS
from card_tennis_env import Match, Rules, observe
from card_tennis_env.encoding.symmetry import upside_down

SURFACES = ["clay", "hard", "grass"]


@pytest.mark.parametrize(
    ("reading", "surface", "bound"),
    [
        ("", "clay", 0.00035),
        ("", "grass", 0.00035),
        ("ranks9_", "clay", 0.0025),
        ("ranks9_", "grass", 0.0025),
        ("ties_", "clay", 0.0025),
        ("ties_", "grass", 0.0025),
        ("ranks9_ties_", "clay", 0.0025),
        ("ranks9_ties_", "grass", 0.0025),
    ],
)
def test_each_champion_is_symmetric_and_was_measured_close_to_perfect(reading, surface, bound):
    rules = READINGS[reading].replace(surface=surface)
    champion = load("champion", rules)
    assert (who_plays("champion", rules), champion.rules) == ("champion", rules)
    assert not reads_score(champion, rules)
    assert is_symmetric(champion, rules)
    assert champion.metadata["measured"]["exploitability"] < bound


@pytest.mark.parametrize(
    ("options", "precision"),
    [
        ({}, 0.0002),
        ({"surface": "grass"}, 0.0003),
        ({"ranks": 9, "surface": "hard"}, 0.001),
        pytest.param({"ties": "good"}, 0.004, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_a_fresh_reading_agrees_with_the_stored_one(options, precision):
    champion = load("champion", Rules(**options))
    fresh, stored = exploit(champion, champion.rules, precision=precision), champion.metadata["measured"]
    assert fresh.value.low < stored["exploitability_ci95"][1]
    assert fresh.value.value < stored["exploitability"] + 2 * precision


@pytest.mark.parametrize("reading", READINGS.values(), ids=READINGS)
def test_the_champion_on_hard_is_the_one_on_clay_upside_down(reading):
    """So the figures that were measured on clay hold for it."""
    hard = reading.replace(surface="hard")
    (turn, lift), (observations, masks) = upside_down(hard), real_positions(hard)
    turned = observations @ turn.observation + np.sign(observations) * lift
    on_clay = load("champion", reading).probabilities(turned, masks[:, turn.actions])[:, turn.actions]
    assert np.abs(load("champion", hard).probabilities(observations, masks) - on_clay).max() < 1e-3


@pytest.mark.parametrize("surface", SURFACES)
def test_the_refill_champion_beats_heuristic(surface):
    rules = Rules(surface=surface, refill=True)
    assert (
        evaluate(load("champion", rules), load("heuristic", rules), rules, precision=0.01, matches=0).point_win_rate.low
        > 0.54
    )


@pytest.mark.parametrize("surface", SURFACES)
def test_an_opponent_trained_for_sets_took_at_most_52_in_100_from_the_refill_champion(surface):
    measured = load("champion", Rules(surface=surface, refill=True)).metadata["measured"]
    assert (measured["unit"], measured["exploitability"] < 0.02) == ("sets", True)


def test_the_champions_are_small():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 10e6


@pytest.mark.parametrize(("level", "sets_lost"), [("easy", 0.85), ("medium", 0.65)])
@pytest.mark.parametrize("surface", ["clay", pytest.param("grass", marks=pytest.mark.slow)])
@pytest.mark.parametrize("reading", READINGS.values(), ids=READINGS)
def test_the_levels_lose_as_tuned(level, sets_lost, reading, surface):
    rules = reading.replace(match="set", surface=surface)
    result = evaluate(load("champion", rules), load(level, rules), rules, precision=0.5, matches=1024)
    assert result.match_win_rate.value == pytest.approx(sets_lost, abs=0.045)


@pytest.mark.parametrize(
    ("options", "command"),
    [
        ({"ranks": 10}, "train --ranks 10$"),
        ({"refill": True, "open_hands": True}, "train refill --open-hands$"),
        ({"refill": True, "ties": "good"}, "train refill --ties good$"),
    ],
)
def test_other_rules_get_a_stand_in_and_the_way_to_train_one(options, command):
    rules = Rules(**options)
    with pytest.warns(NoChampion, match=command):
        agent = load("champion", rules)
    observation = observe(Match(rules, 0, server=0).view(0))
    assert observation["action_mask"][agent.act(observation)]


def test_the_notice_names_a_bot_that_the_user_has_trained_for_these_rules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rules, model = Rules(ties="good", refill=True), onnx.load(FOLDER / "refill_clay.onnx")
    onnx.helper.set_model_props(model, {"card_tennis": '{"version": 1, "rules": {"ties": "good", "refill": true}}'})
    write_whole(tmp_path / "runs/my ties/bot.onnx", model.SerializeToString())
    write_whole(tmp_path / "runs/damaged/bot.onnx", b"")
    assert stand_in_note(rules.replace(match="set")).endswith("card-tennis play 'runs/my ties'")
    assert "To train one" in stand_in_note(rules.replace(surface="grass"))


def test_a_deck_with_few_ranks_but_a_huge_tree_is_not_solved():
    assert who_plays("champion", Rules(ranks=3, ties="good")) == "heuristic"
    assert who_plays("champion", Rules(ranks=3)) == "champion"


@pytest.mark.filterwarnings("ignore:No champion")
def test_the_stand_in_for_open_hands_plays_as_the_champion_for_hidden_ones():
    def chances(rules):
        vector, mask = observe(Match(rules, 0, server=0).view(0)).values()
        return load("champion", rules).probabilities(vector[None], mask[None]).tolist()

    assert chances(Rules(refill=True, open_hands=True)) == chances(Rules(refill=True))
