import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from card_tennis_agents import load
from helpers import SAMPLES, TINY_RUN

EVERY_SHOT = "".join(f"{rank} l\ny\nl\n" for rank in [*range(2, 11), *"JQKA"]) * 200


def test_train_export_evaluate_play(command):
    trained = command("train", *TINY_RUN, "--steps", "3e4", "--surface", "hard", "--seed", 1, "--out", "run")
    assert "Points won" in trained.out
    left = {path.name for path in Path("run").iterdir()}
    assert left >= {"bot.onnx", "checkpoints", "config.yaml", "curve.csv", "curve.png", "tensorboard"}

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


def test_random_mode_is_said_to_be_luck(command):
    assert "nothing to learn" in command("train", "--mode", "random", *TINY_RUN).out
    for name in ("evaluate", "exploit"):
        result = command(name, "runs/default", "--precision", 0.01, "--json")
        assert ("luck alone" in result.err, json.loads(result.out)["rules"]["mode"]) == (True, "random")


def test_solve_and_exploit(command):
    small = ["--ranks", 4, "--hand-size", 2]
    assert json.loads(command("solve", *small, "--json").out)["server_value"] == pytest.approx(0.670991, abs=1e-4)
    assert json.loads(command("exploit", "equilibrium", *small, "--json").out)["exploitability_ci95"][1] < 1e-4
    assert "more points in 100" in command("exploit", "heuristic", *small).out


def test_exploit_trains_an_opponent_where_it_must(command):
    arguments = ["--refill", "--ranks", 9, "--match", "game", "--steps", 6e5, "--precision", 0.005, "--json"]
    result = json.loads(command("exploit", "heuristic", *arguments).out)
    assert (result["lower_bound"], result["exploitability_ci95"][0] > 0) == (True, True)


def test_the_champion_is_exported_with_test_positions(command):
    assert command("export", "champion", "--surface", "hard").code == 0
    assert load("champion_hard.onnx").rules.surface == "hard"
    assert len(json.loads(Path("champion_hard.positions.json").read_text())["positions"]) == 40


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such file name")
def test_a_tournament_keeps_names_as_text(command):
    name = "=[red]$x^$\x1b.onnx"
    Path(name).write_bytes((SAMPLES / "bot-v1.onnx").read_bytes())
    result = command("tournament", "random", name, "--points", 10_000, "--csv", "table.csv", "--plot", "ratings.png")
    assert r"=[red]$x^$\x1b.onnx" in result.out
    assert [row[0] for row in csv.reader(Path("table.csv").read_text().split("\n")[1:3])] == [f"'{name}", "random"]
    assert Image.open("ratings.png").width > 800


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ("evaluate absent.onnx", "Check the path"),
        ("evaluate ~bot.onnx", "Check the path"),
        ("train ~run.yaml", "Check the path"),
        ("evaluate random --surface gras", "Did you mean grass"),
        ("evaluate random --precision 0", "precision"),
        ("play --mode random --refill", "classic mode only"),
        ("play --resume", "no unfinished match"),
        ("play --lang fr", "en, ru"),
        ("solve", "These fit"),
        ("train absent", "no config"),
        ("train --steps many", "steps"),
        ("train --set entropy", "NAME=VALUE"),
        ("export champion --ranks 9", "card-tennis train --ranks 9"),
        ("export absent", "no checkpoint"),
        ("tournament random random", "two different agents"),
        ("plot absent", "curve.csv"),
        ("replay absent.json", "absent.json: No such file"),
        ("sweep default", "sweep: section"),
    ],
)
def test_bad_input_gets_one_line_and_a_failing_exit(command, arguments, why):
    result = command(*arguments.split())
    assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
    assert why in result.err


def without(modules, arguments):
    code = f"import sys; sys.modules.update(dict.fromkeys({modules})); from card_tennis_app.cli import main; main()"
    return subprocess.run([sys.executable, "-c", code, *arguments.split()], input="", capture_output=True, text=True)


def test_each_command_loads_only_what_it_needs():
    assert "evaluate" in without(["numpy", "rich"], "--help").stdout
    assert "Saved" in without(["torch", "numba"], "play").stdout
    assert "Points won" in without(["torch"], "evaluate champion --precision 0.1 --matches 0").stdout
    assert without(["torch"], "train").stderr.endswith('pip install "card-tennis[train]"\n')


@pytest.mark.parametrize(("name", "way_out"), [("model.zip", "export_bot"), ("bot.onnx", "a Bot already")])
def test_export_knows_what_it_was_given_instead(command, name, way_out):
    Path(name).touch()
    assert way_out in command("export", name).err


def test_a_run_takes_its_rules_from_its_bot_and_resumes_without_it(command):
    command("export", "champion", "--surface", "grass", "--out", "start.onnx")
    train = ["train", *TINY_RUN[:-2], "--set", "hidden=[256, 128]", "--start-from", "start.onnx", "--match", "point"]
    assert "on grass" in command(*train, "--steps", 1).out
    Path("start.onnx").unlink()
    assert "on grass" in command("train", "--resume", "--steps", 1000).out
