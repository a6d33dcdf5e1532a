import numpy as np
import pytest

from card_tennis_agents import load
from card_tennis_agents.habits.model import HABITS, Habitual
from card_tennis_agents.habits.report import ERROR, Shots, clearest, counts
from card_tennis_env import BatchEnv, Match, Rules, Side, encode_action
from card_tennis_env.agent import sample


def matches(rules, style, count, steps):
    """The first seat's shots in each of so many matches, in which both seats play in this style."""
    champion, generator = load("champion", rules), np.random.default_rng(0)
    player, games, rows = Habitual(champion, style), BatchEnv(count, **rules.options), []
    step = games.reset(seed=0)
    for _ in range(steps):
        actions = sample(player.probabilities(step.observation, step.action_mask), generator.random(count, np.float32))
        rows.append([np.array(column) for column in (step.player, step.observation, step.action_mask, actions)])
        step = games.step(actions)
    seats, *columns = (np.stack(column, axis=1) for column in zip(*rows, strict=True))
    return [Shots(champion, *(column[game, seats[game] == 0] for column in columns)) for game in range(count)]


@pytest.mark.parametrize(
    "rules", [Rules(), *(pytest.param(one, marks=pytest.mark.slow) for one in (Rules(ties="good"), Rules(refill=True)))]
)
def test_the_champion_is_found_to_have_a_habit_no_more_often_than_the_stated_error(rules):
    played = matches(rules, {}, 200, 200)
    for at_once in (1, 10):
        reports = [clearest(played[first : first + at_once]) for first in range(0, len(played), at_once)]
        assert np.mean([bool(found) for found in reports]) <= ERROR


@pytest.mark.parametrize("name", ["aims_left", "aims_across", "serves_weakest", "replies_weakest", "slips"])
def test_a_habit_is_found_with_its_strength(name):
    (found,) = [one for one in clearest(matches(Rules(), {name: 0.6}, 12, 200)) if HABITS[one.name] == HABITS[name]]
    assert found.strength == pytest.approx(0.6, abs=0.12)


def test_a_player_who_differs_from_the_champion_is_told_only_of_habits_that_the_counts_show():
    found = clearest(matches(Rules(), {"aims_left": 0.5, "aims_right": 0.5}, 12, 200))
    assert [one.name for one in found if one.kept < 1.2 * one.usual] == []


def test_a_few_shots_show_no_habit_however_odd():
    assert clearest(matches(Rules(), {"serves_weakest": 1, "aims_left": 1}, 1, 16)) == []


def test_only_shots_with_a_choice_are_counted_and_a_miss_has_no_aim():
    rules = Rules()
    match = Match(rules, server=0, decks=["4S 5S 9S 6S 7S 8S 3H 10H JH 3D 4D 5D"])
    serve = match.view(0), encode_action(rules, Side.LEFT, 9, Side.LEFT)
    match.play(serve[1])
    needless_miss = match.view(1), encode_action(rules, Side.LEFT, 3, Side.LEFT)
    found = counts([Shots.of(load("champion"), [serve, needless_miss])])
    assert {name: (one.kept, one.chances) for name, one in found.items() if one.kept} == dict.fromkeys(
        ["serves_strongest", "serves_from_left", "aims_left", "aims_straight", "slips"], (1, 1)
    )
    assert not found.keys() & {"replies_weakest", "aims_at_shorter"}
