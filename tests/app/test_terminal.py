import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from card_tennis_app.matches.record import HUMAN, Record
from card_tennis_app.matches.session import Session
from card_tennis_app.terminal.typed import parse_shot
from card_tennis_env import Card, CardTennisError, Match, Rules
from helpers import SAMPLES

RECORD = SAMPLES / "record-v1.json"


def seed_where(wanted, **options):
    """The first seed whose opening suits the test, and the human's view of it."""
    for seed in range(5000):
        match = Match(Rules(**options), seed)
        if wanted(match):
            return seed, match.view(0)
    raise AssertionError


def ranks(match, seat, side):
    return {card.rank for card in match.view(None).hands[seat][side]}


def shots():
    return json.loads(Path("match.json").read_text())["points"]


@pytest.mark.parametrize(
    ("text", "shot"),
    [
        ("K l", (13, 0)),
        ("kl", (13, 0)),
        (" 10  RIGHT ", (10, 1)),
        ("t r", (10, 1)),
        ("QS, left", (12, 0)),
        ("Т п", (14, 1)),
        ("вл", (11, 0)),
        ("дама вправо", (12, 1)),
        ("7", (7, None)),
        ("влево", None),
        ("11 l", None),
        ("", None),
    ],
)
def test_typed_shots(text, shot):
    assert parse_shot(text, "en") == shot


def test_a_latin_t_is_neither_ten_nor_ace_in_russian():
    assert parse_shot("T l", "ru") is None


@given(st.text(max_size=6) | st.text("12390jqkatlrТДл sSH", max_size=5))
def test_parsers_take_any_text(text):
    shot = parse_shot(text, "en")
    assert shot is None or 2 <= shot.rank <= 14
    with contextlib.suppress(CardTennisError):
        assert Card.parse(text) in Rules().deck


def test_slips_ask_again_and_the_hand_is_asked_only_when_both_hold_the_rank(command):
    seed, _ = seed_where(lambda match: match.mover == 0 and 13 in ranks(match, 0, 0) & ranks(match, 0, 1))
    result = command("play", "--seed", seed, "--record", "match.json", text="what\nhelp\nhint\nk l\nx\nr\n")
    for words in ("Type a rank", "On clay", "Wins the point", "From which hand", "Saved."):
        assert words in result.out
    assert (result.code, shots()[0][0], shots()[0][3:5]) == (0, "K", "RL")


@pytest.mark.parametrize(("flags", "question"), [([], "Press Enter"), (["--refill"], "Which card to shed")])
def test_a_forced_miss_needs_no_aim(command, flags, question):
    def aces_against_nothing(match):
        return match.mover == 1 and not {2, 14} & (ranks(match, 0, 0) | ranks(match, 0, 1)) and 14 in ranks(match, 1, 0)

    seed, view = seed_where(aces_against_nothing)
    typed = "".join(f"{str(hand[0])[:-1]}\n" for hand in view.hands[0]) if flags else "\n"
    result = command("play", "heuristic", *flags, "--match", "point", "--seed", seed, text=typed)
    assert [words in result.out for words in ("No card will do", question, "Bot wins the match")] == [True] * 3


def test_a_match_resumes_as_if_it_had_never_stopped(command):
    start = ["play", "--mode", "random", "--seed", 3, "--lang", "ru"]
    assert "Гейм, сет и матч" in command(*start, "--record", "match.json", text="\n" * 999).out
    command(*start, text="\n" * 9)
    command("play", "--resume", text="\n" * 999)
    assert json.loads(next(Path("home/matches").iterdir()).read_text())["points"] == shots()


def test_two_agents_can_be_watched(command):
    assert "Game, set and match heuristic" in command("play", "heuristic", "--against", "random", "--seed", 0).out


def test_a_stored_record_replays_without_its_bot(command):
    assert command("replay", RECORD).out.endswith("wins the match.\n")
    assert "Mistakes: " in command("replay", RECORD, "--review").out
    assert command("replay", RECORD, "--gif", "match.gif").code == 0
    assert Image.open("match.gif").n_frames > 12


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
