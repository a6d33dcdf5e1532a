"""The public VecEnv for Stable-Baselines3."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from stable_baselines3.common import env_util
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack

from card_tennis_agents import load
from card_tennis_env import CardTennisError, IllegalAction, Rules, layout
from card_tennis_training import make_vec_env


def first_legal(env):
    return np.argmax(env.env_method("action_masks"), axis=1)


@pytest.mark.parametrize("seat", ["player_0", "player_1"])
def test_it_plays_the_matches_of_gymnasiums_vector_env(seat):
    env = make_vec_env(8, "heuristic", seed=3, seat=seat, match="game")
    other = gymnasium.make_vec("CardTennis-v0", 8, opponent=load("heuristic"), seat=seat, match="game")
    np.testing.assert_equal(env.reset(), other.reset(seed=3)[0])
    ended = 0
    for _ in range(40):
        actions = first_legal(env)
        *ours, infos = env.step(actions)
        *theirs, _, others = other.step(actions)
        np.testing.assert_equal(ours, theirs)
        assert ["terminal_observation" in info for info in infos] == list(ours[2])
        for game in np.flatnonzero(ours[2]):
            np.testing.assert_equal(infos[game]["terminal_observation"], others["final_obs"][game])
            assert (infos[game]["winner"] == seat) == (infos[game]["episode"]["r"] == 1)
            ended += 1
    assert ended > 16


@pytest.mark.filterwarnings("error")
def test_a_wrapper_that_needs_the_terminal_observation_gets_it():
    env = VecFrameStack(make_vec_env(4, match="point"), 2)
    env.reset()
    infos = [info for _ in range(5) for info in env.step(first_legal(env))[3]]
    assert {info["terminal_observation"].shape for info in infos if "episode" in info} == {(176,)}


def test_options_reach_each_games_next_reset():
    env, plan = make_vec_env(2), layout(Rules())
    env.set_options([{"server": "player_0", "decks": ["AS AH AD"]}, {"server": "player_1"}])
    vectors = env.reset()
    assert (plan.part(vectors, "serving").tolist(), plan.part(vectors, "hands")[0, 0, -1]) == ([[1], [0]], 3)
    assert plan.part(env.reset(), "hands")[0, 0, -1] < 3


def test_indices_choose_games():
    env = make_vec_env(3, surface="grass")
    env.reset()
    env.set_attr("label", "a")
    env.set_attr("label", "b", indices=1)
    assert env.get_attr("label") == ["a", "b", "a"]
    assert env.get_attr("rules", [0, 2]) == [Rules(surface="grass")] * 2
    np.testing.assert_equal(env.env_method("action_masks", indices=[2, 0]), list(env.action_masks()[[2, 0]]))
    assert (env.has_attr("action_masks"), env.has_attr("envs")) == (True, False)
    with pytest.raises(CardTennisError, match="from -3 to 2"):
        env.get_attr("rules", 3)
    with pytest.raises(AttributeError, match="no reset of their own"):
        env.env_method("reset", indices=0)


def test_the_opponent_may_be_a_path_and_can_be_changed_for_all_games(tmp_path):
    (tmp_path / "bot.onnx").write_bytes(load("champion").model)
    env, heuristic = make_vec_env(2, tmp_path / "bot.onnx"), load("heuristic")
    assert env.get_attr("opponent")[0].name.endswith("bot.onnx")
    env.set_attr("opponent", heuristic)
    assert env.get_attr("opponent") == [heuristic] * 2
    with pytest.raises(CardTennisError, match="one opponent"):
        env.set_attr("opponent", heuristic, indices=0)


@pytest.mark.parametrize("make", [partial(env_util.make_vec_env, "CardTennis-v0"), make_vec_env], ids=["sb3", "ours"])
def test_env_method_changes_the_opponent(make):
    class Resigner:
        def act(self, observation):
            raise NotImplementedError

    env = make(2)
    env.reset()
    env.env_method("set_opponent", Resigner())
    with pytest.raises(NotImplementedError):
        [env.step(first_legal(env)) for _ in range(5)]


def test_an_illegal_action_raises_unless_it_is_to_forfeit():
    strict, lenient = make_vec_env(2), make_vec_env(2, on_illegal="forfeit")
    strict.reset(), lenient.reset()
    actions = np.array([first_legal(strict)[0], -1])
    with pytest.raises(IllegalAction, match='on_illegal="forfeit"'):
        strict.step(actions)
    with pytest.warns(UserWarning, match="forfeits"):
        _, rewards, _, infos = lenient.step(actions)
    assert (list(rewards), ["illegal_action" in info for info in infos]) == ([0, -1], [False, True])


@pytest.mark.slow
def test_the_id_with_its_module_works_in_subprocesses():
    env = env_util.make_vec_env("card_tennis_env:CardTennis-v0", 1, seed=0, vec_env_cls=SubprocVecEnv)
    env.reset()
    assert env.step(first_legal(env))[0].shape == (1, 88)
    env.close()
