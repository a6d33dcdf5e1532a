"""Agents that remember, edit their input, or never finish a match."""

import random
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from card_tennis_agents import evaluate, load, tournament
from card_tennis_agents.baselines import Heuristic
from card_tennis_agents.positions import example_positions
from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.seat import Seat

RULES = Rules(match="tiebreak")


class Scorekeeper:
    """Fails unless it sees every point of one match after another, each from love-all and after a reset."""

    def __init__(self):
        self.points = None

    def reset(self, seed):
        self.points = 0

    def act(self, observation):
        plan, vector = layout(RULES), observation["observation"]
        points = round(10 * plan.part(vector, "points").sum())
        new_game = points == 0 and plan.part(vector, "games").any()
        folded = points >= 6 and self.points - points in (1, 3)
        assert points - self.points in (0, 1) or new_game or folded
        self.points = points
        return observation["action_mask"].argmax()


def with_a_lock():
    agent = Scorekeeper()
    agent.lock = threading.Lock()
    return agent


def in_a_closure():
    agent = Scorekeeper()
    return SimpleNamespace(act=lambda observation: agent.act(observation), reset=lambda seed: agent.reset(seed))


@pytest.mark.parametrize("make", [Scorekeeper, with_a_lock, in_a_closure])
def test_an_agent_that_only_acts_sees_whole_matches_in_order(make):
    result = evaluate(make(), load("random"), RULES, precision=0.5, matches=130)
    assert (result.matches, result.match_odds is None) == (130, False)


def test_it_does_in_a_tournament_too():
    assert len(tournament({"mine": Scorekeeper(), "random": load("random")}, RULES, points=10_000)) == 2


class Unseeded:
    def __init__(self, generator):
        self.generator = generator

    def act(self, observation):
        legal = np.flatnonzero(observation["action_mask"])
        return legal[int(self.generator.random() * len(legal))]


@pytest.mark.parametrize("generator", [random.Random(0), np.random.default_rng(0), np.random.RandomState(0)], ids=type)
def test_copies_of_an_agent_that_takes_no_seed_do_not_draw_alike(generator):
    same_position = [rows[:1].repeat(50, axis=0) for rows in example_positions(RULES)]
    actions = Seat(Unseeded(generator), RULES, 50).choose(np.arange(50), *same_position, np.random.default_rng(0))
    assert len(set(actions)) > 4


def test_a_batch_says_so_if_it_cannot_keep_the_matches_apart():
    with pytest.warns(UserWarning, match="cannot be copied"):
        Seat(with_a_lock(), RULES, 2)


class Scribbler(Heuristic):
    ignores_score = True

    def probabilities(self, observations, masks):
        probabilities = super().probabilities(observations, masks)
        observations[:], masks[:] = 0, 0
        return probabilities


def test_an_agent_that_edits_its_input_harms_nothing():
    before = example_positions(RULES)
    results = [
        evaluate(kind(RULES), load("random"), RULES, precision=0.5, matches=0) for kind in (Scribbler, Heuristic)
    ]
    assert results[0] == results[1]
    np.testing.assert_equal(example_positions(RULES), before)


class FirstCard:
    def act(self, observation):
        return observation["action_mask"].argmax()

    def probabilities(self, observations, masks):
        return np.eye(masks.shape[1])[masks.argmax(axis=1)]


@pytest.fixture
def early_cut_off(monkeypatch):
    monkeypatch.setattr("card_tennis_agents.measure.duel.MOST_POINTS", 500)


def test_a_match_that_never_ends_is_cut_off_and_counts_as_drawn(early_cut_off):
    result = evaluate(FirstCard(), FirstCard(), Rules(ranks=3, refill=True), precision=0.1)
    assert 0 < result.cut_off <= result.matches < 2048
    assert result.match_win_rate.value == 0.5


def test_a_tournament_names_the_pair_that_never_finishes(early_cut_off):
    with pytest.raises(CardTennisError, match=r"ann and bob cannot be rated: \d+ of their matches"):
        tournament({"ann": FirstCard(), "bob": FirstCard()}, Rules(ranks=3, refill=True), points=10_000)
