import contextlib
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from card_tennis_agents import load
from card_tennis_agents.levels import VARIANTS
from card_tennis_env import CardTennisError, Rules
from card_tennis_training.recipes.choice import as_changes, choose, typed_settings
from card_tennis_training.recipes.config import Config, find_config
from card_tennis_training.recipes.recipe import Recipe
from card_tennis_training.sweeps import plan
from helpers import ROOT, SAMPLES

CLEAN = "steps: 2000000\nlearning_rate: 0.001\nrules:\n  surface: clay\n  match: best_of_3\n"


@pytest.fixture
def config(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "run.yaml").write_bytes(text.encode(encoding))
        return Config.read(tmp_path / "run.yaml")

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("steps", ["2e6", "2_000_000", "2 000 000", "2.0E+6", "2000000.0", '"2000000"'])
def test_a_config_as_people_write_it(config, steps, encoding):
    written = f"steps:\xa0{steps}\t\r\nLearning-Rate: 1e-3 # fast\r\nrules: {{surface: Clay, match: best-of-3}}"
    assert Recipe.from_config(config(written, encoding)) == Recipe.from_config(config(CLEAN))


@pytest.mark.parametrize(
    ("extra", "why"),
    [
        ("entropie: 0.1", "line 6.*Did you mean entropy"),
        ("steps: 5", "line 6.*set twice"),
        ("\tties: good", "line 6.*tab"),
        ("  ties: god", "line 6.*Did you mean good"),
        ("  ranks: 14", "line 6.*3 to 13"),
        ("ranks: 9", "line 6.*under rules"),
        ("clip: 7", "line 6.*clip"),
        ("hidden:\n- 8\n- 0", "line 8: hidden should be greater"),
        ("hidden: 8", "line 6: hidden should be a valid list"),
        ("first_stage: 8", "line 6: first_stage is a section"),
        ("  rank: 9", "line 6.*Did you mean ranks"),
        ("batch_size: 1e9", "line 6.*batch_size"),
        ("games: 1e6", "line 6.*at most"),
        ("minutes: 2", "line 6.*--minutes"),
        ("momentum: 1\nversion: 2", "line 7.*Upgrade"),
        ("version: 2", "line 6.*Upgrade"),
        ("hidden: " + "[" * 50, "nest"),
        ("seed: !!python/object:os.system x", "no aliases or tags"),
        ("%YAML 3.0\n---", "not valid YAML"),
        ("[seed]: 1", "line 6.*plain word"),
        ("seed: &a 1\nepochs: *a", "line 7.*no aliases"),
        ("---\nseed: 1", "line 7.*second document"),
        ("seed: 1.5", "line 6.*integer"),
        ("opponent: 'mine", "line 6.*not valid YAML"),
        ("  refill: yes\nexploitability: on", "line 7.*no true best response"),
        ("#" * 70_000, "too large"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_named_with_its_line(config, extra, why):
    with pytest.raises(CardTennisError, match=why):
        Recipe.from_config(config(CLEAN + extra))


def test_a_file_that_is_not_utf_8_is_told_how_to_be_saved(config):
    with pytest.raises(CardTennisError, match="Save the file as UTF-8"):
        config(CLEAN, "utf-16")


@pytest.mark.parametrize("name", ["2025", "007", "1e3", "yes", "a: b #c", "бот\xa01.onnx"])
def test_a_name_stays_text_in_a_saved_recipe(config, name):
    recipe = Recipe.from_config(Config({"opponent": name, "start_from": name}))
    assert Recipe.from_config(config(recipe.to_yaml())) == recipe
    assert recipe.opponent == name


def test_a_saved_recipe_spells_its_values_as_ever():
    stored = (SAMPLES / "config-v1.yaml").read_text()
    saved = Recipe.from_config(Config.read(SAMPLES / "config-v1.yaml")).to_yaml()
    assert set(stored.splitlines()) - set(saved.splitlines()) == {"lessons: 0", "discount: 0.95"}  # neither is read


def test_whole_numbers_may_have_quotes_or_a_point(config):
    text = """version: 1.0\nrules: {ranks: 9.0, no_ad: "yes"}\nhidden: [16.0]\nstart_from: ""\n"""
    trials = plan(config(text + "sweep: {search: random, samples: 2.0, seeds: [1.0, '2']}"))
    recipe = trials[1].recipes[1]
    assert (recipe.rules, recipe.hidden, recipe.seed, recipe.start_from) == (Rules(ranks=9, no_ad=True), (16,), 2, None)


@given(st.text("abe019._-+:[]{}, \t\n\"'&*!#?|", max_size=30))
def test_any_setting_parses_or_is_refused(text):
    with contextlib.suppress(CardTennisError):
        assert Recipe.from_config(Config().updated(typed_settings([f"steps={text}"]))).steps > 0


@pytest.mark.parametrize(
    "path", [*sorted((ROOT / "configs").iterdir()), SAMPLES / "config-v1.yaml"], ids=lambda path: path.name
)
def test_shipped_and_stored_configs_open(path):
    found = Config.read(path)
    assert (plan(found)[0].recipes[0] if "sweep" in found.values else Recipe.from_config(found)).version == 1


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(("surface", "trained_on"), [("clay", "clay"), ("hard", "clay"), ("grass", "grass")])
def test_each_champion_comes_from_its_recipe(surface, trained_on, variant):
    metadata = load("champion", VARIANTS[variant].replace(surface=surface)).metadata
    part = "-continued" if metadata["recipe"]["start_from"] == "champion" else ""
    recipe = Recipe.from_config(Config.read(find_config(f"champion-{variant}{trained_on}{part}")))
    trained_by = Recipe.from_config(Config(metadata["recipe"]))
    assert not trained_by.differences(recipe, ignoring=["evaluations", "exploitability"])
    assert metadata["steps"] >= recipe.steps


def test_a_stored_recipe_with_lessons_opens_and_its_first_stage_is_the_tree_learners():
    recipe, said = warnings_of(SAMPLES / "config-v1-lessons.yaml")
    assert (recipe.learner, recipe.steps, recipe.first_stage.learner) == ("ppo", 10_000_000, "tree")
    assert said[0] == "champion-clay-start.yaml no longer ships, so the first stage is champion-clay.yaml."
    assert "line 15: lessons has no effect" in said[1]


def test_the_old_names_of_settings_are_taken_everywhere_without_a_warning(config, tmp_path):
    def opened(text, changes):
        config(text)
        return warnings_of(tmp_path / "run.yaml", **changes)

    new = "learner: tree\nevaluations: 3\nfine_tune_steps: 64"
    expected = Recipe.from_config(config(new))
    assert opened("learner: tree\nReadings: 3\npolish: 64", {}) == (expected, [])
    for keywords in ({"readings": 3, "polish": 64}, typed_settings(["readings=3", "polish=64"])):
        assert opened("learner: tree\nevaluations: 9", as_changes(None, keywords)) == (expected, [])

    two_stages = "start_from: champion-grass.yaml\nhidden: [8]\nfeatures: full\n"
    written, _ = opened(two_stages + "first_stage: {polish: 64}", {})
    assert written.first_stage.fine_tune_steps == 64
    for keywords in ({"first_stage": {"polish": 64}}, typed_settings(["first_stage.polish=64"])):
        assert opened(two_stages, as_changes(None, keywords)) == (written, [])

    in_a_checkpoint = {"learner": "tree", "readings": 3, "polish": 64}
    assert Recipe.from_config(Config(in_a_checkpoint)) == expected
    (trial,) = plan(config("learner: tree\nsweep:\n  settings: {readings: [3], polish: [64]}"))
    assert trial.recipes[0] == expected


def warnings_of(name, **changes):
    with warnings.catch_warnings(record=True, action="always") as said:
        recipe = choose(name, None, False, changes).recipe
    return recipe, [str(warning.message) for warning in said]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("optimizer: soap\nlearner: tree", "optimizer has no effect on the tree learner"),
        ("fine_tune_steps: 100", "fine_tune_steps has no effect on the ppo learner"),
        ("discount: 0.5", "discount has no effect without refill"),
        ("throws_match_points: false", "throws_match_points has no effect without refill"),
        ("lessons: 9", "lessons has no effect in this release: the tree learner does their job better"),
    ],
)
def test_a_setting_that_is_not_read_draws_a_warning_and_is_not_recorded(tmp_path, text, why):
    (tmp_path / "my.yaml").write_text(text)
    recipe, said = warnings_of(tmp_path / "my.yaml")
    assert said == [f"{tmp_path / 'my.yaml'}, line 1: {why}."]
    assert why.split()[0] not in recipe.settings


def test_a_setting_of_a_first_stage_draws_a_warning_where_there_is_none():
    change = {"first_stage.steps": 5}
    assert warnings_of(None, **change)[1] == ["first_stage has no effect unless start_from names a recipe."]
    assert warnings_of("refill", start_from="refill-sets.yaml", **change)[1] == []


def test_playing_for_the_match_draws_a_warning_only_without_refill():
    assert warnings_of(None, reward="match")[1] == ["reward has no effect on what is learned without refill."]
    assert warnings_of("refill", reward="match")[1] == []


def test_what_the_user_did_not_change_draws_no_warning():
    assert warnings_of("default", learner="tree")[1] == warnings_of(None, learner="tree", clip=0.2)[1] == []
    assert warnings_of(SAMPLES / "config-v1.yaml", learner="tree")[1] == []


@pytest.mark.parametrize(
    ("options", "changes", "learner", "why"),
    [
        ({"hand_size": 1, "ties": "good"}, {}, "tree", "perfect play"),
        ({"surface": "grass"}, {}, "tree", "perfect play"),
        ({"hand_size": 4}, {}, "ppo", "3 cards at most"),
        ({"refill": True}, {}, "actor_critic", "sets"),
        ({"refill": True}, {"opponent": "heuristic"}, "ppo", "against itself"),
        ({"refill": True}, {"learner": "ppo"}, "ppo", "you asked"),
        ({"refill": True, "open_hands": True, "hand_size": 6}, {}, "actor_critic", "sets"),
        ({"open_hands": True}, {}, "ppo", "hidden hands"),
        ({"mode": "random"}, {}, "ppo", "luck"),
        ({}, {"opponent": "heuristic"}, "ppo", "against itself"),
        ({}, {"learner": "ppo"}, "ppo", "you asked"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_best_picks_the_learner_for_the_rules_and_says_why(options, changes, learner, why):
    for minutes in (0.1, 3, 600):
        choice = choose("best", None, False, as_changes(Rules(**options), changes), minutes)
        assert (choice.recipe.rules, choice.recipe.learner, choice.folder.name) == (Rules(**options), learner, "best")
        assert why in choice.remark
        assert choice.minutes == (minutes if choice.recipe.rules.classic else None)


def test_a_setting_goes_on_top_of_a_first_stage():
    stage = choose("refill", None, False, {"start_from": "refill-sets.yaml", "first_stage.steps": 5}).recipe.first_stage
    assert (stage.steps, stage.batch_size) == (5, 4096)


def test_a_copy_of_the_released_refill_champions_recipe_finds_its_first_stage():
    with pytest.warns(UserWarning, match="the first stage is refill-sets.yaml"):
        stage = choose(SAMPLES / "config-v1-refill-champion.yaml", None, False, {}).recipe.first_stage
    assert (stage.learner, stage.steps, stage.reward) == ("ppo", 60e6, "match")


def test_a_first_stage_keeps_a_device_that_the_second_has_no_use_for(config):
    recipe = Recipe.from_config(config("learner: tree\nstart_from: a.yaml\nfirst_stage: {device: auto}"))
    assert Recipe.from_config(config(recipe.to_yaml())).first_stage.device == "auto"
    edited = Recipe.from_config(config(recipe.to_yaml().replace("clip: 0.2", "clip: 0.3")))
    assert recipe.differences(edited) == ["first_stage.clip=0.2, not 0.3"]


@pytest.mark.parametrize(
    ("first", "why"),
    [
        ("features: full", "first.yaml, line 1: The first stage has features: full"),
        ("start_from: second.yaml", "first.yaml, line 1: A run has two stages at most"),
        ("seed: 1\nclip: 9", "first.yaml, line 2: clip"),
    ],
)
def test_a_fault_in_the_first_stage_is_found_before_anything_trains(tmp_path, first, why):
    (tmp_path / "first.yaml").write_text(first)
    (tmp_path / "second.yaml").write_text("start_from: first.yaml")
    with pytest.raises(CardTennisError, match=why):
        choose(tmp_path / "second.yaml", None, False, {})
