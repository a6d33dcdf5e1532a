import pytest

from card_tennis_agents import evaluate, load
from card_tennis_env import CardTennisError, Rules

GUESTS = """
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
        ("guests:Illegal", "guests:Illegal chose the illegal action.*holding"),
        ("guests:NotANumber", "guests:NotANumber.*NaN.*holding"),
        ("guests:Broken", "guests:Broken failed holding.*ZeroDivisionError.*line 11"),
        ("guests:Absent", "no function or class called Absent"),
        ("absent:make", "could not be imported"),
        ("champin", "Did you mean champion"),
    ],
)
def test_a_faulty_agent_is_named(tmp_path, monkeypatch, name, why):
    (tmp_path / "guests.py").write_text(GUESTS)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(CardTennisError, match=why):
        evaluate(load(name), load("guests:Lowest"), Rules())
