"""What a batch refuses, and where its threads must work."""

import itertools
import multiprocessing
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from card_tennis_env import BatchEnv, CardTennisError
from helpers import SAMPLES, any_rules


def played(env, count, **options):
    step, generator = env.reset(**options), np.random.default_rng(0)
    for _ in range(count):
        step = env.step((step.action_mask * generator.random(step.action_mask.shape)).argmax(axis=1))
    return step


def checksum(threads=2):
    return float(played(BatchEnv(2048, threads=threads), 10).observation.sum())


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_work_in_a_forked_child():
    expected = checksum()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(checksum).get(timeout=120) == expected


def test_several_python_threads_may_each_step_a_threaded_batch():
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(checksum, [2] * 6)) == {checksum(threads=1)}


def interrupted(lines, call, *arguments):
    """Whether Ctrl-C, pressed after so many lines of Python, came before the call's end."""

    def count(*_):
        if next(left) == 0:
            raise KeyboardInterrupt
        return count

    left, before = itertools.count(lines, -1), sys.gettrace()
    sys.settrace(count)
    try:
        call(*arguments)
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(before)
    return False


def test_ctrl_c_finds_a_threaded_step_whole_or_not_begun():
    env = BatchEnv(16384, threads=2)
    serves, shots_seen = env.reset(0).action_mask.argmax(axis=1), set()
    env.step(serves)  # which starts the helper
    for lines in itertools.count():
        env.reset(0)
        if not interrupted(lines, env.step, serves):
            break
        shots = env.state()["length"]
        time.sleep(0.005)  # time for a helper to do harm
        shots_seen.add((*np.unique(shots), *np.unique(env.state()["length"])))
    assert shots_seen == {(0, 0), (1, 1)}


@pytest.mark.parametrize(
    "spoil",
    [
        lambda array: array[:3],
        lambda array: array.astype(np.float64),
        lambda array: np.asfortranarray(array),
        lambda array: np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape),
        np.ndarray.tolist,
    ],
    ids=["short", "float64", "by columns", "read-only", "a list"],
)
def test_an_out_array_that_does_not_fit_is_refused(spoil):
    env = BatchEnv(4)
    step, before = env.reset(), env.state()
    with pytest.raises(CardTennisError, match=r"out.rewards must be .* float32 in the shape \(4, 2\)"):
        env.step(step.action_mask.argmax(axis=1), out=step._replace(rewards=spoil(step.rewards)))
    np.testing.assert_equal(env.state(), before)


def test_where_takes_flags_and_not_numbers():
    env = BatchEnv(4)
    actions = env.reset().action_mask.argmax(axis=1)
    with pytest.raises(CardTennisError, match="not the games' numbers"):
        env.step(actions, where=[0, 1, 2, 3])
    env.step(actions, where=[0, 1, 1, 0])
    assert env.state()["length"].tolist() == [0, 1, 1, 0]


def test_spoiling_what_a_step_returned_changes_nothing():
    env, second = BatchEnv(4), BatchEnv(4)
    actions = second.reset().action_mask.argmax(axis=1)
    for array in (*env.reset(), *env.state().values()):
        array[...] = 0
    np.testing.assert_equal(env.step(actions), second.step(actions))


def test_a_refused_reset_changes_nothing():
    env = BatchEnv(2)
    played(env, 3)
    before = env.state()
    with pytest.raises(CardTennisError, match="not a card"):
        env.reset(decks=[["AS"], ["1S"]])
    np.testing.assert_equal(env.state(), before)


@settings(max_examples=25)
@given(any_rules(), st.integers(0, 60))
def test_every_state_that_play_reaches_is_restored(rules, shots):
    env = BatchEnv(32, **rules.options)
    step = played(env, shots, decks=[["AS KH", "QD"]] + [[]] * 31, mirrored=np.arange(32) % 2)
    np.testing.assert_equal(BatchEnv(32, 1, **rules.options).restore(env.state())[:3], step[:3])


def test_a_released_checkpoints_games_are_restored():
    with np.load(SAMPLES / "checkpoint-v1.npz") as arrays:
        state = {name.removeprefix("games/"): arrays[name] for name in arrays if name.startswith("games/")}
    env = BatchEnv(64)
    env.restore(state)
    np.testing.assert_equal(env.state(), state)


@pytest.mark.parametrize(
    ("name", "spoil", "why"),
    [
        ("score", lambda score: score + 10**6, "score out of range"),
        ("score", lambda score: score.astype(int) - 2**32, "score is out of range"),
        ("score", lambda score: score.astype(float), "whole numbers"),
        ("mover", lambda mover: 1 - mover, "wrong player"),
        ("mover", lambda mover: mover[:1], "shape"),
        ("sizes", np.zeros_like, "a card missing"),
        ("hands", np.zeros_like, "or twice"),
        ("hands", lambda hands: hands + 100, "hands out of range"),
        ("stock_size", lambda size: size + 100, "stock_size out of range"),
        ("shots", lambda shots: shots ^ 1, "wrong hand"),
        ("shots", lambda shots: shots // 2, "not its card"),
        ("set_deals", lambda count: count + 2, "set deal missing"),
        ("set_deal_stock", np.zeros_like, "no deck"),
        ("seed", None, "seed is missing"),
    ],
)
def test_an_impossible_state_is_refused_and_changes_nothing(name, spoil, why):
    env = BatchEnv(64)
    played(env, 5, decks=[["AS"]] * 64)
    state, before = env.state(), env.state()
    if spoil:
        state[name] = spoil(state[name])
    else:
        del state[name]
    with pytest.raises(CardTennisError, match=why):
        env.restore(state)
    np.testing.assert_equal(env.state(), before)


def test_out_arrays_that_overlap_are_refused_and_neighbours_are_not():
    env = BatchEnv(4)
    step, rows = env.reset(), np.zeros(8, np.int8)
    actions = step.action_mask.argmax(axis=1)
    for arrays in (
        {"point_server": step.point_winner},
        {"point_server": rows[:4], "point_winner": rows[3:7]},
        {"done": step.point_winner.view(bool)},
    ):
        with pytest.raises(CardTennisError, match=r"and out\.point_winner overlap"):
            env.step(actions, out=step._replace(**arrays))
    env.step(actions, out=step._replace(point_server=rows[:4], point_winner=rows[4:]))
    assert rows.tolist() == [-1] * 8
