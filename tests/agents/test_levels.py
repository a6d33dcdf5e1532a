from hashlib import sha256

import numpy as np
import onnx
import pytest

from card_tennis_agents import Policy, evaluate, exploit, load
from card_tennis_agents.baselines import good_shots, normalised
from card_tennis_agents.files import write_whole
from card_tennis_agents.levels import FOLDER, VARIANTS, NoChampion, fallback, fallback_note
from card_tennis_agents.positions import example_positions
from card_tennis_env import Match, Rules, layout, observe
from card_tennis_env.game.rules import CHOICES
from card_tennis_env.symmetry import upside_down
from card_tennis_training import train_exploiter

# The slow tests below measure these very files. Run them before you change a line here.
MEASURED = {
    "clay": "fa364695558959f0",
    "grass": "505ee30ff20d9dde",
    "hard": "a25c87d153e45a71",
    "ranks9_clay": "6916b2e42c6a0923",
    "ranks9_grass": "a39b54323854a143",
    "ranks9_hard": "c4c39b3ca787df52",
    "ranks9_ties_clay": "c278eb38400a0bd4",
    "ranks9_ties_grass": "4cfa64866c500399",
    "ranks9_ties_hard": "731e010a08a2e069",
    "refill_clay": "93d57cae05ae8689",
    "refill_grass": "c027b30eb60be592",
    "refill_hard": "ce64cdc5d14ff710",
    "ties_clay": "e1b67a0986d096dd",
    "ties_grass": "2072e762763c8e1d",
    "ties_hard": "005578c672e72a55",
}


def test_the_champions_are_the_files_that_were_measured():
    assert {path.stem: sha256(path.read_bytes()).hexdigest()[:16] for path in FOLDER.iterdir()} == MEASURED


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variant", "surface", "bound", "precision"),
    [
        ("", "clay", 0.00035, 0.0002),
        ("", "grass", 0.00035, 0.0003),
        ("ranks9_", "clay", 0.0005, 0.0005),
        ("ranks9_", "grass", 0.0025, 0.001),
        ("ties_", "clay", 0.0009, 0.002),
        ("ties_", "grass", 0.0025, 0.001),
        ("ranks9_ties_", "clay", 0.0013, 0.002),
        ("ranks9_ties_", "grass", 0.0025, 0.001),
    ],
)
def test_each_champion_plays_close_to_perfectly_and_as_its_file_says(variant, surface, bound, precision):
    rules = VARIANTS[variant].replace(surface=surface)
    champion = load("champion", rules)
    fresh = exploit(champion, rules, precision=precision).value
    assert fresh.low < min(bound, champion.metadata["measured"]["exploitability_ci95"][1])
    assert fresh.value < bound + precision


@pytest.mark.slow
@pytest.mark.parametrize("surface", ["clay", "grass"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_each_champion_wins_its_share_from_heuristic(variant, surface):
    rules = VARIANTS[variant].replace(surface=surface, match="set")  # as scripts/ship_champion.py measures it
    champion, precision = load("champion", rules), 0.01 if rules.refill else 0.003
    rate = evaluate(champion, load("heuristic", rules), rules, precision=precision, matches=0).point_win_rate
    stored = champion.metadata["measured"]["against_heuristic"]["point_win_rate"]
    assert rate.value == pytest.approx(stored, abs=1.5 * rate.margin)
    assert rate.value > (0.54 if rules.refill else 0.5)


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
def test_the_champion_on_hard_is_the_one_on_clay_upside_down(variant):
    """So the figures that were measured on clay hold for it."""
    hard = variant.replace(surface="hard")
    (turn, lift), (observations, masks) = upside_down(hard), example_positions(hard)
    turned = observations @ turn.observation + np.sign(observations) * lift
    on_clay = load("champion", variant).probabilities(turned, masks[:, turn.actions])[:, turn.actions]
    assert np.abs(load("champion", hard).probabilities(observations, masks) - on_clay).max() < 1e-3


class MissesTens(Policy):
    """The champion, but it misses a ten whenever it can."""

    def __init__(self, champion):
        super().__init__(champion.rules)
        self.champion = champion

    def probabilities(self, observations, masks):
        ten = layout(self.rules).part(observations, "ball")[:, [10 - 2]]
        misses = ten * (masks - good_shots(self.rules, observations, masks))
        usual = self.champion.probabilities(observations, masks)
        return normalised(np.where(misses.any(axis=1, keepdims=True), misses, usual))


def trained_for_sets(agent, precision):
    return train_exploiter(agent, agent.rules, 1_000_000, reward="match", precision=precision).value


@pytest.mark.slow
def test_an_opponent_trained_for_sets_gains_from_a_flaw_that_is_planted_in_the_refill_champion():
    assert trained_for_sets(MissesTens(load("champion", Rules(refill=True))), 0.03).low > 0.1


@pytest.mark.slow
@pytest.mark.parametrize("surface", ["clay", "grass"])
def test_it_draws_with_the_champion_itself(surface):
    """An opponent that training had spoiled would gain nothing from anyone, so it may not lose either."""
    champion = load("champion", Rules(surface=surface, refill=True))
    found = trained_for_sets(champion, 0.015)
    assert found.value == pytest.approx(0, abs=0.02)


def test_the_champions_are_small():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 10e6


@pytest.mark.slow
@pytest.mark.parametrize(("level", "to_champion", "to_heuristic"), [("easy", 0.85, 0.7), ("medium", 0.65, 0.3)])
@pytest.mark.parametrize("surface", ["clay", "grass"])
@pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
def test_the_levels_lose_as_tuned(level, to_champion, to_heuristic, variant, surface):
    rules = variant.replace(match="set", surface=surface)
    opponent, sets_lost = ("heuristic", to_heuristic) if rules.refill else ("champion", to_champion)
    assert matches_won(opponent, level, rules, 1024).value == pytest.approx(sets_lost, abs=0.045)


def matches_won(name, against, rules, matches):
    return evaluate(load(name, rules), load(against, rules), rules, precision=0.5, matches=matches).match_win_rate


@pytest.mark.slow
@pytest.mark.parametrize(("match", "matches"), [("point", 8192), ("game", 1024), ("set", 128)])
@pytest.mark.parametrize("surface", ["clay", "grass"])
def test_the_levels_keep_their_order_with_refill(surface, match, matches):
    rules = Rules(refill=True, surface=surface, match=match)
    assert matches_won("champion", "medium", rules, matches).low > 0.5
    assert matches_won("medium", "easy", rules, matches).low > 0.5


def forms_grid():
    """Each kind of champion. The format can matter only with `refill`, and under other rules `heuristic` plays."""
    for surface in CHOICES["surface"]:
        solved = Rules(open_hands=True), Rules(ranks=4, hand_size=2), Rules(mode="random")
        for variant in (*VARIANTS.values(), *solved, Rules(refill=True, open_hands=True)):
            yield variant.replace(surface=surface, match="point")
        for match in set(CHOICES["match"]) - {"point"}:
            rules = Rules(refill=True, surface=surface, match=match)
            yield rules
            yield rules.replace(no_ad=True, final_set="tiebreak_10")
            yield rules.replace(open_hands=True, final_set="advantage")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:No champion")
@pytest.mark.parametrize("rules", sorted(forms_grid(), key=repr), ids=lambda rules: str(rules.changed))
def test_the_champion_is_never_clearly_worse_than_heuristic(rules):
    rate = matches_won("champion", "heuristic", rules, {"point": 16_384, "game": 1024}.get(rules.match, 128))
    assert rate.value > 0.5 - 1.5 * rate.margin


@pytest.mark.parametrize("surface", ["clay", "hard", "grass"])
@pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
def test_each_variant_gets_the_champion_of_its_own_rules(variant, surface):
    rules = variant.replace(surface=surface)
    champion = load("champion", rules)
    assert (champion.fallback, champion.rules) == (None, rules)


@pytest.mark.parametrize(
    ("options", "command"),
    [
        ({"ranks": 10}, "train best --minutes 10 --ranks 10$"),
        ({"refill": True, "open_hands": True}, "train best --minutes 10 --open-hands --refill$"),
        ({"refill": True, "ties": "good"}, "train best --minutes 10 --ties good --refill$"),
    ],
)
def test_other_rules_get_a_fallback_and_the_way_to_train_one(options, command):
    rules = Rules(**options)
    with pytest.warns(NoChampion, match=command):
        agent = load("champion", rules)
    observation = observe(Match(rules, 0, server=0).view(0))
    assert observation["action_mask"][agent.act(observation)]
    assert agent.fallback == ("the champion for hidden hands" if rules.open_hands else "heuristic")


def test_the_notice_names_a_bot_that_the_user_has_trained_for_these_rules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rules, model = Rules(ties="good", refill=True), onnx.load(FOLDER / "refill_clay.onnx")
    onnx.helper.set_model_props(model, {"card_tennis": '{"version": 1, "rules": {"ties": "good", "refill": true}}'})
    write_whole(tmp_path / "runs/my ties/bot.onnx", model.SerializeToString())
    write_whole(tmp_path / "runs/damaged/bot.onnx", b"")
    assert fallback_note(rules.replace(match="set")).endswith("card-tennis play 'runs/my ties'")
    assert "To train one" in fallback_note(rules.replace(surface="grass"))


def test_a_deck_with_few_ranks_but_a_huge_tree_is_not_solved():
    assert fallback("champion", Rules(ranks=3, ties="good")) == "heuristic"
    assert fallback("champion", Rules(ranks=3)) is None


@pytest.mark.filterwarnings("ignore:No champion")
def test_the_fallback_for_open_hands_plays_as_the_champion_for_hidden_ones():
    def probabilities(rules):
        vector, mask = observe(Match(rules, 0, server=0).view(0)).values()
        return load("champion", rules).probabilities(vector[None], mask[None]).tolist()

    assert probabilities(Rules(refill=True, open_hands=True)) == probabilities(Rules(refill=True))
