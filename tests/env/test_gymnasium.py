import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from card_tennis_agents import load
from card_tennis_env import IllegalAction


def episode(env, seed):
    env.reset(seed=seed)
    seen, over = [], False
    while not over:
        vector, reward, over, _, info = env.step(env.action_masks().argmax())
        seen.append((vector.tobytes(), reward))
    return seen, info


@pytest.mark.filterwarnings("ignore:An illegal action forfeits")
@pytest.mark.parametrize("options", [{}, {"mode": "random"}, {"refill": True, "seat": "player_1"}], ids=str)
def test_gymnasiums_own_check(options):
    check_env(gymnasium.make("CardTennis-v0", **options))


def test_a_seed_reseeds_the_opponent_and_the_loser_pays():
    env = gymnasium.make("CardTennis-v0", opponent=load("heuristic"), match="set")
    seen, info = episode(env, 3)
    assert seen == episode(env, 3)[0] != episode(env, 4)[0]
    assert (info["winner"], sum(reward for _, reward in seen)) == ("player_1", -1)


def test_an_illegal_action_forfeits_and_warns_once(recwarn):
    env = gymnasium.make("CardTennis-v0")
    for seed in range(2):
        env.reset(seed=seed)
        _, reward, terminated, _, info = env.step(env.action_masks().argmin())
        assert (reward, terminated, "illegal_action" in info) == (-1, True, True)
    assert len(recwarn) == 1


def test_strict_envs_raise():
    for env in (
        gymnasium.make("CardTennis-v0", on_illegal="raise"),
        gymnasium.make_vec("CardTennis-v0", 2, on_illegal="raise"),
    ):
        env.reset(seed=0)
        with pytest.raises(IllegalAction):
            env.step(env.action_masks().argmin(axis=-1))


def test_make_vec_runs_on_the_batch_engine():
    envs = gymnasium.make_vec("CardTennis-v0", 64, opponent=load("heuristic"), match="game", seat="player_1")
    assert envs.metadata["autoreset_mode"] == gymnasium.vector.AutoresetMode.SAME_STEP
    counted = gymnasium.wrappers.vector.DictInfoToList(envs)
    counted.reset(seed=0)
    results = []
    for _ in range(60):
        vectors, rewards, done, _, infos = counted.step(envs.action_masks().argmax(axis=1))
        assert vectors in envs.observation_space
        assert ["final_obs" in info for info in infos] == list(done) == list(rewards != 0)
        results += list(rewards[done])
    assert -1 < np.mean(results) < -0.5


def test_a_vector_env_forfeits_only_the_illegal_game():
    envs = gymnasium.make_vec("CardTennis-v0", 2)
    envs.reset(seed=0)
    masks = envs.action_masks()
    with pytest.warns(UserWarning, match="forfeits"):
        _, rewards, done, _, _ = envs.step(np.array([masks[0].argmax(), masks[1].argmin()]))
    assert (list(rewards), list(done), envs.action_masks()[1].any()) == ([0, -1], [False, True], True)


def test_gymnasiums_own_vector_env_takes_our_infos():
    envs = gymnasium.make_vec("CardTennis-v0", 4, vectorization_mode="sync", match="game")
    _, infos = envs.reset(seed=0)
    for _ in range(30):
        *_, infos = envs.step(infos["action_mask"].argmax(axis=1))
    assert infos["last_point"]["_winner"].any()


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_an_opponent_for_other_rules_is_refused(make):
    with pytest.raises(ValueError, match="surface=clay, not grass"):
        make("CardTennis-v0", opponent=load("champion"), surface="grass")
