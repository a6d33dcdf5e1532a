import copy
import json

import numpy as np
import onnx
import pytest

from card_tennis_agents import evaluate, load
from card_tennis_agents.champion import FOLDER, NoChampion
from card_tennis_agents.measure.exploit import exploit
from card_tennis_agents.measure.positions import is_even_handed, reads_score
from card_tennis_env import CardTennisError, Match, Rules, observe
from helpers import SAMPLES

BOT = SAMPLES / "bot-v1.onnx"
SURFACES = ["clay", "hard", "grass"]


@pytest.mark.parametrize("surface", SURFACES)
def test_the_champion_is_close_to_perfect(surface):
    rules = Rules(surface=surface)
    champion = load("champion", rules)
    assert not reads_score(champion, rules)
    assert is_even_handed(champion, rules)
    assert exploit(champion, rules, precision=0.01).value.value < 0.001
    assert champion.metadata["recipe"]["seed"] >= 0
    assert champion.metadata["measured"]["exploitability"] < 0.001


@pytest.mark.parametrize("surface", SURFACES)
def test_the_refill_champion_beats_heuristic(surface):
    rules = Rules(surface=surface, refill=True, match="game")
    assert (
        evaluate(load("champion", rules), load("heuristic", rules), rules, precision=0.01, matches=0).point_win_rate.low
        > 0.54
    )


def test_the_champions_are_small():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 10e6


@pytest.mark.parametrize(("level", "sets_lost"), [("easy", 0.85), ("medium", 0.65)])
@pytest.mark.parametrize("options", [{}, {"surface": "grass"}, {"refill": True}], ids=str)
def test_the_levels_lose_as_tuned(level, sets_lost, options):
    rules = Rules(match="set", **options)
    result = evaluate(load("champion", rules), load(level, rules), rules, precision=0.5, matches=1024)
    assert result.match_win_rate.value == pytest.approx(sets_lost, abs=0.045)


@pytest.mark.parametrize(
    ("options", "command"),
    [({"ties": "good"}, "train --ties good$"), ({"refill": True, "open_hands": True}, "train refill --open-hands$")],
)
def test_other_rules_get_a_stand_in_and_the_way_to_train_one(options, command):
    rules = Rules(**options)
    with pytest.warns(NoChampion, match=command):
        agent = load("champion", rules)
    observation = observe(Match(rules, 0, server=0).view(0))
    assert observation["action_mask"][agent.act(observation)]


def test_a_bot_samples_and_a_copy_samples_alike():
    bot, observation = load(BOT, seed=1), observe(Match(Rules(), 0, server=0).view(0))
    twin = copy.deepcopy(bot)
    actions = [bot.act(observation) for _ in range(50)]
    assert len(set(actions)) > 1
    assert actions == [twin.act(observation) for _ in range(50)]


def test_the_stored_bot_still_gives_its_stored_probabilities():
    positions = json.loads(BOT.with_suffix(".positions.json").read_text())["positions"]
    vectors, masks, expected = (
        np.array([one[name] for one in positions]) for name in ("observation", "action_mask", "probabilities")
    )
    assert load(BOT).probabilities(vectors, masks) == pytest.approx(expected, abs=1e-5)


def test_a_bot_suits_any_format_but_names_other_card_rules():
    load(BOT, Rules(match="best_of_5", no_ad=True))
    with pytest.raises(CardTennisError, match="surface=clay, not grass"):
        load(BOT, Rules(surface="grass"))


def with_metadata(**props):
    model = onnx.load(BOT)
    onnx.helper.set_model_props(model, props)
    return model.SerializeToString()


def reading_another_file():
    model = onnx.load(BOT)
    weights = next(tensor for tensor in model.graph.initializer if tensor.raw_data)
    onnx.external_data_helper.set_external_data(weights, "secret.bin")
    weights.ClearField("raw_data")
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (bytes, "is empty"),
        (lambda: BOT.read_bytes()[:2000], "is damaged"),
        (lambda: b"PK\x03\x04", "export_bot"),
        (with_metadata, "not a Card Tennis Bot"),
        (lambda: with_metadata(card_tennis='{"version": 2}'), "Upgrade"),
        (lambda: with_metadata(card_tennis='{"version": 1, "rules": {"ranks": 9}}'), "lacks the inputs"),
        (reading_another_file, "another file"),
    ],
)
def test_a_bad_bot_file_is_named(tmp_path, content, why):
    (tmp_path / "mine.onnx").write_bytes(content())
    with pytest.raises(CardTennisError, match=f"mine.onnx.*{why}"):
        load(tmp_path / "mine.onnx")


GUESTS = """
import numpy as np
class Lowest:
    def __init__(self, rules, seed): pass
    def act(self, observation): return observation["action_mask"].argmax()
class Illegal(Lowest):
    def act(self, observation): return observation["action_mask"].argmin()
class NotANumber(Lowest):
    def probabilities(self, observations, masks): return masks * np.nan
class Broken(Lowest):
    def act(self, observation): return 1 / 0
"""


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("guests:Illegal", "guests:Illegal chose the illegal action.*holding"),
        ("guests:NotANumber", "guests:NotANumber.*NaN.*holding"),
        ("guests:Broken", "guests:Broken failed holding.*ZeroDivisionError.*line 11"),
        ("guests:Absent", "no function or class called Absent"),
        ("absent:make", "could not be imported"),
        ("champin", "Did you mean champion"),
    ],
)
def test_a_faulty_agent_is_named(tmp_path, monkeypatch, name, why):
    (tmp_path / "guests.py").write_text(GUESTS)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(CardTennisError, match=why):
        evaluate(load(name), load("guests:Lowest"), Rules())
