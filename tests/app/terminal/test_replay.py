import gc
import io
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from card_tennis_app.matches.record import HUMAN, Record
from card_tennis_app.matches.session import Session
from card_tennis_app.terminal import gif
from card_tennis_env import Rules
from card_tennis_env.picture import paint
from helpers import SAMPLES

RECORD = SAMPLES / "record-v1.json"


def test_a_stored_record_replays_without_its_bot(command):
    assert command("replay", RECORD).out.endswith("wins the match.\n")
    assert "Mistakes: " in command("replay", RECORD, "--review").out


def test_a_gif_shows_the_match_and_keeps_no_earlier_frames(command, monkeypatch):
    pictures = []

    def counting_paint(*arguments):
        pictures.append(
            len([one for one in gc.get_objects() if type(one) is Image.Image]) if len(pictures) % 7 == 1 else 0
        )
        return paint(*arguments)

    monkeypatch.setattr(gif, "paint", counting_paint)
    assert command("replay", RECORD, "--gif", "match.gif").code == 0
    assert pictures[15] <= pictures[1] + 2
    with Image.open("match.gif") as animation:
        assert (animation.n_frames, animation.info["loop"], animation.info["duration"]) == (16, 0, 700)
        animation.seek(14)
        wanted = paint(Session.open(RECORD).steps[-1].views[None], ["Player", "Computer"])
        assert np.abs(np.array(animation.convert("RGB"), int) - wanted).mean() < 3


@pytest.mark.parametrize(
    ("out", "why"),
    [
        ("match.gif", "input"),
        ("bot.onnx", "a Bot"),
        ("other.json", "match record"),
        ("new.gif/", "folder"),
        ("a.png", ".gif"),
    ],
)
def test_a_gif_replaces_nothing_that_users_keep(command, monkeypatch, out, why):
    monkeypatch.delattr(gif, "paint")  # it is refused before any drawing
    for name, sample in {"match.gif": RECORD, "other.json": RECORD, "bot.onnx": SAMPLES / "bot-v1.onnx"}.items():
        shutil.copy(sample, name)
    result = command("replay", "match.gif", "--gif", out)
    assert (result.code, why in result.err) == (1, True)


def test_a_review_with_no_record_named_is_of_the_latest(command, home):
    assert "holds no match" in command("replay", "--review").err
    (home / "matches").mkdir(parents=True)
    for seconds, sample in enumerate([SAMPLES / "record-v2.json", RECORD]):  # the later match has the older file
        os.utime(shutil.copy(sample, home / "matches"), (seconds, seconds))
    assert "Review: Player 1\n" in command("replay", "--review").out


def test_an_unfinished_refill_match_between_two_people_has_no_review_which_would_show_their_cards(command):
    Session.start(Record.new(Rules(refill=True), [HUMAN, HUMAN], 1), Path("friends.json"))
    result = command("replay", "friends.json", "--review")
    assert (result.code, result.out, "comes after the match" in result.err) == (1, "", True)


def test_the_list_gives_each_matchs_length_score_and_points(command, home):
    (home / "matches").mkdir(parents=True)
    shutil.copy(RECORD, home / "matches/final #1.json")
    assert command("replay").out.endswith("#1.json  Player - gone  clay  one game  0-1  points: 4\n")


def test_a_hint_at_the_aim_prompt_of_a_retry_is_for_that_position(command, monkeypatch):
    class Typist(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(io, "StringIO", Typist)
    Path("match.json").write_bytes(RECORD.read_bytes())
    ranks = "".join(f"{rank}\nhint\nl\nl\n" for rank in [*"AKQJ", *range(10, 1, -1)])
    result = command("replay", "match.json", "--review", text=f"y\n{ranks}")
    after_the_question = result.out.split("Aim left or right? (l/r) > ")[1]
    assert (result.code, "Wins the point" in after_the_question, "of the time." in result.out) == (0, True, True)


def test_an_unfinished_match_replays_with_no_hidden_card(command):
    def holders(record):
        return set(re.findall(r"(Computer|Player ?\d?) .* left .*[♠♥♦♣]", command("replay", record).out))

    fields = json.loads(RECORD.read_text())
    Path("match.json").write_text(json.dumps(fields | {"points": fields["points"][:2]}))
    assert [holders(record) for record in (RECORD, "match.json", SAMPLES / "record-v2.json")] == [
        {"Computer", "Player "},
        {"Player "},
        set(),
    ]


def test_resume_passes_over_a_match_on_two_screens(command, home):
    (home / "matches").mkdir(parents=True)
    shutil.copy(SAMPLES / "record-v2.json", home / "matches")
    assert "no unfinished match" in command("play", "--resume").err
