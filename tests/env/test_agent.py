"""How any agent is asked."""

import numpy as np
import pytest

from card_tennis_agents import Policy, exploit, load
from card_tennis_env import Rules


class Scaled(Policy):
    def __init__(self, agent, scale):
        super().__init__(agent.rules)
        self.agent, self.scale = agent, scale

    def probabilities(self, observations, masks):
        return self.agent.probabilities(observations, masks) * np.float32(self.scale)


@pytest.mark.parametrize("scale", [0.9991, 1.0009])
def test_probabilities_that_are_off_by_rounding_are_measured_as_they_are_played(scale):
    agent = load("heuristic", Rules(ranks=4, hand_size=2))
    truth = exploit(agent, agent.rules).value.value
    assert exploit(Scaled(agent, scale), agent.rules).value.value == pytest.approx(truth, abs=1e-6)
