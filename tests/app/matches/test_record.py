import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from card_tennis_app.matches.record import HUMAN, Record
from card_tennis_app.matches.session import Session
from card_tennis_env import CardTennisError, Rules
from helpers import SAMPLES

RECORD = SAMPLES / "record-v1.json"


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


def test_a_match_played_on_elsewhere_is_not_overwritten(tmp_path):
    first = Session.start(Record.new(Rules(), ["random", "random"]), tmp_path / "match.json")
    Session.open(first.path).play()
    with pytest.raises(CardTennisError, match="elsewhere"):
        first.play()


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("9SHLR, 1", max_size=9),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["ranks", "mode", "self"]), inner),
)


@given(st.sampled_from(["version", *Record._fields]), JSON, st.integers(0, 600), st.binary(max_size=2))
def test_any_damage_to_a_record_is_refused_or_harmless(name, value, place, junk):
    whole = RECORD.read_bytes()
    for content in (json.dumps({**json.loads(whole), name: value}).encode(), whole[:place] + junk + whole[place + 1 :]):
        with contextlib.suppress(CardTennisError):
            record = Record.parse(content)
            assert len(Session(record, Path(), content, ()).record.points) == len(record.points)
