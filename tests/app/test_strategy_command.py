import json
from pathlib import Path

import pytest
from PIL import Image


def test_a_position_as_a_table_and_as_json(command):
    position = "strategy", "heuristic", "--hands", "4 Q A | 6 6 7", "--shots", "K rl"
    shots = json.loads(command(*position, "--json").out)["shots"]
    played = {(shot["card"], shot["aim"]): shot["probability"] for shot in shots}
    assert played == {("A", "right"): 1, ("A", "left"): 0, ("Q", None): 0, ("4", None): 0}
    assert shots[0]["worth_ci95"][0] < shots[0]["worth"] < shots[0]["worth_ci95"][1]
    assert command(*position).out.splitlines()[2].split()[:5] == [
        "A",
        "left",
        "right",
        "100.0%",
        f"{shots[0]['worth']:.1%}",
    ]


def test_without_a_position_it_draws_a_chart(command):
    data = json.loads(command("strategy", "heuristic", "--ranks", 4, "--hand-size", 1, "--json").out)
    assert (data["ranks"], data["aims_at_shorter"], data["returns"][0]) == (list("JQKA"), [1] * 4, [None] * 4)
    assert Image.open(data["plot"]).width > 1000


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        (["--shots", "9 lr"], "--hands"),
        (["--hands", "4 Q A | 6 6 7", "--plot", "a.png"], "Leave out --plot"),
        (["--hands", "4 Q | 6 6 7"], "holds 3 and 3"),
        (["--plot", "a.txt"], "file ending"),
        (["--mode", "random"], "luck alone"),
    ],
)
def test_bad_input_says_why_and_writes_nothing(command, flags, why):
    result = command("strategy", "random", *flags)
    assert (result.code, result.out, list(Path().iterdir())) == (1, "", [])
    assert why in result.err
