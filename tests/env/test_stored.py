"""Gymnasium's specs and Stable-Baselines3's zips name our classes, and must open in every later release."""

import json
import pickle
import pickletools

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from sb3_contrib import MaskablePPO

import card_tennis_env
from card_tennis_env import Rules
from card_tennis_training import make_vec_env
from helpers import SAMPLES

OPTIONS = {"opponent": "heuristic", "surface": "grass", "match": "game"}


def first_steps(env):
    seen = [env.reset(seed=1)[0]]
    return seen + [env.step(env.action_masks().argmax(axis=-1))[0] for _ in range(3)]


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_spec_makes_the_single_environment(version):
    spec = EnvSpec.from_json((SAMPLES / f"spec-v{version}-single.json").read_text())
    today = gymnasium.make("CardTennis-v0", seat="player_1", **OPTIONS)
    np.testing.assert_equal(first_steps(gymnasium.make(spec)), first_steps(today))


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_spec_makes_the_vector_environment(version):
    spec = EnvSpec.from_json((SAMPLES / f"spec-v{version}-vector.json").read_text())
    today = gymnasium.make_vec("CardTennis-v0", 3, autoreset_mode="next_step", **OPTIONS)
    np.testing.assert_equal(first_steps(gymnasium.make_vec(spec)), first_steps(today))


@pytest.mark.filterwarnings("error:Could not deserialize object .*space")
@pytest.mark.parametrize(("version", "rules"), [(1, None), (2, Rules(ranks=4, hand_size=2))])
def test_a_stored_zip_opens_and_plays(version, rules):
    env = gymnasium.make("CardTennis-v0", ranks=4, hand_size=2, on_illegal="raise")
    model = MaskablePPO.load(SAMPLES / f"sb3-v{version}.zip", env, device="cpu")
    assert model.action_space.rules == rules
    vector, _ = env.reset(seed=0)
    env.step(model.predict(vector, action_masks=env.action_masks())[0])
    assert env.action_masks()[model.action_space.sample(env.action_masks())]


def test_a_new_spec_names_only_the_package():
    spec = json.loads(gymnasium.make("CardTennis-v0").spec.to_json())
    assert spec["entry_point"] == "card_tennis_env:SingleSeatEnv"
    assert spec["vector_entry_point"] in (None, "card_tennis_env:SingleSeatVectorEnv")


@pytest.mark.parametrize(
    "action_space",
    [
        lambda **options: gymnasium.make("CardTennis-v0", **options).action_space,
        lambda **options: gymnasium.make_vec("CardTennis-v0", 2, **options).single_action_space,
        lambda **options: make_vec_env(2, **options).action_space,
        lambda **options: card_tennis_env.env(**options).action_space("player_1"),
    ],
    ids=["single", "vector", "sb3", "aec"],
)
def test_a_pickled_action_space_holds_the_rules_and_names_only_the_package(action_space):
    stored = pickle.dumps(action_space(surface="hard", match="set"))
    assert pickle.loads(stored).rules == Rules(surface="hard", match="set")
    words = {word for _, word, _ in pickletools.genops(stored) if isinstance(word, str)}
    assert {word for word in words if "card_tennis" in word} == {"card_tennis_env"}
