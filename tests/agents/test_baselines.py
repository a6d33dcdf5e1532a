import numpy as np
import pytest

from card_tennis_agents import Policy, evaluate, load
from card_tennis_agents.positions import example_positions
from card_tennis_env import Rules, decode_action, observe
from helpers import dealt, hit

# The server's share of points, on clay and on grass. Hard is as clay.
SERVER_WINS = {
    ("random", "random"): (0.649, 0.593),
    ("heuristic", "random"): (0.881, 0.889),
    ("random", "heuristic"): (0.377, 0.287),
    ("heuristic", "heuristic"): (0.690, 0.715),
}


@pytest.mark.parametrize("precision", [0.004, pytest.param(0.001, marks=pytest.mark.slow)])
@pytest.mark.parametrize("surface", ["clay", "grass", "hard"])
@pytest.mark.parametrize("players", [("random", "random"), ("heuristic", "random"), ("heuristic", "heuristic")])
def test_the_servers_share_of_points(players, surface, precision):
    rules = Rules(surface=surface)
    result = evaluate(*(load(name, rules) for name in players), rules, precision=precision, matches=0)
    serving, receiving = result.serve_win_rate, result.return_win_rate
    own, others = (SERVER_WINS[order][surface == "grass"] for order in (players, players[::-1]))
    assert serving.value == pytest.approx(own, abs=0.001 + serving.margin)
    assert receiving.value == pytest.approx(1 - others, abs=0.001 + receiving.margin)


def choices(match):
    vector, mask = observe(match.view(match.mover)).values()
    probabilities = load("heuristic", match.rules).probabilities(vector[None], mask[None])[0]
    return {decode_action(match.rules, action): probabilities[action] for action in np.flatnonzero(probabilities)}


def test_heuristic_gives_up_its_worst_serve_and_aims_at_the_shorter_hand():
    match = dealt("KS 2S 3S 5S 6S 7S 4H 9H QH 2H 3H 5H")
    hit(match, "K")
    assert choices(match) == {(0, 4, 0): 1}


def test_heuristic_picks_evenly_among_equals():
    # Only one rank answers a king, and only one an ace.
    assert choices(dealt("KS KH 3S AS 6S 7S")) == {(*card, aim): 0.25 for card in ((0, 13), (1, 14)) for aim in (0, 1)}


def test_random_draws_as_any_policy_does():
    quick, plain = load("random", seed=1), load("random", seed=1)
    positions = [
        {"observation": vector, "action_mask": mask} for vector, mask in zip(*example_positions(Rules()), strict=True)
    ]
    assert [quick.act(position) for position in positions] == [Policy.act(plain, position) for position in positions]
