import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy as policies

import card_tennis_env.openspiel  # noqa: F401
from card_tennis_agents import exploit, from_openspiel, load
from card_tennis_agents.positions import example_positions
from card_tennis_env import CardTennisError, Rules, layout

TINY = Rules(ranks=3, hand_size=1, ties="good")


def game_for(rules):
    return pyspiel.load_game("card_tennis", rules.unusual)


class Spy:
    """Plays the first legal action, with a weight that is not 1, and keeps what it was shown."""

    def __init__(self):
        self.seen = []

    def action_probabilities(self, state):
        self.seen.append(state.information_state_tensor())
        return {state.legal_actions()[0]: 0.25}


@pytest.mark.parametrize(
    "rules", [Rules(), TINY, Rules(ranks=3, ties="good"), Rules(surface="grass", open_hands=True)], ids=str
)
def test_the_policy_is_shown_the_very_position_at_love_all(rules):
    observations, masks = (rows[::61] for rows in example_positions(rules))
    spy = Spy()
    chances = from_openspiel(spy, rules).probabilities(observations, masks)
    np.testing.assert_array_equal(np.float32(spy.seen), layout(rules).at_love_all(observations))
    np.testing.assert_array_equal(chances, np.eye(masks.shape[1])[masks.argmax(axis=1)])


@pytest.mark.slow
def test_a_solver_from_cpp_is_as_exploitable_as_openspiel_says():
    game = game_for(TINY)
    solver = pyspiel.CFRPlusSolver(game)
    solver.evaluate_and_update_policy()
    solver.evaluate_and_update_policy()
    policy = solver.tabular_average_policy()
    theirs = pyspiel.exploitability(game, policy) / 2  # its rewards span 2
    assert exploit(from_openspiel(policy, TINY), TINY).value.value == pytest.approx(theirs, abs=1e-6)
    assert 0.001 < theirs < exploit(load("random", TINY), TINY).value.value - 0.001


def test_a_holding_that_the_rally_rules_out_is_played_evenly():
    rules = Rules(ranks=4, hand_size=2)
    observations, masks = example_positions(rules)
    plan = layout(rules)
    row = np.flatnonzero((plan.part(observations, "shot_ranks") > 0).sum(axis=1) == 1)[0]
    observation, spy = observations[[row]], Spy()
    plan.part(observation, "hands")[0] = 2 * plan.part(observation, "ball")  # four more of the served rank
    chances = from_openspiel(spy, rules).probabilities(observation, masks[[row]])
    assert not spy.seen
    np.testing.assert_allclose(chances[0], masks[row] / masks[row].sum())


@pytest.mark.parametrize(
    ("policy", "rules", "message"),
    [
        (lambda: "cfr", TINY, "has none"),
        (Spy, Rules(refill=True), "no option refill"),
        (Spy, Rules(mode="random"), "no option mode"),
        (lambda: policies.UniformRandomPolicy(game_for(TINY)), TINY.replace(ties="miss"), "ties=good, not miss"),
        (lambda: policies.UniformRandomPolicy(pyspiel.load_game("kuhn_poker")), TINY, "made for kuhn_poker"),
    ],
)
def test_what_does_not_fit_is_refused(policy, rules, message):
    with pytest.raises(CardTennisError, match=message):
        from_openspiel(policy(), rules)


@pytest.mark.parametrize("table", [{}, {"player 0": [(0, 1.0)]}])
def test_a_table_without_the_position_is_named(table):
    agent = from_openspiel(pyspiel.TabularPolicy(table), TINY)
    with pytest.raises(CardTennisError, match=r"TabularPolicy .* holding .* Check that it was trained on"):
        agent.probabilities(*example_positions(TINY))
