import onnx
import pytest

from card_tennis_agents import evaluate, exploit, load
from card_tennis_agents.files.output import write_whole
from card_tennis_agents.measure.positions import is_symmetric, reads_score
from card_tennis_agents.roster.champion import FOLDER, NoChampion, stand_in_note, who_plays
from card_tennis_env import Match, Rules, observe
from helpers import SAMPLES

SURFACES = ["clay", "hard", "grass"]


@pytest.mark.parametrize("surface", ["clay", pytest.param("hard", marks=pytest.mark.slow), "grass"])
def test_the_champion_is_close_to_perfect(surface):
    rules = Rules(surface=surface)
    champion = load("champion", rules)
    assert not reads_score(champion, rules)
    assert is_symmetric(champion, rules)
    assert exploit(champion, rules, precision=0.0003).value.value < 0.001
    assert champion.metadata["measured"]["exploitability"] < 0.001


@pytest.mark.parametrize("surface", SURFACES)
def test_the_refill_champion_beats_heuristic(surface):
    rules = Rules(surface=surface, refill=True)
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


def test_the_notice_names_a_bot_that_the_user_has_trained_for_these_rules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = onnx.load(SAMPLES / "bot-v1.onnx")
    onnx.helper.set_model_props(model, {"card_tennis": '{"version": 1, "rules": {"ties": "good"}}'})
    write_whole(tmp_path / "runs/my ties/bot.onnx", model.SerializeToString())
    write_whole(tmp_path / "runs/damaged/bot.onnx", b"")
    assert stand_in_note(Rules(ties="good", match="set")).endswith("card-tennis play 'runs/my ties'")
    assert "To train one" in stand_in_note(Rules(ties="good", surface="grass"))


def test_a_deck_with_few_ranks_but_a_huge_tree_is_not_solved():
    assert who_plays("champion", Rules(ranks=3, ties="good")) == "heuristic"
    assert who_plays("champion", Rules(ranks=3)) == "champion"


@pytest.mark.filterwarnings("ignore:No champion")
def test_the_stand_in_for_open_hands_plays_as_the_champion_for_hidden_ones():
    def chances(rules):
        vector, mask = observe(Match(rules, 0, server=0).view(0)).values()
        return load("champion", rules).probabilities(vector[None], mask[None]).tolist()

    assert chances(Rules(refill=True, open_hands=True)) == chances(Rules(refill=True))
