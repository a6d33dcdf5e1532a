import json

import pytest


@pytest.mark.slow
def test_adapt_scores_an_agent_in_words_and_as_json(command):
    data = json.loads(command("adapt", "random", "--matches", 16, "--json").out)
    assert data["training_ci95"][1] < 0
    assert data["held_out_ci95"][1] < 0
    assert data["lost_to_champion"] > 0.1
    assert data["lost_to_baiter"] > 0.1
    lefty = data["opponents"]["lefty"]
    assert len(data["opponents"]) == 16
    assert lefty["agent"] < lefty["champion"] < lefty["best_response"]

    words = command("adapt", "random", "--matches", 16, "--no-held-out").out
    assert f"{data['training']:.0%}" in words
    assert "lefty" in words
    assert "held-out" not in words
    assert "miser" not in words


def test_a_report_says_who_plays_instead_for_the_rival(command):
    result = command("evaluate", "rival", "--ranks", 9, "--precision", 0.1, "--matches", 0)
    assert "No rival ships for these rules: rival is champion." in result.out


@pytest.mark.slow
def test_the_rival_plays_in_a_tournament(command):
    result = command("tournament", "random", "rival", "--points", 10_000, "--match", "set")
    assert result.code == 0
    assert "No rival ships" not in result.out
    assert result.out.index("rival") < result.out.index("random")


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ("exploit rival", "rival keeps a state"),
        ("export rival", "has no Bot file"),
        ("adapt absent.onnx", "Check the path"),
    ],
)
def test_what_cannot_be_done_is_refused_in_one_line(command, arguments, why):
    result = command(*arguments.split())
    assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
    assert why in result.err
