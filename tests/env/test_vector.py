"""Gymnasium's vector environment."""

import re
from typing import ClassVar

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import vector as wrappers

from card_tennis_agents import load
from card_tennis_env import CardTennisError, IllegalAction, Rules, layout

DECK = "4S 9S QS 2H 7H KH"
MODES = ["same_step", "next_step", "disabled"]


def make(count=4, **options):
    return gymnasium.make_vec("CardTennis-v0", count, **{"match": "game", **options})


def first_legal(envs):
    return envs.unwrapped.action_masks().argmax(axis=1)


class FirstCard:
    def act(self, observation):
        return observation["action_mask"].argmax()


def matches(envs, seed, steps=70):
    """For each game, its finished matches: every observation that was acted on, the reward, and the result."""
    vectors, _ = envs.reset(seed=seed)
    mode, count = envs.metadata["autoreset_mode"].name, envs.num_envs
    finished, seen, resting = [[] for _ in range(count)], [[] for _ in range(count)], np.zeros(count, bool)
    for _ in range(steps):
        for game in np.flatnonzero(~resting):
            seen[game].append(vectors[game].tobytes())
        masks = np.stack(envs.unwrapped.call("action_masks"))
        vectors, rewards, done, _, infos = envs.step(masks.argmax(axis=1))
        assert not (done | (rewards != 0))[resting].any()
        for game in np.flatnonzero(done):
            result = infos.get("final_info", infos)
            finished[game].append((seen[game], rewards[game], result["winner"][game], result["points_played"][game]))
            seen[game] = []
        resting = done & (mode == "NEXT_STEP")
        if mode == "DISABLED" and done.any():
            vectors, _ = envs.reset(options={"reset_mask": done})
    return [game[:3] for game in finished]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("seat", ["player_0", "player_1"])
def test_each_autoreset_mode_plays_the_matches_of_gymnasiums_own_vector_env(mode, seat):
    ours = matches(make(opponent=FirstCard(), seat=seat, autoreset_mode=mode), [5, 6, 7, 8])
    assert ours == matches(make(opponent=FirstCard(), seat=seat, vectorization_mode="sync"), 5)
    assert all(len(game) == 3 for game in ours)


def test_it_resets_in_the_same_step_unless_told_otherwise():
    envs = make(64, opponent=load("heuristic"), seat="player_1")
    assert envs.metadata["autoreset_mode"] == gymnasium.vector.AutoresetMode.SAME_STEP
    listed = wrappers.DictInfoToList(envs)
    listed.reset(seed=0)
    results = []
    for _ in range(60):
        vectors, rewards, done, _, infos = listed.step(first_legal(envs))
        assert vectors in envs.observation_space
        assert ["final_obs" in info for info in infos] == list(done) == list(rewards != 0)
        results += list(rewards[done])
    assert -1 < np.mean(results) < -0.5


@pytest.mark.parametrize("mode", ["same_step", "NextStep"])
def test_episode_statistics_are_right_or_a_warning_says_that_they_are_not(mode, recwarn):
    envs, returns = wrappers.RecordEpisodeStatistics(make(16, match="point", autoreset_mode=mode)), []
    warned = any("RecordEpisodeStatistics" in str(warning.message) for warning in recwarn)
    envs.reset(seed=0)
    for _ in range(20):
        *_, done, _, infos = envs.step(first_legal(envs))
        if done.any():
            returns += list(infos["episode"]["r"][done])
    assert set(returns) == ({-1, 0, 1} if warned else {-1, 1})


def test_observation_wrappers_take_next_step_resets():
    envs = make(autoreset_mode=gymnasium.vector.AutoresetMode.NEXT_STEP)
    wrapped = wrappers.NormalizeObservation(wrappers.FlattenObservation(envs))
    wrapped.reset(seed=0)
    assert min(wrapped.step(first_legal(envs))[0].min() for _ in range(30)) < -1


@pytest.mark.parametrize("mode", MODES[:2])
def test_the_end_of_a_match_shows_the_seats_last_observation(mode):
    envs = make(1, match="point", autoreset_mode=mode)
    (vectors, _), done = envs.reset(seed=0), [False]
    while not done[0]:
        before = vectors
        vectors, _, done, _, infos = envs.step(first_legal(envs))
    np.testing.assert_equal(infos.get("final_obs", vectors)[0], before[0])


def test_a_reset_forgets_the_matches_under_way():
    envs = make(opponent=FirstCard())
    matches(envs, 0, steps=3)
    assert matches(envs, 1) == matches(make(opponent=FirstCard()), 1)


def test_with_no_autoreset_a_finished_game_must_be_reset():
    envs = make(match="point", autoreset_mode="disabled")
    envs.reset(seed=0)
    while not envs.step(first_legal(envs))[2].any():
        pass
    with pytest.raises(gymnasium.error.ResetNeeded, match="reset_mask"):
        envs.step(first_legal(envs))


def test_a_reset_takes_options_and_may_leave_some_games_alone():
    envs = make()
    before, _ = envs.reset(seed=0)
    mask = np.array([False, True, False, True])
    after, _ = envs.reset(options={"reset_mask": mask, "server": "player_0", "decks": [DECK]})
    single, _ = gymnasium.make("CardTennis-v0").reset(options={"server": "player_0", "decks": [DECK]})
    np.testing.assert_equal(after, np.where(mask[:, None], single, before))


def test_a_given_server_holds_for_one_match_only():
    envs = make(32, match="point")
    envs.reset(seed=0, options={"server": "player_0"})
    for _ in range(10):
        vectors, *_ = envs.step(first_legal(envs))
    assert set(layout(Rules()).part(vectors, "serving").ravel()) == {0, 1}


def test_only_the_illegal_game_is_forfeited():
    envs = make(3)
    envs.reset(seed=0)
    masks = envs.action_masks()
    with pytest.warns(UserWarning, match="forfeits"):
        _, rewards, done, _, infos = envs.step(np.array([masks[0].argmax(), masks[1].argmin(), 99]))
    assert (list(rewards), list(done), envs.action_masks()[1].any()) == ([0, -1, -1], [False, True, True], True)
    assert (infos["final_info"]["winner"][1], infos["final_info"]["illegal_action"][1]) == ("player_1", True)


@pytest.mark.parametrize(("on_illegal", "kind"), [("forfeit", float), ("raise", int)])
def test_a_refused_step_changes_nothing(on_illegal, kind):
    envs = make(2, on_illegal=on_illegal)
    envs.reset(seed=0)
    masks, before = envs.action_masks(), envs.batch.state()
    with pytest.raises(IllegalAction):
        envs.step(np.array([masks[0].argmax(), masks[1].argmin()], kind))
    np.testing.assert_equal(envs.batch.state(), before)


@pytest.mark.parametrize("mode", MODES[:2])
def test_spoiling_what_it_returned_changes_nothing(mode):
    def arrays(item):
        if isinstance(item, dict):
            return [array for value in item.values() for array in arrays(value)]
        return [array for array in item if isinstance(array, np.ndarray)] if item.dtype == object else [item]

    envs, second = make(autoreset_mode=mode), make(autoreset_mode=mode)
    results = envs.reset(seed=0), second.reset(seed=0)
    for _ in range(30):
        ours, theirs = ([array for item in result for array in arrays(item)] for result in results)
        np.testing.assert_equal(ours, theirs)
        for array in (*ours, envs.action_masks()):
            array[...] = 1
        results = envs.step(first_legal(second)), second.step(first_legal(second))


@pytest.mark.parametrize("vectorization_mode", [None, "sync"])
def test_the_action_space_samples_from_the_masks(vectorization_mode):
    envs = make(on_illegal="raise", vectorization_mode=vectorization_mode)
    _, infos = envs.reset(seed=0)
    envs.action_space.seed(0)
    for masks in (infos["action_mask"], infos["action_mask"].astype(bool), envs.call("action_masks")):
        assert np.array(masks)[np.arange(4), envs.action_space.sample(masks)].all()


class Diary(FirstCard):
    """Notes each match that a copy of it was told of."""

    matches: ClassVar[list] = []

    def reset(self, seed):
        self.points = []
        self.matches.append(self.points)

    def act(self, observation):
        self.points.append(round(10 * layout(Rules()).part(observation["observation"], "points").sum()))
        return super().act(observation)


@pytest.mark.filterwarnings("ignore:An illegal action forfeits")
@pytest.mark.parametrize("options", [{}, {"autoreset_mode": "next_step"}, {"vectorization_mode": "sync"}], ids=str)
def test_an_opponent_with_memory_sees_whole_matches_in_order(options):
    Diary.matches.clear()
    envs = make(opponent=Diary(), no_ad=True, **options)
    envs.reset(seed=0)
    for step in range(60):
        if step == 40:
            envs.reset()
        masks = np.stack(envs.call("action_masks"))
        envs.step(masks.argmin(axis=1) if step == 20 else masks.argmax(axis=1))
    assert len(Diary.matches) > 16
    assert all(points == sorted(points) and points[:1] in ([0], []) for points in Diary.matches)


def test_sync_copies_have_an_opponent_each():
    together = matches(make(opponent=load("random"), vectorization_mode="sync"), 0)
    assert together == [matches(make(1, opponent=load("random"), vectorization_mode="sync"), n)[0] for n in range(4)]


def test_attributes_are_given_for_each_game_or_refused():
    envs, opponent = make(2), FirstCard()
    envs.set_attr("opponent", opponent)
    assert (envs.get_attr("opponent"), envs.get_attr("rules")) == ((opponent,) * 2, (Rules(match="game"),) * 2)
    for refused in (envs.render, lambda: envs.set_attr("rules", 1), lambda: make(max_episode_steps=9)):
        with pytest.raises(CardTennisError, match="sync"):
            refused()
    with pytest.raises(CardTennisError, match="list of 2"):
        envs.reset(seed=[1])


@pytest.mark.parametrize("vectorization_mode", [None, "sync"])
@pytest.mark.parametrize("change", ["set_attr", "call"])
def test_a_new_opponent_plays_in_every_game(vectorization_mode, change):
    envs = make(opponent=load("heuristic"), vectorization_mode=vectorization_mode)
    envs.reset(seed=0)
    getattr(envs, change)("opponent" if change == "set_attr" else "set_opponent", FirstCard())
    assert matches(envs, 1) == matches(make(opponent=FirstCard(), vectorization_mode=vectorization_mode), 1)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("refused", [{"render_mode": "ansi"}, {"vectorization_mode": "sync"}], ids=str)
def test_the_advice_to_use_single_environments_can_be_followed_and_keeps_the_mode(mode, refused):
    with pytest.raises(CardTennisError) as error:
        make(autoreset_mode=mode, **refused)
    advised = eval("dict({})".format(re.search(r"pass (.*}),", str(error.value))[1]))
    assert make(render_mode="ansi", **advised).metadata["autoreset_mode"].name == mode.upper()
