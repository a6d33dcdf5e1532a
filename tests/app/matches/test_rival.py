import re
import shutil
from base64 import b64decode

import numpy as np
import pytest

from card_tennis_agents.habits.model import HABITS
from card_tennis_agents.habits.rival import OF_ALL_HABITS, OF_TRAINING_HABITS, Rival
from card_tennis_app.matches import opening
from card_tennis_app.matches.record import HUMAN
from card_tennis_app.matches.rival import Rivalry, remark
from card_tennis_app.matches.session import Session, packed
from card_tennis_app.matches.store import Store
from card_tennis_app.matches.wording import habit_in_words, how_often
from card_tennis_env import Rules, Side
from helpers import SAMPLES
from people import LEFTY, play_on, played

SET, PRIOR = Rules(match="set"), OF_ALL_HABITS.prior


def says(session):
    return remark(session, str.format)


def ends_on_the_rivals_shot(match):
    return match.steps[-1].point and match.steps[-1].hitter == 1


def new_match(rules=SET):
    return opening.start(Store(), rules, ["rival"], 5, None)


def beliefs(session):
    return session.agent_in(1).state(session.history, len(session.steps))


def knows_of_the_habit(session):
    """Surer than a fresh rival by far, though it may not be sure enough to speak."""
    return beliefs(session) @ (OF_ALL_HABITS.strengths[:, list(HABITS).index("aims_left")] > 0) > 0.7


@pytest.mark.parametrize("players", [[HUMAN, "rival"], ["Rival", HUMAN]])
def test_between_games_it_names_a_habit_with_the_persons_real_count(players):
    match = played(Rules(ties="good"), players, {"aims_left": 0.9}, until=says)
    line, own = says(match), [step for step in match.steps if step.hitter == match.owner]
    aims = [step.shot.aim for step in own if not (step.point and step.point.reason == "miss")]
    assert re.fullmatch(rf"Rival: “You aim left [a-z ]+\.” \({aims.count(Side.LEFT)} of {len(aims)}\)", line)
    assert match.match.score.points == (0, 0)

    play_on(match, LEFTY, until=lambda match: match.view(0).shots)
    assert says(match) == says(Session.open(match.path)) == line
    assert says(play_on(match, LEFTY, until=lambda match: any(match.match.score.points))) is None


@pytest.mark.parametrize("believed", [[], ["aims_right"]])
def test_it_says_nothing_of_a_habit_that_it_ignores_or_that_the_shots_belie(monkeypatch, believed):
    monkeypatch.setattr(Rival, "noticed", lambda self, state: believed)
    assert played(SET, ["rival"], LEFTY, until=says).match.mover is None


def test_it_remembers_across_matches_until_it_is_told_to_forget(command, home, monkeypatch):
    first = played(Rules(), ["rival"], LEFTY, until=says)
    second = play_on(new_match(Rules(surface="hard", ties="good")), LEFTY, until=lambda match: len(match.steps) > 9)
    assert knows_of_the_habit(second)
    second.path.write_text("damaged")
    monkeypatch.setenv("CARD_TENNIS_HOME", shutil.move(home, f"{home} moved"))
    assert "remembers you" in command("play", "rival").out
    assert knows_of_the_habit(new_match())

    assert "has forgotten" in command("play", "easy", "--forget").err
    play_on(Session.open(Store().folder / first.path.name), LEFTY, until=lambda match: not says(match))
    assert new_match().record.memory is None
    assert not knows_of_the_habit(new_match())


def test_a_resumed_record_has_the_same_rival_whatever_has_been_removed_or_forgotten(tmp_path):
    first = played(Rules(ties="good"), ["rival"], LEFTY, until=says)
    match = play_on(new_match(Rules(match="set", ties="good")), LEFTY, until=lambda match: len(match.steps) > 5)
    resumed = Session.open(shutil.copy(match.path, tmp_path / "copy.json"))
    first.path.unlink()
    Rivalry(Store()).forget()
    assert knows_of_the_habit(resumed)
    assert play_on(resumed, LEFTY).record.points == play_on(match, LEFTY).record.points


@pytest.mark.parametrize("memory", [np.ones(1), PRIOR * 0, PRIOR * np.nan, -PRIOR])
def test_a_memory_that_the_rival_cannot_hold_is_set_aside(memory):
    match = new_match()
    match.path.write_bytes(match.record._replace(memory=packed(memory)).to_bytes())
    assert np.array_equal(beliefs(Session.open(match.path)), PRIOR)


def test_a_stored_record_keeps_what_the_rival_of_its_release_had_seen(tmp_path):
    match = Session.open(shutil.copy(SAMPLES / "record-v3.json", tmp_path))
    stored = np.frombuffer(b64decode(match.record.memory), "<f4")
    now = match.agent_in(1).state(match.history, 0)
    then = stored @ OF_TRAINING_HABITS.strengths
    assert then.max() > 0.5
    known = [list(HABITS).index(name) for name in OF_TRAINING_HABITS.habits]
    assert (now @ OF_ALL_HABITS.strengths)[known] == pytest.approx(then, abs=0.1)


def test_the_terminal_has_the_line_after_a_game(command):
    match = played(Rules(), ["rival"], LEFTY, until=lambda match: says(match) and ends_on_the_rivals_shot(match))
    *earlier, last = match.record.points
    match.path.write_bytes(match.record._replace(points=[*earlier, last.rpartition(",")[0]]).to_bytes())
    assert "Хитрец: «Вы бьёте влево каждый раз»" in command("play", "--resume", "--lang", "ru").out


def test_under_other_rules_it_says_who_plays_instead(command):
    result = command("play", "rival", "--refill")
    assert (result.err, "rival (champion)" in result.out) == (
        "These rules have no rival. In its place: champion.\n",
        True,
    )


def test_every_habit_and_every_frequency_has_words():
    assert len({habit_in_words(name, str.format) for name in HABITS}) == len(HABITS)
    assert [how_often(kept, 50, str.format) for kept in (50, 49, 41, 24)] == [
        "every time",
        "nearly every time",
        "four times in five",
        "half the time",
    ]
