import json
import os
import re
import shlex
from pathlib import Path

import pytest

from card_tennis_app.matches.record import HUMAN, Record
from card_tennis_app.matches.session import Session
from card_tennis_app.terminal.screen import Keyboard, Screen
from card_tennis_env import Match, Rules
from helpers import ROOT, SAMPLES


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


@pytest.fixture
def one_match_only(monkeypatch):
    """Decline the review and the rematch, whatever is left of the typed text."""
    yes = Keyboard.yes
    monkeypatch.setattr(
        Keyboard, "yes", lambda self, question, *values: yes(self, question, *values) and "will miss" in question
    )


def test_slips_ask_again_and_the_hand_is_asked_only_when_both_hold_the_rank(command):
    seed, _ = seed_where(lambda match: match.mover == 0 and 13 in ranks(match, 0, 0) & ranks(match, 0, 1))
    result = command("play", "--seed", seed, "--record", "match.json", text="what\nhelp\nhint\nk l\nx\nr\n")
    for words in ("Type a rank", "On clay", "Wins the point", "From which hand", "Saved."):
        assert words in result.out
    assert (result.code, shots()[0][0], shots()[0][3:5]) == (0, "K", "RL")


@pytest.mark.parametrize(
    ("language", "lines"),
    [
        ("en", ["Discards: 4 K", "Last miss (Computer, right): 4 not higher than K"]),
        ("ru", ["Сброс: 4 К", "Промах (Компьютер, правая): 4 не старше К"]),  # noqa: RUF001
    ],
)
def test_with_refill_the_table_has_the_discards_and_each_hands_last_miss(tmp_path, capsys, language, lines):
    rules = Rules(refill=True)
    match = Match(rules, 0, server=0, decks=["KS 2S 3S 5S 6S 7S 8S 9S 10S 4H 5H 6H"])
    for shot in ("K r", "4"):
        match.play(match.read_shot(shot))
    session = Session.start(Record.new(rules, [HUMAN, "random"], 0), tmp_path / "match.json")
    Screen(session, language).table(match.view(0))
    assert capsys.readouterr().out.splitlines()[-2:] == lines


@pytest.mark.parametrize(("flags", "question"), [([], "Press Enter"), (["--refill"], "Which card to shed")])
def test_a_forced_miss_needs_no_aim(command, flags, question):
    def aces_against_nothing(match):
        return match.mover == 1 and not {2, 14} & (ranks(match, 0, 0) | ranks(match, 0, 1)) and 14 in ranks(match, 1, 0)

    seed, view = seed_where(aces_against_nothing)
    typed = "".join(f"{str(hand[0])[:-1]}\n" for hand in view.hands[0]) if flags else "\n"
    result = command("play", "heuristic", *flags, "--match", "point", "--seed", seed, text=typed)
    assert [words in result.out for words in ("No card will do", question, "Computer wins the match")] == [True] * 3


def test_a_latin_t_is_neither_ten_nor_ace_in_russian(command):
    seed, _ = seed_where(lambda match: match.mover == 0 and 10 in ranks(match, 0, 0) and 14 in ranks(match, 0, 1))
    command("play", "--seed", seed, "--lang", "ru", "--record", "match.json", text="T ll\nТ пл\n")
    assert re.match("A. RL", shots()[0])


def test_a_match_resumes_as_if_it_had_never_stopped(command):
    start = ["play", "--mode", "random", "--seed", 3, "--lang", "ru"]
    assert "Гейм, сет и матч" in command(*start, "--record", "match.json", text="\n" * 999).out
    command(*start, text="\n" * 9)
    command("play", "--resume", text="\n" * 999)
    assert json.loads(next(Path("home/matches").iterdir()).read_text())["points"] == shots()


def test_two_agents_can_be_watched(command):
    assert "Game, set and match Heuristic Agent" in command("play", "heuristic", "--against", "random", "--seed", 0).out


def test_the_printed_command_resumes_against_the_users_own_agent(command, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    printed = command("play", "own_agent:Thrifty").out.split("To go on: card-tennis ")[1]
    assert "Saved" in command(*shlex.split(printed)).out


def test_a_named_agent_takes_the_place_of_a_bot_that_has_moved(command):
    Path("old.onnx").write_bytes((SAMPLES / "bot-v1.onnx").read_bytes())
    command("play", "old.onnx")
    Path("old.onnx").rename("new.onnx")
    unnamed, named = command("play", "--resume"), command("play", "new.onnx", "--resume")
    assert (unnamed.code, named.code) == (1, 0)
    assert "old.onnx has moved. To go on, name its new path or another agent" in unnamed.err


EVERY_SHOT = "".join(f"{rank} l\nl\ny\nok\n" for rank in [*range(2, 11), *"JQKA"])


def test_two_people_never_have_both_hands_on_the_screen(command, monkeypatch, one_match_only):
    monkeypatch.setattr(Screen, "wipe", lambda _: print("WIPED") or True)
    result = command("play", "human", "--match", "game", "--seed", 1, "--record", "match.json", text=EVERY_SHOT * 60)
    screens = result.out.split("See the review")[0].split("WIPED")
    assert ("wins the match" in screens[-1], len(screens) > 5) == (True, True)
    for screen in screens:
        before, after = screen.split("types ok to see their cards")[0], screen.rpartition("to see their cards")[2]
        holders = set(re.findall(r"(Player \d) .* left .*[♠♥♦♣]", after))
        assert ("left [" in before, holders) == (False, {re.search(r"Pass to (Player \d)", before)[1]})
    reviews = command("replay", "match.json", "--review").out
    assert re.findall(r"Review: (.*)", reviews) == ["Player 1", "Player 2"]


def test_enter_alone_uncovers_no_cards(command):
    assert "left [" not in command("play", "human", "--seed", 1, text="\n" * 5).out


def test_forced_misses_can_be_left_to_the_program(command):
    typed = EVERY_SHOT.replace("ok", "auto").replace("\nl\ny\n", "\n")
    result = command("play", "heuristic", "--match", "tiebreak", "--seed", 1, text="auto\n".join(["l\n", typed] * 99))
    assert result.out.count("type auto to skip") < result.out.count("No card will do") - 1


def test_an_ace_that_cannot_answer_a_two_is_explained_before_it_is_played(command):
    def an_ace_against_twos(match):
        return (
            match.mover == 1
            and ranks(match, 1, 0) == ranks(match, 1, 1) == {12}
            and 14 in ranks(match, 0, 0) & ranks(match, 0, 1)
        )

    seed, _ = seed_where(an_ace_against_twos, ranks=3, hand_size=1)
    result = command("play", "random", "--ranks", 3, "--hand-size", 1, "--seed", seed)
    assert "The Q counts as higher than the ace." in result.out


@pytest.mark.parametrize(("answer", "hints"), [("n", 0), ("y", 1)])
def test_between_two_people_a_hint_needs_both(command, answer, hints):
    result = command("play", "human", "--seed", 1, text=f"ok\nhint\n{answer}\n")
    assert (result.out.count("agree?"), result.out.count("Wins the point")) == (1, hints)


def test_a_person_can_take_the_second_seat(command, one_match_only):
    flags = ["--match", "tiebreak", "--seed", 1, "--record", "match.json"]
    command("play", "heuristic", "--against", "human", *flags)
    result = command("play", "random", "--resume", "--record", "match.json", text=EVERY_SHOT * 99)
    assert json.loads(Path("match.json").read_text())["players"] == ["random", "human"]
    assert re.search(r"wins the match, \d+-\d+", result.out)
    assert not re.search(r"Computer  .*[♠♥♦♣]", result.out)


@pytest.mark.parametrize(
    ("record", "why"), [("bot.onnx", "exists"), ("new/", "is a folder"), ("bot.onnx/match.json", "is not a folder")]
)
def test_a_record_that_cannot_be_written_is_refused_before_the_match(command, record, why):
    Path("bot.onnx").write_bytes(bot := (SAMPLES / "bot-v1.onnx").read_bytes())
    result = command("play", "--record", record)
    assert (result.code, result.out, why in result.err, Path("bot.onnx").read_bytes()) == (1, "", True, bot)


def test_a_tilde_is_the_home_folder(command, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    monkeypatch.setenv("CARD_TENNIS_HOME", "~/data")
    command("play", "random")
    command("play", "random", "--record=~/match.json")
    assert (len(list((tmp_path / "me").rglob("*.json"))), Path("~").exists()) == (2, False)


def records(home):
    return sorted((json.loads(path.read_text()) for path in home.glob("matches/*")), key=lambda one: one["started"])


def test_resume_takes_the_latest_match_against_the_agent_named(command, home):
    for name in ("heuristic", "heuristic", "random"):
        command("play", name, "--mode", "random", text="\n" * 3)
    before = records(home)
    command("play", "Heuristic", "--resume", text="\n" * 3)
    after = records(home)
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, False, True]

    refused = command("play", "easy", "--resume")
    assert (refused.code, "no unfinished match with easy" in refused.err, records(home)) == (1, True, after)

    command("play", "--resume", text="\n" * 3)  # the one last played, though another was started later
    assert [old == new for old, new in zip(after, records(home), strict=True)] == [True, False, True]


def test_the_record_keeps_who_made_the_shots_before_another_took_over(command):
    path = "home/matches/match.json"
    command("play", "heuristic", "--mode", "random", "--record", path, text="\n" * 3)
    made = ", ".join(json.loads(Path(path).read_text())["points"]).count(",") + 1
    for name in ("easy", "random"):  # easy makes no shot
        assert command("play", name, "--resume", "--record", path).code == 0
    former = {"seat": 1, "player": "heuristic", "stand_in": None, "left_after": made}
    assert json.loads(Path(path).read_text())["former_players"] == [former]
    assert "Player - heuristic, then random" in command("replay").out


def test_a_rematch_has_the_same_players_and_rules_and_new_deals(command, home):
    start = ["play", "random", "--mode", "random", "--match", "point", "--seed", 1]
    turns = command(*start, text="\n" * 99).out.count("Pick a card")
    result = command(*start, text="\n" * turns + "n\nru\ny\n")
    _, first, second = records(home)
    assert ("Play a rematch?" in result.out, "Сыграть реванш?" in result.out, result.code) == (True, True, 0)
    assert [first[key] == second[key] for key in ("players", "rules", "seed")] == [True, True, False]


def test_on_one_screen_every_point_starts_covered(command, one_match_only):
    shown = command("play", "human", "--match", "game", "--seed", 1, text=EVERY_SHOT * 60).out
    points = re.split("misses: |has an empty", shown)[:-1]
    assert len(points) >= 4
    assert all("types ok" in point.split("left [")[0].split("right [")[0] for point in points)


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such modes")
def test_the_data_folder_is_for_its_owner_alone_and_a_mode_that_they_set_is_kept(command, home):
    umask = os.umask(0o022)
    command("play", "rival", "--record", "match.json")
    command("play", "--mode", "random", text="\n")
    command("replay")
    os.umask(umask)
    made = [Path("match.json"), home, *home.rglob("*")]
    assert {path.stat().st_mode & 0o777 for path in made} == {0o600, 0o700}

    (record,) = home.glob("matches/*")
    record.chmod(0o640)
    before = record.read_bytes()
    command("play", "--resume", text="\n")
    assert (record.stat().st_mode & 0o777, record.read_bytes() != before) == (0o640, True)
