import pytest

from card_tennis_agents import solve
from card_tennis_agents.solvers.solve import POOLING_ERROR, server_value
from card_tennis_env import Rules


@pytest.mark.parametrize(
    ("options", "value"),
    [
        ({}, 0.64794),
        ({"surface": "hard"}, 0.64794),
        ({"surface": "grass"}, 0.59246),  # 800 million simulated points gave 0.59246 ± 0.00004
        ({"ranks": 9, "ties": "good"}, 0.62464),
        ({"ranks": 9, "ties": "good", "surface": "grass"}, 0.56206),
    ],
)
def test_random_mode(options, value):
    assert solve(Rules(mode="random", **options)).server_value.value == pytest.approx(value, abs=5e-6)


def test_pooling_rare_rallies_stays_within_its_tolerance():
    first, second = (server_value(Rules(mode="random", surface="grass"), phase) for phase in (0.1, 0.7))
    assert 0 < abs(first - second) < POOLING_ERROR
