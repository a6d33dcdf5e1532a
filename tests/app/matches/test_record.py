import contextlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from card_tennis_app.matches.record import HUMAN, Damaged, Record, RecordFile
from card_tennis_app.matches.session import Session
from card_tennis_app.matches.summary import summaries
from card_tennis_app.matches.wording import titles
from card_tennis_env import CardTennisError, Rules
from helpers import SAMPLES

RECORDS = [SAMPLES / f"record-v{version}.json" for version in (1, 2, 3, 4)]


@pytest.mark.parametrize("path", RECORDS, ids=lambda path: path.name)
def test_a_stored_record_opens_whole_and_is_written_as_the_newest_version(path):
    session, stored = Session.open(path), json.loads(path.read_bytes())
    written = json.loads(session.record.to_bytes())
    assert session.history.points == stored["points"]
    assert {name: written[name] for name in stored} == stored | {"version": 4}
    assert Record.parse(session.record.to_bytes()) == session.record


def test_version_4_keeps_who_made_the_earlier_shots():
    assert titles(Session.open(RECORDS[3]).record, str.format) == ["Player", "easy, then medium"]


def test_a_byte_order_mark_and_windows_line_ends_change_nothing_and_utf_16_is_named():
    text = RECORDS[1].read_text()
    assert Record.parse(text.replace("\n", "\r\n").encode("utf-8-sig")) == Record.parse(text.encode())
    with pytest.raises(CardTennisError, match="Save it as UTF-8"):
        Record.parse(text.encode("utf-16"))


def test_a_bots_path_need_not_be_utf_8():
    record = Record.new(Rules(), [HUMAN, "easy"])._replace(players=[HUMAN, "/bot\udcff.onnx"])
    assert Record.parse(record.to_bytes()) == record


def test_a_newer_releases_record_is_not_called_damaged(command, home):
    (home / "matches").mkdir(parents=True)
    (home / "matches/new.json").write_text(json.dumps({"version": 5, "anything": "else"}))
    (home / "matches/cut.json").write_text("{")
    report = " ".join(command("habits").out.split())
    assert "new.json is from a newer release" in report
    assert "cut.json cannot be opened" in report
    assert "new.json cannot be opened, and is left as it is: a newer release saved it" in command("replay").err


def test_version_2_keeps_the_screens_and_who_agreed_to_hints():
    record = Session.open(RECORDS[1]).record
    assert (record.people, record.screens, record.hints) == ([0, 1], 2, (False, True))


def test_version_3_plays_on_with_the_rival(command):
    shutil.copy(RECORDS[2], "match.json")
    assert command("play", "--resume", "--record", "match.json").code == 0
    before, after = (Session.open(path) for path in (RECORDS[2], Path("match.json")))
    assert (after.record.memory, len(after.steps) > len(before.steps)) == (before.record.memory, True)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"version": 4}, "screens is missing"),
        ({"screens": True}, "screens must be 1 or 2"),
        ({"former_players": [{"seat": 2}]}, "former_players must be a list of objects"),
        ({"memory": "AAAAA"}, "memory must be text in base64"),
        ({"sed": 1}, "Did you mean seed"),
        ({"seed": True}, "seed must be a whole number"),
        ({"players": ["human"]}, "two names"),
        ({"hints": [1, 0]}, "true or false for each player"),
        ({"points": ["6S RL"]}, "point 1: the seed deals 6H there"),
        ({"points": ["6H RL", "AS LR"]}, "point 2: its line does not hold one whole point"),
    ],
)
def test_damage_is_named(tmp_path, change, why):
    (path := tmp_path / "match.json").write_text(json.dumps(json.loads(RECORDS[0].read_bytes()) | change))
    with pytest.raises(CardTennisError, match=why):
        Session.open(path)


def test_a_damaged_record_is_named_and_left_and_the_others_open(command, home):
    command("play")
    (home / "matches/bad.json").write_text('{"version": 1, "ru')
    listing = command("replay")
    assert ("bad.json cannot be opened" in listing.err, "unfinished" in listing.out) == (True, True)
    assert command("play", "--resume").code == 0
    assert (home / "matches/bad.json").read_text() == '{"version": 1, "ru'


def test_a_record_runs_no_code_by_itself(command):
    Path("match.json").write_bytes(Record.new(Rules(), [HUMAN, "this:s"]).to_bytes())
    result = command("play", "--resume", "--record", "match.json")
    assert (result.code, result.out, "would run the code of this:s" in result.err) == (1, "", True)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("9SHLR, 1", max_size=9),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["ranks", "mode", "self"]), inner),
)


@given(st.sampled_from(["version", *Record._fields]), JSON, st.integers(0, 600), st.binary(max_size=2))
def test_any_damage_to_a_record_is_refused_or_harmless(tmp_path_factory, name, value, place, junk):
    whole, path = RECORDS[1].read_bytes(), tmp_path_factory.getbasetemp() / "damaged.json"
    for content in (json.dumps({**json.loads(whole), name: value}).encode(), whole[:place] + junk + whole[place + 1 :]):
        path.write_bytes(content)
        listed = next(summaries([path]))
        assert isinstance(listed, Damaged) or listed.result(str.format)
        with contextlib.suppress(CardTennisError):
            file = RecordFile.open(path)
            assert len(Session(file).history.points) == len(file.record.points)


def test_a_new_match_starts_without_loading_the_checks_on_records():
    command = [sys.executable, "-X", "importtime", "-m", "card_tennis_app", "play", "random"]
    imports = subprocess.run(command, input="", capture_output=True, text=True, check=True).stderr
    assert ("platformdirs" in imports, "record_format" in imports) == (True, False)
