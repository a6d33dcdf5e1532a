import pytest

from card_tennis_agents import exploit, load, solve
from card_tennis_agents.solvers.equilibrium import SOLVABLE, size_of
from card_tennis_env import CardTennisError, Rules


@pytest.mark.parametrize(
    ("hand_size", "surface", "value"),
    [
        (1, "clay", 0.676190),
        (1, "grass", 0.676190),
        (2, "clay", 0.670991),
        (2, "hard", 0.670991),
        (2, "grass", 0.751969),
    ],
)
def test_small_decks(hand_size, surface, value):
    rules = Rules(ranks=4, hand_size=hand_size, surface=surface)
    found = solve(rules).server_value
    assert found.low - 1e-6 < value < found.high + 1e-6 < found.low + 1.01e-4
    assert exploit(load("equilibrium", rules), rules).value.value == pytest.approx(found.margin, abs=1e-6)


@pytest.mark.parametrize(
    "options",
    [{}, {"ranks": 4, "hand_size": 2, "refill": True}, {"ranks": 4, "hand_size": 4}, {"ranks": 3, "ties": "good"}],
)
def test_a_large_game_is_refused_with_the_sizes_that_fit(options):
    with pytest.raises(CardTennisError, match="--hand-size 1 with --ranks up to 13"):
        solve(Rules(**options))


@pytest.mark.parametrize(
    ("hand_size", "ties", "ranks"), [(1, "good", 13), (2, "miss", 6), (2, "good", 5), (3, "miss", 4)]
)
def test_the_sizes_said_to_fit_do(hand_size, ties, ranks):
    assert size_of(Rules(hand_size=hand_size, ties=ties, ranks=ranks, surface="grass")) <= SOLVABLE
