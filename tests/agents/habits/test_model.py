from contextlib import nullcontext

import numpy as np
import pytest

from card_tennis_agents import load
from card_tennis_agents.habits.model import HABITS, Choices, Habitual, keeping
from card_tennis_agents.habits.population import HELD_OUT, TRAINING, TRAINING_HABITS
from card_tennis_agents.measure.declarations import CheckedAgent
from card_tennis_agents.positions import example_positions
from card_tennis_env import CardTennisError, Rules

TIES = Rules(ties="good")


@pytest.mark.parametrize("rules", [TIES, Rules(surface="hard")])
def test_the_textbook_players_cards_are_the_heuristics(rules):
    positions = example_positions(rules)
    own = Habitual(load("champion", rules), TRAINING["textbook"].style).probabilities(*positions)
    can_reply = Choices(rules, *positions).good.any(axis=1)
    assert (own * (load("heuristic", rules).probabilities(*positions) == 0))[can_reply].max() < 1e-5


@pytest.mark.parametrize("name", sorted(set(HABITS) - {"slips"}))
def test_a_habits_strength_is_the_share_of_turns_that_it_decides(name):
    champion, positions = load("champion", TIES), [rows[::7] for rows in example_positions(TIES)]
    kept = keeping(name, Choices(TIES, *positions))
    rows = kept.any(axis=1)
    usual, bent = (agent.probabilities(*positions) for agent in (champion, Habitual(champion, {name: 0.6})))
    assert rows.sum() > 20
    assert (bent * kept).sum(axis=1)[rows] == pytest.approx(0.6 + 0.4 * (usual * kept).sum(axis=1)[rows], abs=1e-5)
    assert bent[~rows] == pytest.approx(usual[~rows])
    assert np.allclose(bent.sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("refill", [False, True])
def test_a_player_with_habits_ignores_the_score_only_if_its_champion_does(refill):
    assert Habitual(load("champion", Rules(refill=refill)), {"aims_left": 1}).ignores_score is not refill


@pytest.mark.parametrize("name", HABITS)
def test_a_player_declares_that_it_treats_left_and_right_alike_exactly_when_it_does(name):
    player = Habitual(load("champion", TIES), {name: 1})
    checked = CheckedAgent(player, TIES, symmetric=True, whole=True)
    checked.probabilities(*(rows[::7] for rows in example_positions(TIES)))
    with nullcontext() if player.left_right_symmetric else pytest.raises(CardTennisError, match="mirror image"):
        checked.check()


def test_the_held_out_half_has_kinds_of_habit_that_the_training_half_lacks():
    assert len(HELD_OUT) == len(TRAINING)
    assert {name for one in HELD_OUT.values() for name in one.style} - set(TRAINING_HABITS)
