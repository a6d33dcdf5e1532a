import copy
import pickle

import gymnasium
import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy as policies
from open_spiel.python.algorithms.policy_aggregator import PolicyAggregator

import card_tennis_env.openspiel  # noqa: F401
from card_tennis_agents import Mixture, Policy, best_response, evaluate, exploit, from_openspiel, load
from card_tennis_env import TASKS, BatchEnv, CardTennisError, Rules, layout

SMALL = TASKS["small"]


class Aiming(Policy):
    """Plays the cards of `heuristic`, and always aims at one side."""

    def __init__(self, rules, aim):
        super().__init__(rules)
        self.heuristic, self.aim = load("heuristic", rules), aim

    def probabilities(self, observations, masks):
        by_card = self.heuristic.probabilities(observations, masks).reshape(len(masks), -1, 2).sum(axis=2)
        return (by_card[:, :, None] * np.eye(2)[self.aim]).reshape(masks.shape)


def left_or_right(rules, weights=(1, 3)):
    return Mixture([Aiming(rules, 0), Aiming(rules, 1)], weights, seed=0)


def test_it_plays_as_openspiels_aggregate_does():
    rules = Rules(ranks=3, hand_size=1, ties="good", match="point")
    game, weights = pyspiel.load_game("card_tennis", rules.unusual), [0.2, 0.5, 0.3]
    tables = [policies.TabularPolicy(game) for _ in weights]
    for seed, table in enumerate(tables):
        liking = table.legal_actions_mask * np.random.default_rng(seed).random(table.legal_actions_mask.shape) ** 4
        table.action_probability_array = liking / liking.sum(axis=1, keepdims=True)
    theirs = PolicyAggregator(game, epsilon=0).aggregate([0, 1], [tables] * 2, [weights] * 2)
    members = [from_openspiel(table, rules) for table in tables]

    states = tables[0].states
    observations = np.float32([state.information_state_tensor() for state in states])
    masks = np.int8([state.legal_actions_mask() for state in states])
    expected = from_openspiel(theirs, rules).probabilities(observations, masks)
    np.testing.assert_allclose(Mixture(members, weights).probabilities(observations, masks), expected, atol=1e-5)
    averaged = np.average([member.probabilities(observations, masks) for member in members], axis=0, weights=weights)
    assert np.abs(averaged - expected).max() > 0.2


class Recording(Policy):
    def __init__(self, rules):
        super().__init__(rules)
        self.shown = set()

    def probabilities(self, observations, masks):
        self.shown |= {(*vector, *mask) for vector, mask in zip(observations.tolist(), masks.tolist(), strict=True)}
        return masks / masks.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    "options",
    [{"ties": "good"}, {"surface": "grass"}, {"surface": "hard", "open_hands": True}, {"hand_size": 5}],
    ids=str,
)
def test_its_members_are_asked_about_the_very_positions_that_came_before(options):
    rules, generator = Rules(ranks=7, **options), np.random.default_rng(0)
    played, member, heuristic = Recording(rules), Recording(rules), load("heuristic", rules)
    env = BatchEnv(64, **rules.options)
    step = env.reset()
    for _ in range(30):
        played.probabilities(step.observation, step.action_mask)
        Mixture([member], [1]).probabilities(step.observation, step.action_mask)
        liking = heuristic.probabilities(step.observation, step.action_mask)
        step = env.step((liking * generator.random(liking.shape)).argmax(axis=1))
    assert member.shown == played.shown


def test_what_it_wins_is_the_weighted_mean_of_what_its_members_win():
    members, against = [load("heuristic", SMALL), load("random")], load("heuristic", SMALL)
    rates = [
        evaluate(agent, against, SMALL, precision=0.003, matches=0).point_win_rate.value
        for agent in (*members, Mixture(members, [3, 1]))
    ]
    assert rates[2] == pytest.approx(0.75 * rates[0] + 0.25 * rates[1], abs=0.004)


@pytest.mark.slow
def test_its_exploitability_is_what_its_best_response_wins_from_the_members_one_by_one():
    """The average of their probabilities has 0.174."""
    mixture = left_or_right(SMALL, (1, 1))
    assert exploit(mixture, SMALL).value == pytest.approx([0.1402] * 3, abs=1e-4)
    response = best_response(mixture, SMALL)
    rates = [evaluate(response, one, SMALL, precision=0.005, matches=0).point_win_rate.value for one in mixture.agents]
    assert np.mean(rates) - 0.5 == pytest.approx(0.1402, abs=0.005)


@pytest.mark.parametrize("rules", [Rules(ties="good"), Rules(ties="good", refill=True)], ids=["usual", "refill"])
def test_as_an_opponent_it_keeps_one_member_for_a_point_and_draws_again_for_the_next(rules):
    env = gymnasium.make_vec("CardTennis-v0", 200, opponent=left_or_right(rules), **rules.options)
    (observations, info), heuristic, aims = env.reset(seed=0), load("heuristic", rules), []
    for _ in range(40):
        actions = heuristic.probabilities(observations, info["action_mask"]).argmax(axis=1)
        observations, *_, info = env.step(actions)
        aims.append(layout(rules).part(observations, "shot_aims")[:, ::2])  # [game, its shots in this point]
    left, right = (np.array(aims) < 0).any(axis=2), (np.array(aims) > 0).any(axis=2)
    assert np.count_nonzero(np.array(aims)[..., 1]) > 500
    assert not (left & right).any()
    assert left.sum() / (left | right).sum() == pytest.approx(0.25, abs=0.03)
    assert (left.any(axis=0) & right.any(axis=0)).mean() > 0.9


@pytest.mark.parametrize("options", [{}, {"refill": True}, {"mode": "random"}], ids=str)
def test_it_plays_a_single_environment_and_can_be_copied(options):
    rules = Rules(match="game", **options)
    mixture = Mixture([load("random"), load("heuristic", rules)], np.array([0.5, 0.5]))
    env = gymnasium.make("CardTennis-v0", opponent=pickle.loads(pickle.dumps(copy.deepcopy(mixture))), **rules.options)
    (_, info), done = env.reset(seed=0), False
    while not done:
        _, reward, done, _, info = env.step(info["action_mask"].argmax())
    assert reward in (-1, 1)


@pytest.mark.parametrize("rules", [SMALL, Rules(refill=True)])
def test_it_is_measured_as_sparingly_as_its_slowest_member(rules):
    slow = load("heuristic", rules)
    slow.affordable_points = 1000
    assert Mixture([load("random", rules), slow], [1, 1]).affordable_points == 1000


class FirstCard:
    def act(self, observation):
        return observation["action_mask"].argmax()


@pytest.mark.parametrize(
    ("agents", "weights", "why"),
    [
        ([load("random")] * 2, [1, -0.1], "not negative"),
        ([load("random")] * 2, [0, 0], "not all 0"),
        ([load("random")] * 2, [1, np.nan], "finite"),
        ([load("random")] * 2, [1], "each of the 2 agents"),
        ([load("random")] * 2, ["1", "2"], "each of the 2 agents"),
        ([load("random")] * 2, [[1], [1, 2]], "each of the 2 agents"),
        ([], [], "list of agents"),
        (load("random"), [1], "list of agents"),
        (["heuristic"], [1], "has none"),
        ([load("heuristic"), load("heuristic", SMALL)], [1, 1], "was made for ties=good"),
        ([load("random"), FirstCard()], [1, 1], "FirstCard has no probabilities"),
    ],
)
def test_bad_input_gets_its_cause(agents, weights, why):
    with pytest.raises(CardTennisError, match=why):
        Mixture(agents, weights)
