import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env

from card_tennis_agents import load
from card_tennis_env import CardTennisError, IllegalAction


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


def test_the_action_space_samples_from_the_mask():
    env = gymnasium.make("CardTennis-v0", on_illegal="raise")
    env.reset(seed=0)
    env.action_space.seed(0)
    drawn = {env.action_space.sample(env.action_masks()) for _ in range(200)}
    assert drawn == set(np.flatnonzero(env.action_masks()))


class Recorder:
    def __init__(self, fails=False):
        self.seeds, self.fails = [], fails

    def reset(self, seed):
        self.seeds.append(seed)

    def act(self, observation):
        return -1 if self.fails else observation["action_mask"].argmax()


def test_the_opponent_itself_is_reset_before_each_match():
    opponent = Recorder()
    for _ in range(2):  # a closed env gives it back
        with gymnasium.make("CardTennis-v0", opponent=opponent, match="point") as env:
            for seed in (7, None, None):
                episode(env, seed)
    assert opponent.seeds[:3] == opponent.seeds[3:]
    assert (opponent.seeds[0], len(set(opponent.seeds))) == (7, 3)


def test_nobody_plays_on_for_an_opponent_that_failed():
    env = gymnasium.make("CardTennis-v0", opponent=Recorder(fails=True))
    env.reset(seed=0, options={"server": "player_0"})
    with pytest.raises(IllegalAction, match="Recorder chose"):
        env.step(env.action_masks().argmax())
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_a_new_opponent_takes_over_at_once_and_is_reset_first():
    env, opponent = gymnasium.make("CardTennis-v0", opponent=load("heuristic")), Recorder(fails=True)
    env.reset(seed=0, options={"server": "player_0"})
    env.unwrapped.opponent = opponent
    assert (env.unwrapped.opponent, len(opponent.seeds)) == (opponent, 1)
    with pytest.raises(IllegalAction, match="Recorder chose"):
        env.step(env.action_masks().argmax())


def test_a_refused_opponent_leaves_the_old_one():
    env = gymnasium.make("CardTennis-v0", opponent=(opponent := Recorder()))
    with pytest.raises(CardTennisError, match="ranks=9"):
        env.set_opponent(load("heuristic", env.rules.replace(ranks=9)))
    assert env.opponent is opponent


def test_a_spec_with_a_name_or_a_path_is_json_and_rebuilds_the_environment(tmp_path):
    (tmp_path / "bot.onnx").write_bytes(load("champion").model)
    for name in ("heuristic", tmp_path / "bot.onnx"):
        spec = EnvSpec.from_json(gymnasium.make("CardTennis-v0", opponent=name, match="game").spec.to_json())
        expected = episode(gymnasium.make("CardTennis-v0", opponent=load(name), match="game"), 1)[0]
        assert episode(gymnasium.make(spec), 1)[0] == expected


def test_a_name_is_loaded_for_the_rules_in_play_or_refused(monkeypatch):
    assert (
        gymnasium.make_vec("CardTennis-v0", 2, opponent="champion", surface="grass").opponent.rules.surface == "grass"
    )
    with pytest.raises(CardTennisError, match="Did you mean heuristic"):
        gymnasium.make("CardTennis-v0", opponent="heuristc")
    monkeypatch.setattr("importlib.metadata.distributions", list)  # as if it were run from a folder, uninstalled
    with pytest.raises(CardTennisError, match="Install it again"):
        gymnasium.make("CardTennis-v0", opponent="heuristic")


def test_an_opponent_that_edits_or_keeps_its_observations_harms_nothing():
    class Vandal(Recorder):
        def act(self, observation):
            action = super().act(observation)
            for array in observation.values():
                array[:] = 0
            kept.append(observation)
            return action

    kept = []
    spoiled, clean = (gymnasium.make("CardTennis-v0", opponent=kind(), match="game") for kind in (Vandal, Recorder))
    assert episode(spoiled, 0)[0] == episode(clean, 0)[0]
    assert kept
    assert not any(array.any() for observation in kept for array in observation.values())
