import numpy as np
import pytest

from card_tennis_agents import load
from card_tennis_agents.positions import example_positions
from card_tennis_env import CardTennisError, Match, Rules, observe
from card_tennis_env.seat import Seat


def opening(**options):
    return observe(Match(Rules(**options), 0, server=0).view(0))


@pytest.mark.parametrize("name", ["random", "heuristic", "easy", "champion"])
def test_gymnasiums_flat_vector_is_refused_with_the_way_out(name):
    with pytest.raises(CardTennisError, match=r'info\["action_mask"\]'):
        load(name).act(opening()["observation"])


@pytest.mark.parametrize("name", ["heuristic", "easy", "champion"])
def test_another_decks_observation_is_refused(name):
    with pytest.raises(CardTennisError, match="rules in play"):
        load(name).act(opening(ranks=9))
    with pytest.raises(CardTennisError, match="rules in play"):
        load(name).probabilities(*example_positions(Rules(ranks=9)))


@pytest.mark.parametrize("name", ["heuristic", "champion"])
@pytest.mark.parametrize("options", [{"surface": "hard"}, {"refill": True}], ids=str)
def test_other_rules_with_the_same_actions_are_refused(name, options):
    with pytest.raises(CardTennisError, match="rules in play"):
        load(name).act(opening(**options))


def test_one_position_at_a_time_draws_as_a_batch_does():
    vectors, masks = (rows[::20] for rows in example_positions(Rules()))
    agent = load("easy", seed=3)
    alone = [
        agent.act({"observation": vector, "action_mask": mask}) for vector, mask in zip(vectors, masks, strict=True)
    ]
    seat, games = Seat(agent, agent.rules, len(masks)), np.arange(len(masks))
    assert alone == seat.choose(games, vectors, masks, np.random.default_rng(3)).tolist()
