import csv
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from card_tennis_env import TASKS
from helpers import SAMPLES


def test_solve_and_exploit(command):
    small = ["--ranks", 4, "--hand-size", 2]
    assert json.loads(command("solve", *small, "--json").out)["server_value"] == pytest.approx(0.670991, abs=1e-4)
    assert json.loads(command("exploit", "equilibrium", *small, "--json").out)["exploitability_ci95"][1] < 1e-4
    assert "more points in 100" in command("exploit", "heuristic", *small).out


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
        ("evaluate random --surface gras", "Did you mean grass"),
        ("evaluate random --precision 0", "precision"),
        ("play --mode random --refill", "classic mode only"),
        ("play --resume", "no unfinished match"),
        ("play --lang fr", "en, ru"),
        ("solve", "These fit"),
        ("tournament random random", "two different agents"),
        ("replay absent.json", "absent.json: No such file"),
    ],
)
def test_bad_input_gets_one_line_and_a_failing_exit(command, arguments, why):
    result = command(*arguments.split())
    assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
    assert why in result.err


@pytest.mark.parametrize(
    "arguments",
    [
        "play chempion",
        "play xyz",
        "play absent.onnx",
        "play empty.onnx",
        "play cut.json",
        "play bot-v1.onnx --ties good --surface hard",
        "play --surface gras",
        "play --ranks 99",
        "play --mode random --refill",
        "play equilibrium",
        "play equilibrium --refill",
        "play --lan",
        "play --resume --forget",
        "play --record cut.json",
        "play --record new/",
        "play --record cut.json/new.json",
        "play --resume",
        "play --resume --record absent.json",
        "play --resume --record cut.json",
        "play --resume --record wrong.json",
        "replay --review",
        "replay record-v1.json --gif a.png",
    ],
)
def test_what_keeps_a_match_from_starting_is_told_in_russian_too(command, arguments):
    for sample in ("bot-v1.onnx", "record-v1.json"):
        shutil.copy(SAMPLES / sample, sample)
    record = Path("record-v1.json").read_text()
    for name, text in {"empty.onnx": "", "cut.json": record[:50], "wrong.json": record.replace("6H", "6S")}.items():
        Path(name).write_text(text)
    result = command(*arguments.split(), "--lang", "ru")
    english = re.search(r"\b[A-Za-z]{2,} [a-z]{2,}\b", re.sub(r"card-tennis train|--ties good", "", result.err))
    assert (result.code, result.err[:7], english) == (1, "Ошибка:", None)


def without(modules, arguments):
    code = f"import sys; sys.modules.update(dict.fromkeys({modules})); from card_tennis_app.cli import main; main()"
    return subprocess.run([sys.executable, "-c", code, *arguments.split()], input="", capture_output=True, text=True)


def test_each_command_loads_only_what_it_needs():
    assert "evaluate" in without(["numpy", "rich"], "--help").stdout
    assert "Saved" in without(["torch", "numba"], "play").stdout
    assert "Points won" in without(["torch"], "evaluate champion --precision 0.1 --matches 0").stdout
    assert without(["torch"], "train").stderr.endswith('pip install ".[train]"\n')


def test_a_task_is_its_rules_and_flags_go_on_top(command):
    solved = json.loads(command("solve", "--task", "Small", "--hand-size", 1, "--json").out)
    assert solved["rules"] == TASKS["small"].replace(hand_size=1).options
    assert "ties=miss, not good" in command("exploit", SAMPLES / "bot-v1.onnx", "--task", "full").err
    assert all(name in command("solve", "--help").out for name in TASKS)


@pytest.mark.parametrize("points", ["1e4", "10 000", "10_000", "10000.0"])
def test_a_number_may_be_written_in_any_usual_way(command, points):
    assert "10,000 points" in command("tournament", "random", "heuristic", "--points", points).out


@pytest.mark.parametrize(
    ("flag", "why"), [("--steps=nan", "not a number"), ("--seed=1.5", "not a whole"), ("--seed=-1", "least is 0")]
)
def test_a_bad_number_is_named(command, flag, why):
    result = command("exploit", "random", flag)
    assert (result.code, why in result.err) == (2, True)


def test_a_precision_is_a_percentage_or_a_fraction(command):
    flags = ["evaluate", "random", "--against", "heuristic", "--matches", 0, "--json", "--precision"]
    percentage, spaced, fraction, rougher = (command(*flags, one).out for one in ("0.4%", "0.4 %", "0.004", "4%"))
    assert percentage == spaced == fraction != rougher


@pytest.mark.parametrize("name", ["evaluate", "exploit"])
@pytest.mark.parametrize(
    ("precision", "code", "why"),
    [("fine", 2, "such as 0.01%"), ("1%%", 2, "such as 0.01%"), ("5", 1, "to 50%), not 5"), ("60%", 1, "not 0.6")],
)
def test_a_bad_precision_is_named(command, name, precision, code, why):
    result = command(name, "random", "--precision", precision)
    assert (result.code, why in " ".join(result.err.split())) == (code, True)


def test_a_tilde_means_home_in_every_path(command, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "user"))
    monkeypatch.setenv("USERPROFILE", str(home))
    command("tournament", "random", "heuristic", "--points=1e4", "--csv=~/table.csv")
    assert ((home / "table.csv").exists(), Path("~").exists()) == (True, False)
    assert str(home / "absent.json") in command("replay", "~/absent.json").err


@pytest.mark.parametrize(
    ("output", "why"),
    [
        ("mine.onnx", "an input"),
        ("mine.py", "an input"),
        ("bot-v1.onnx", "a Bot"),
        ("checkpoint-v1.npz", "a checkpoint"),
        ("record-v1.json", "a match record"),
        ("config-v1.yaml", "a recipe"),
        (".", "is a folder"),
        ("tables/", "is a folder"),
        ("mine.onnx/table.csv", "is not a folder"),
    ],
)
def test_an_output_that_must_not_or_cannot_be_written_is_refused_before_the_work(command, output, why):
    shutil.copytree(SAMPLES, ".", dirs_exist_ok=True)
    shutil.copy("bot-v1.onnx", "mine.onnx")
    Path("mine.py").write_text("raise SystemExit('The work has begun.')")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = command("tournament", "mine.onnx", "mine:Agent", "--csv", output)
    assert (result.code, why in result.err) == (1, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_fallback_is_named(command):
    flags = ["--ranks", 9, "--hand-size", 4, "--precision", 0.5, "--matches", 0]
    assert "champion is heuristic" in command("evaluate", "random", *flags).out
    assert json.loads(command("evaluate", "easy", *flags, "--json").out)["stand_ins"]["easy"] == "easy (heuristic)"


def test_with_refill_exploit_searches_and_calls_its_figure_a_lower_bound(command, monkeypatch):
    monkeypatch.setattr("card_tennis_agents.exploitability.lower_bound._ROUND", {"game": 2})
    out = command("exploit", "random", "--refill", "--match", "game", "--precision", 0.5).out
    assert all(words in out for words in ("at least", "points of games", "one step of search", "a lower bound"))
