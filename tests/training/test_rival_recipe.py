import numpy as np
import pytest
import torch

from card_tennis_agents import evaluate, load
from card_tennis_agents.habits.model import Habitual
from card_tennis_agents.habits.rival import Rival
from card_tennis_env import Rules, layout
from card_tennis_training.rival import train_rival
from card_tennis_training.tree_learner.contest import sample_contest
from plain_values import serve_values


def test_a_contests_values_are_the_textbooks():
    rules = Rules(ranks=4, hand_size=1, ties="good")
    lopsided = Habitual(load("heuristic", rules), {"aims_left": 0.7})

    seen = []

    def learner(observations, masks):
        seen.append(observations)
        return torch.from_numpy(lopsided.probabilities(observations, masks)).log()

    size, generator = 10**7, np.random.default_rng(0)  # so large that every reply is drawn
    (*_, serves), returns = sample_contest(rules, (learner, lopsided.probabilities), size, generator, focus=0.25)
    expected = serve_values(lopsided, rules)
    hands = layout(rules).part(seen[0], "hands")
    assert serves.wins.numpy() == pytest.approx(np.array([expected[row.tobytes()] for row in hands]), abs=1e-5)
    assert not returns


@pytest.mark.slow
def test_a_short_run_makes_a_rival_that_wins_more_than_the_champion(tmp_path):
    rules = Rules(ties="good")
    train_rival(rules, tmp_path / "mine", updates=150)
    rival = Rival(rules, load("champion", rules), tmp_path / "mine")
    champions = evaluate(load("champion", rules), load("heuristic", rules), rules, precision=0.002, matches=0)
    rivals = evaluate(rival, load("heuristic", rules), rules, precision=0.01, matches=0)
    assert rivals.point_win_rate.low > champions.point_win_rate.high
    assert load(tmp_path / "mine_punisher.onnx").rules == rules
