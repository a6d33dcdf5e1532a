import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from card_tennis_agents import load
from card_tennis_agents.positions import example_positions
from card_tennis_env import CardTennisError, Rules
from card_tennis_training.recipes.choice import choose
from helpers import SAMPLES, TINY_RUN

EVERY_SHOT = "".join(f"{rank} l\ny\nl\n" for rank in [*range(2, 11), *"JQKA"]) * 200


@pytest.fixture(autouse=True)
def rough_figures(monkeypatch):
    """A run measures itself over millions of points, and no test here reads those figures."""
    monkeypatch.setattr("card_tennis_app.commands.learn._FINAL_PRECISION", 0.02)
    monkeypatch.setattr("card_tennis_training.curves.WIN_RATE_PRECISION", 0.02)


def test_train_export_evaluate_play(command):
    trained = command("train", *TINY_RUN, "--steps", "3e4", "--surface", "hard", "--seed", 1, "--out", "run")
    assert "Points won" in trained.out
    left = {path.name for path in Path("run").iterdir()}
    assert left >= {"bot.onnx", "checkpoints", "config.yaml", "readings.csv", "curve.png", "tensorboard"}

    assert command("export", "run", "--surface", "clay", "--out", "mine.onnx").code == 0
    assert "--force" in command("export", "run", "--out", "mine.onnx").err
    rates = []
    for bot, surface in (("run", "hard"), ("mine.onnx", "clay")):
        result = json.loads(command("evaluate", bot, "--against", "random", "--precision", 0.003, "--json").out)
        assert (result["rules"]["surface"], result["point_win_rate_ci95"][0] > 0.6) == (surface, True)
        rates.append(result["point_win_rate"])
    assert rates[0] == pytest.approx(rates[1], abs=0.007)

    assert "wins the match" in command("play", "run/bot.onnx", "--match", "game", "--seed", 1, text=EVERY_SHOT).out
    assert command("plot", "run", "--out", "curves.png").code == 0
    assert Image.open("curves.png").width > 800


@pytest.mark.slow
def test_random_mode_is_said_to_be_luck(command):
    assert "nothing to learn" in command("train", "--mode", "random", *TINY_RUN, "--set", "evaluations=0").err
    for name in ("evaluate", "exploit"):
        result = command(name, "runs/default", "--precision", 0.01, "--json")
        assert ("luck alone" in result.err, json.loads(result.out)["rules"]["mode"]) == (True, "random")


@pytest.mark.slow
def test_exploit_trains_an_opponent_for_points(command):
    arguments = [
        "--refill",
        "--ranks",
        9,
        "--match",
        "game",
        "--reward",
        "point",
        "--steps",
        6e5,
        "--precision",
        0.005,
        "--json",
    ]
    result = json.loads(command("exploit", "heuristic", *arguments).out)
    assert (result["lower_bound"], result["exploitability_ci95"][0] > 0) == (True, True)


def test_exploit_trains_an_opponent_for_sets(command):
    arguments = ["--refill", "--ranks", 5, "--reward", "match", "--steps", 2e5, "--precision", 0.05]
    result = json.loads(command("exploit", "random", *arguments, "--json").out)
    assert (result["unit"], result["lower_bound"], result["method"].endswith(" sets")) == ("sets", True, True)
    assert result["exploitability"] > 0.45  # no share of points comes near that
    assert "point, match" in command("exploit", "random", "--reward", "games").err.replace(" or", ",")


def test_the_champion_is_exported_with_test_positions(command):
    assert command("export", "champion", "--surface", "hard").code == 0
    assert load("champion_hard.onnx").rules.surface == "hard"
    assert len(json.loads(Path("champion_hard.positions.json").read_text())["positions"]) >= 40


@pytest.mark.parametrize(("name", "way_out"), [("model.zip", "export_bot"), ("bot.onnx", "a Bot already")])
def test_export_knows_what_it_was_given_instead(command, name, way_out):
    Path(name).touch()
    assert way_out in command("export", name).err


@pytest.mark.parametrize(("source", "level"), [("checkpoint-v1.npz", "easy"), ("bot-v1.onnx", "medium")])
def test_a_users_bot_gets_easier_levels(command, source, level):
    assert command("export", SAMPLES / source, "--level", level).code == 0
    own, gentle, (observations, masks) = (
        load(SAMPLES / "bot-v1.onnx"),
        load(f"{level}_bot.onnx"),
        example_positions(Rules()),
    )
    share, evenly = load(level).random_share, masks / masks.sum(axis=1, keepdims=True)
    expected = (1 - share) * own.probabilities(observations, masks) + share * evenly
    assert gentle.probabilities(observations, masks) == pytest.approx(expected, abs=1e-4)
    assert "level already" in command("export", f"{level}_bot.onnx", "--level", "easy", "--out", "again.onnx").err


def test_a_checkpoint_is_told_how_to_become_an_agent(command):
    said = command("evaluate", SAMPLES / "checkpoint-v1.npz").err
    assert ("card-tennis export" in said, "pickle" in said) == (True, False)


def test_a_run_takes_its_rules_from_its_bot_and_resumes_without_it(command, monkeypatch):
    on_grass = load("champion", Rules(surface="grass")).model
    Path("start.onnx").write_bytes(on_grass)
    monkeypatch.setattr("card_tennis_training.run.folder.Checkpoint.bot_file", lambda _: on_grass)  # saves seconds
    train = ["train", *TINY_RUN[:-2], "--set", "hidden=[256, 128]", "--start-from", "start.onnx", "--match", "point"]
    assert "on grass" in command(*train, "--steps", 1, "--set", "evaluations=0").out
    Path("start.onnx").unlink()
    assert "on grass" in command(*train, "--resume", "--steps", 1000).out
    assert choose(None, None, True, {})[0].rules.surface == "grass"


def test_an_export_goes_where_the_user_means(command, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    monkeypatch.setenv("USERPROFILE", str(tmp_path / "me"))
    for out, written in (("bots.v2/", "bots.v2/champion_clay.onnx"), ("~/bot.onnx", "me/bot.onnx")):
        assert command("export", "Champion", f"--out={out}").code == 0
        assert load(written).rules.surface == "clay"
    assert "not a folder" in command("export", "champion", "--out", "me/bot.onnx/bot.onnx").err
    Path("step.npz").write_bytes((SAMPLES / "checkpoint-v1.npz").read_bytes())
    assert "is the source" in command("export", "step.npz", "--out", "step.npz", "--force").err
    assert "refill=False, not True" in command("export", "step.npz", "--refill").err


def test_the_champion_is_exported_and_curves_are_drawn_without_torch(tmp_path):
    (tmp_path / "mine.csv").write_text("steps,exploitability\n1,0.1")
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'onnx', 'filelock', 'tensorboard']));"
        "from card_tennis_training import export, plot; export('champion'); plot('mine.csv')"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert {"champion_clay.onnx", "curves.png"} <= {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ("train ~run.yaml", "Check the path"),
        ("train absent", "no config"),
        ("train --steps many", "steps"),
        ("train --set entropy", "NAME=VALUE"),
        ("export champion --ranks 10", "No champion ships"),
        ("export champion --task small", "with a solver"),
        ("export champion --open-hands", "with a solver"),
        ("export easy --mode random", "pick any legal action"),
        ("export heuristic", "so it has no Bot file"),
        ("export easy --level medium", "a level already"),
        ("export champion --level hard", "easy, medium"),
        ("train best --minutes 0", "above 0"),
        ("train --minutes 1 --steps 1e6", "one of them"),
        ("train bset", "Did you mean best"),
        ("train --set out=elsewhere", "no setting 'out'"),
        ("train --refill --exploitability", "no true best response"),
        ("plot absent --x time", "cpu_seconds"),
        ("export absent", "no checkpoint"),
        ("plot absent.csv", "absent.csv does not exist"),
        ("plot .", "holds no readings.csv"),
        ("sweep default", "sweep: section"),
    ],
)
def test_bad_input_gets_one_line_and_a_failing_exit(command, arguments, why):
    result = command(*arguments.split())
    lines = [line for line in result.err.splitlines() if not line.startswith("Compiling")]  # on a first run
    assert (result.code, result.out, len(lines)) == (1, "", 1), result.err
    assert why in lines[0]


def test_a_setting_goes_on_top_of_a_task(command, monkeypatch):
    def refuse(recipe, *_):
        raise CardTennisError(f"{recipe.rules.surface} {recipe.rules.ties}")

    monkeypatch.setattr("card_tennis_training.run.loop.run_recipe", refuse)
    assert "grass good" in command("train", "--task", "small", "--set", "rules.surface=grass").err
