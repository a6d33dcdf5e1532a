import contextlib
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from card_tennis_app.matches.record import HUMAN, Record
from card_tennis_app.matches.record_file import Damaged, RecordFile
from card_tennis_app.matches.session import Session
from card_tennis_app.matches.summary import summaries
from card_tennis_env import CardTennisError, Rules
from helpers import SAMPLES

RECORDS = [SAMPLES / f"record-v{version}.json" for version in (1, 2, 3)]


@pytest.mark.parametrize("path", RECORDS, ids=lambda path: path.name)
def test_a_stored_record_opens_whole_and_is_written_as_it_was(path):
    session = Session.open(path)
    assert session.history.points == json.loads(path.read_bytes())["points"]
    assert session.record.to_bytes() == path.read_bytes()


def test_version_2_keeps_the_screens_and_who_agreed_to_hints():
    record = Session.open(RECORDS[1]).record
    assert (record.people, record.screens, record.hints) == ([0, 1], 2, (False, True))


def test_version_3_plays_on_with_the_rival(command):
    shutil.copy(RECORDS[2], "match.json")
    assert command("play", "--resume", "--record", "match.json").code == 0
    before, after = (Session.open(path) for path in (RECORDS[2], Path("match.json")))
    assert (after.record.memory, len(after.steps) > len(before.steps)) == (before.record.memory, True)


@pytest.mark.parametrize(("players", "version"), [([HUMAN, "easy"], 1), ([HUMAN, HUMAN], 2), (["easy", HUMAN], 2)])
def test_a_record_has_the_oldest_version_that_holds_it(players, version):
    assert json.loads(Record.new(Rules(), players).to_bytes())["version"] == version


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"version": 4}, "Upgrade Card Tennis"),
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
        listed = [*summaries([*[RECORDS[1]] * 20, path])][-1]
        assert isinstance(listed, Damaged) or listed.result(str.format)
        with contextlib.suppress(CardTennisError):
            file = RecordFile.open(path)
            assert len(Session(file).history.points) == len(file.record.points)
