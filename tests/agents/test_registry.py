import pytest

from card_tennis_agents import evaluate, load
from card_tennis_env import CardTennisError, Rules

AGENTS = """
import numpy as np
class Lowest:
    def __init__(self, rules, seed): pass
    def act(self, observation): return observation["action_mask"].argmax()
class Illegal(Lowest):
    def act(self, observation): return observation["action_mask"].argmin()
class NotANumber(Lowest):
    def probabilities(self, observations, masks): return masks * np.nan
class Broken(Lowest):
    def act(self, observation): return 1 / 0
"""


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("own_agents:Illegal", "own_agents:Illegal chose the illegal action.*holding"),
        ("own_agents:NotANumber", "own_agents:NotANumber.*NaN.*holding"),
        ("own_agents:Broken", "own_agents:Broken failed holding.*ZeroDivisionError.*line 11"),
        ("own_agents:Absent", "no function or class called Absent"),
        ("absent:make", "could not be imported"),
        ("champin", "Did you mean champion"),
    ],
)
def test_a_faulty_agent_is_named(tmp_path, monkeypatch, name, why):
    (tmp_path / "own_agents.py").write_text(AGENTS)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(CardTennisError, match=why):
        evaluate(load(name), load("own_agents:Lowest"), Rules())


def test_an_agent_of_ones_own_has_no_fallback(tmp_path, monkeypatch):
    (tmp_path / "own_agents.py").write_text(AGENTS)
    monkeypatch.syspath_prepend(tmp_path)
    assert load("own_agents:Lowest").fallback is None
