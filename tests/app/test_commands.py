import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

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


def without(modules, arguments):
    code = f"import sys; sys.modules.update(dict.fromkeys({modules})); from card_tennis_app.cli import main; main()"
    return subprocess.run([sys.executable, "-c", code, *arguments.split()], input="", capture_output=True, text=True)


def test_each_command_loads_only_what_it_needs():
    assert "evaluate" in without(["numpy", "rich"], "--help").stdout
    assert "Saved" in without(["torch", "numba"], "play").stdout
    assert "Points won" in without(["torch"], "evaluate champion --precision 0.1 --matches 0").stdout
    assert without(["torch"], "train").stderr.endswith('pip install "card-tennis[train]"\n')
