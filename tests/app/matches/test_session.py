import errno
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from card_tennis_agents import RecurrentPolicy
from card_tennis_app.matches import record as record_file
from card_tennis_app.matches import session
from card_tennis_app.matches.record import HUMAN, Record
from card_tennis_app.matches.session import Session
from card_tennis_app.matches.wording import labels, names_on_court, titles
from card_tennis_app.translation import speaker
from card_tennis_env import CardTennisError, Rules, observe
from helpers import legal


def full_disk(path, content, private):
    raise OSError(errno.ENOSPC, "No space left on device", str(path))


def play_shots(match, count):
    for _ in range(count):
        mover = match.match.mover
        match.play(mover, match.match.legal_actions[-1]) if mover in match.record.people else match.let_agent_play()


@pytest.fixture
def diarists(monkeypatch):
    """`diary:Diarist` is an agent with only `act`. These are the ones made, each with all that it was told."""
    made = []

    class Diarist:
        def __init__(self, rules, seed):
            self.told = []
            made.append(self)

        def reset(self, seed):
            self.told.append("reset")

        def act(self, observation):
            self.told.append(observation["observation"].tolist())
            return legal(observation)[0]

    monkeypatch.setitem(sys.modules, "diary", SimpleNamespace(Diarist=Diarist))
    return made


@pytest.mark.parametrize("seat", [0, 1])
def test_an_agent_with_memory_sees_its_whole_match_in_order_however_it_was_broken_off(
    tmp_path, diarists, monkeypatch, seat
):
    players, trusted = [HUMAN, HUMAN], ["diary:Diarist"]
    players[seat] = trusted[0]

    def whole_match():
        return [
            "reset",
            *(observe(one.views[seat])["observation"].tolist() for one in match.steps if one.hitter == seat),
        ]

    match = Session.start(Record.new(Rules(), players, 1), tmp_path / "match.json", trusted)
    play_shots(match, 9)
    assert diarists[0].told == whole_match()

    match = Session.open(match.path, trusted)
    play_shots(match, 9)
    assert diarists[1].told == whole_match()

    while match.match.mover != seat:
        play_shots(match, 1)
    with monkeypatch.context() as patch, pytest.raises(CardTennisError, match="disk is full"):  # noqa: PT012
        patch.setattr(record_file, "write_whole", full_disk)
        match.let_agent_play()
    diarists[1].told.clear()
    match.let_agent_play()
    assert diarists[1].told == whole_match()


class Tally(RecurrentPolicy):
    """Adds up all that it is shown, from a random start. The sum picks its shot, so another past would show."""

    def initial_states(self, count, generator):
        return generator.integers(1000, size=(count, 1))

    def probabilities_and_states(self, observations, masks, states):
        states = states + np.rint(observations * 13).astype(int).sum(axis=1, keepdims=True)
        picked = masks * (masks.cumsum(axis=1) == states % masks.sum(axis=1, keepdims=True) + 1)
        return picked, states


@pytest.mark.parametrize("players", [[HUMAN, "tally:Tally"], ["tally:Tally", HUMAN], ["tally:Tally"] * 2])
@pytest.mark.parametrize("rules", [Rules(), Rules(refill=True), Rules(mode="random")])
def test_a_recurrent_agent_plays_as_it_does_alone_however_its_match_is_broken_off(
    tmp_path, monkeypatch, players, rules
):
    monkeypatch.setitem(sys.modules, "tally", SimpleNamespace(Tally=Tally))
    match = Session.start(Record.new(rules, players, 1), tmp_path / "match.json", players)
    for _ in range(4):
        play_shots(match, 7)
        with monkeypatch.context() as patch, pytest.raises(CardTennisError, match="disk is full"):  # noqa: PT012
            patch.setattr(record_file, "write_whole", full_disk)
            play_shots(match, 1)
        play_shots(match, 4)
        match = Session.open(match.path, players)
    alone = {seat: Tally(rules, seed=1 + seat) for seat in (0, 1) if players[seat] != HUMAN}
    steps = [step for step in match.steps if step.hitter in alone]
    actions = [alone[step.hitter].act(observe(step.views[step.hitter], last_point=True)) for step in steps]
    assert [step.action for step in steps] == actions


def test_a_shot_that_cannot_be_saved_is_not_played(tmp_path, monkeypatch):
    match = Session.start(Record.new(Rules(), [HUMAN, HUMAN], 1), tmp_path / "match.json")
    with monkeypatch.context() as patch, pytest.raises(CardTennisError, match="disk is full"):  # noqa: PT012
        patch.setattr(record_file, "write_whole", full_disk)
        play_shots(match, 1)
    assert match.steps == []
    play_shots(match, 1)
    assert len(Session.open(match.path).steps) == 1


def test_nobody_plays_the_others_shot(tmp_path):
    match = Session.start(Record.new(Rules(), [HUMAN, HUMAN], 1), tmp_path / "match.json")
    with pytest.raises(CardTennisError, match="not your turn"):
        match.play(1 - match.match.mover, match.match.legal_actions[0])
    with pytest.raises(CardTennisError, match="not the computer's turn"):
        match.let_agent_play()


def test_a_match_played_on_elsewhere_is_not_overwritten(tmp_path):
    first = Session.start(Record.new(Rules(), ["random", "random"]), tmp_path / "match.json")
    Session.open(first.path).let_agent_play()
    with pytest.raises(CardTennisError, match="elsewhere"):
        first.let_agent_play()


def test_a_watched_match_is_cut_off_and_says_so(command, monkeypatch):
    monkeypatch.setattr(session, "MOST_POINTS", 3)
    result = command("play", "random", "--against", "random", "--record", "match.json")
    assert (result.code, "cut off, unfinished, after 3 points" in result.err) == (1, True)
    cut = Session.open(Path("match.json"))
    assert (len(cut.record.points), cut.steps[-1].point is not None) == (3, True)


def test_no_record_grows_too_large_to_open(tmp_path):
    nearly_full = Record.new(Rules(), [HUMAN, HUMAN], 1)._replace(started=" " * (2**20 - 600))
    match = Session.start(nearly_full, tmp_path / "match.json")
    with pytest.raises(CardTennisError, match="record would grow past"):
        play_shots(match, 100)
    assert 2**20 - 20 < Session.open(match.path).path.stat().st_size <= 2**20


def test_where_no_champion_ships_the_record_and_every_screen_name_who_plays(command):
    result = command("play", "easy", "--hand-size", 5, "--record", "home/matches/match.json")
    assert json.loads(Path("home/matches/match.json").read_text())["stand_ins"] == [None, "heuristic"]
    assert "clay, easy (heuristic)" in result.out
    assert "лёгкий (эвристика)" in command("replay", "--lang", "ru").out


@pytest.mark.parametrize(
    "players",
    [
        ["/a/runs/default/bot.onnx", "/b/runs/default/bot.onnx"],
        [
            "/runs/a-very-long-name-with-seed-1-and-more-after-it/bot.onnx",
            "/runs/a-very-long-name-with-seed-2-and-more-after-it/bot.onnx",
        ],
        [f"/bots/{'x' * 60}{end}.onnx" for end in "ab"],
    ],
)
def test_long_names_are_short_and_told_apart(players):
    first, second = labels(players)
    assert first[:-1] != second[:-1]  # by their own letters, and not by a number at the end
    assert max(len(first), len(second)) <= 22


def test_our_agents_names_read_as_names_in_the_umpires_sentences():
    record = Record.new(Rules(), ["easy", "champion"])
    assert names_on_court(record, str.format) == ["Easy Agent", "Champion Agent"]
    blind = record._replace(stand_ins=("the champion for hidden hands",) * 2)
    assert titles(blind, str.format) == ["easy (ignores open hands)", "champion (ignores open hands)"]


def test_a_users_name_is_no_template():
    record = Record.new(Rules(), [HUMAN, HUMAN])._replace(players=["/{0}.onnx", "champion"])
    assert titles(record, speaker("ru")) == ["{0}.onnx", "чемпион"]
