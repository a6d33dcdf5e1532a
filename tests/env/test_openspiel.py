import pyspiel
import pytest
from open_spiel.python import policy
from open_spiel.python.algorithms import exploitability

import card_tennis_env.openspiel  # noqa: F401
from card_tennis_agents import load
from card_tennis_agents.measure.exploit import exploit
from card_tennis_env import Rules, observe


@pytest.mark.parametrize("name", ["card_tennis", "card_tennis(surface=grass,ranks=4,hand_size=2,open_hands=True)"])
def test_openspiels_random_simulation(name):
    pyspiel.random_sim_test(pyspiel.load_game(name), num_sims=5, serialize=True, verbose=False)


class AsPolicy(policy.Policy):
    def __init__(self, game, agent):
        super().__init__(game, [0, 1])
        self.agent = agent

    def action_probabilities(self, state, player_id=None):
        vector, mask = observe(state.match.view(state.current_player())).values()
        chances = self.agent.probabilities(vector[None], mask[None])[0]
        return {action: float(chances[action]) for action in state.legal_actions()}


@pytest.mark.parametrize("name", ["heuristic", "random"])
def test_openspiel_finds_the_same_exploitability(name):
    rules = Rules(ranks=3, hand_size=1, ties="good")
    game, agent = pyspiel.load_game("card_tennis(ranks=3,hand_size=1,ties=good)"), load(name, rules)
    theirs = exploitability.exploitability(game, AsPolicy(game, agent)) / 2  # its rewards span 2
    assert exploit(agent, rules).value.value == pytest.approx(theirs, abs=1e-6)
    assert theirs > 0.001
