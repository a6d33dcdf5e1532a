import io
import random
import sys

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import card_tennis_env
from card_tennis_env import BatchEnv, CardTennisError, IllegalAction, Match, Rules, layout, observe
from card_tennis_env.engine.stepping import Engine
from card_tennis_env.engine.tables import rule_book
from card_tennis_env.game.chance import NEXT_MATCH, random_bits
from card_tennis_env.game.rules import Direction
from helpers import any_rules, lively_action


def steps(env, step, count):
    return [step := env.step(step.action_mask.argmax(axis=1)) for _ in range(count)]


@given(any_rules(), st.integers(0, 2**64 - 1), st.sampled_from(["match", "point"]), st.booleans(), st.booleans())
@example(Rules(match="game"), 0, "match", False, False)  # the default shape, with no set deals, is compiled apart
@example(Rules(surface="grass", ties="good"), 1, "point", True, False)
def test_the_kernel_plays_shot_for_shot_with_the_plain_game(rules, seed, reward, mirrored, set_deals):
    decks = ["AS KH QD", "QS"] if set_deals else []
    env, chance = BatchEnv(1, reward=reward, **rules.options), random.Random(seed)
    step, match = env.reset([seed], decks=[decks], mirrored=mirrored), Match(rules, seed, decks=decks)
    for _ in range(400):
        vector, mask = observe(match.view(match.mover)).values()
        assert (step.observation[0].tolist(), step.action_mask[0].tolist()) == (vector.tolist(), mask.tolist())
        assert step.player[0] == match.mover ^ mirrored
        action = lively_action(match, chance)
        step, point = env.step([action]), match.play(action)
        expected = (point.server ^ mirrored, point.winner ^ mirrored, len(point.shots)) if point else (-1, -1, 0)
        assert (step.point_server[0], step.point_winner[0], step.point_length[0]) == expected
        assert step.done[0] == (match.mover is None)
        paid = bool(point and (reward == "point" or match.mover is None))
        assert (step.rewards[0, expected[1]], step.rewards[0].sum()) == (paid, 0)
        match = Match(rules, random_bits(match.seed, NEXT_MATCH)) if match.mover is None else match


@given(any_rules(), st.integers(0, 2**64 - 1))
@example(Rules(match="game"), 0)
def test_the_aec_env_does_too_suits_and_all(rules, seed):
    env, match, chance = card_tennis_env.env(**rules.options), Match(rules, seed), random.Random(seed)
    env.reset(seed)
    for _ in range(150):
        if match.mover is None:
            break
        action = lively_action(match, chance)
        point, _ = match.play(action), env.step(action)
        for seat, agent in enumerate(env.possible_agents if chance.random() < 0.2 or match.mover is None else ()):
            assert env.view(agent) == match.view(seat)
            assert env.observation_space(agent).contains(env.observe(agent))
            np.testing.assert_equal(env.observe(agent), observe(match.view(seat)))
        score, info = match.score, env.infos["player_1"]
        assert (info["points"], info["games"], info["sets"]) == (score.points, score.games_by_set, score.sets)
        assert info["server"] == f"player_{score.server}"
        if point:
            told = [
                f"player_{point.server}",
                f"player_{point.winner}",
                point.reason,
                [str(shot.card) for shot in point.shots],
            ]
            assert list(env.infos["player_0"]["last_point"].values()) == told


def test_a_batch_that_began_with_no_set_deals_takes_them_later():
    env, decks = BatchEnv(2), ["AS KH QD 2C 3C 4C", "9S 9H 9D"]
    env.reset()
    env.engine.restart(np.array([False, True]), np.array([7], np.uint64), decks=[decks])
    step, match = env.engine.look(), Match(Rules(), 7, decks=decks)
    for _ in range(30):
        np.testing.assert_equal(step.observation[1], observe(match.view(match.mover))["observation"])
        actions = step.action_mask.argmax(axis=1)
        step, _ = env.step(actions), match.play(actions[1])


def test_threads_change_nothing():
    envs = [BatchEnv(3101, 5, threads=threads, refill=True) for threads in (1, 2, 7)]
    first, *others = (steps(env, env.reset(), 20) for env in envs)
    for other in others:
        np.testing.assert_equal(other, first)


def test_the_state_can_be_saved_as_arrays():
    env, file = BatchEnv(8, refill=True, match="game"), io.BytesIO()
    step = steps(env, env.reset(), 9)[-1]
    np.savez(file, **env.state())
    other = BatchEnv(8, 99, refill=True, match="game")
    saved = np.load(io.BytesIO(file.getvalue()))
    np.testing.assert_equal(steps(other, other.restore(saved), 60), steps(env, step, 60))
    with pytest.raises(CardTennisError, match="That state is for"):
        BatchEnv(9).restore(saved)


def test_arrays_are_never_reused():
    env = BatchEnv(4)
    first = env.reset()
    kept = [array.copy() for array in first]
    steps(env, first, 3)
    np.testing.assert_equal(list(first), kept)


def test_one_illegal_action_leaves_every_game_as_it_was():
    env = BatchEnv(2048, threads=2)
    masks, before = env.reset().action_mask, env.state()
    with pytest.raises(IllegalAction, match="in game 2047"):
        env.step([*masks[:-1].argmax(axis=1), masks[-1].argmin()])
    np.testing.assert_equal(env.state(), before)


@given(any_rules(), st.integers(0, 999))
def test_the_mover_always_has_a_legal_action(rules, seed):
    """SB3 would sample from an empty mask without a word."""
    env = BatchEnv(32, seed, **rules.options)
    assert all(step.action_mask.any(axis=1).all() for step in steps(env, env.reset(), 50))


def test_a_changed_rule_reaches_the_cached_kernel(monkeypatch):
    def returns_missed():
        engine, everyone = Engine(Rules(), pays_points=False, threads=1, compact=False), np.ones(64, bool)
        engine.start(np.arange(64, dtype=np.uint64), servers=0, mirrored=False, decks=None)
        served = engine.advance(engine.look().action_mask.argmax(axis=1), everyone)
        return np.count_nonzero(engine.advance(served.action_mask.argmax(axis=1), everyone).point_length)

    assert returns_missed() < 64
    unanswerable = rule_book(Rules(), pays_points=False).copy()
    unanswerable["good"][0, 1 + Direction.HIGHER] = False
    monkeypatch.setattr(sys.modules[Engine.__module__], "rule_book", lambda *_: unanswerable)
    assert returns_missed() == 64


@settings(max_examples=25)
@given(any_rules(), st.integers(0, 999))
def test_a_compact_observation_is_the_usual_one_in_whole_numbers(rules, seed):
    usual, compact = (BatchEnv(16, seed, compact=compact, **rules.options) for compact in (False, True))
    for expected, step in zip(steps(usual, usual.reset(), 250), steps(compact, compact.reset(), 250), strict=True):
        assert step.observation.dtype == np.int8
        assert all(map(np.array_equal, step._replace(observation=step.observation / layout(rules).scale), expected))
    np.testing.assert_equal(compact.central_state(1), usual.central_state(1))


def test_out_arrays_are_filled_as_new_ones_are():
    env, second = (BatchEnv(2100, threads=2, reward="point", match="game") for _ in range(2))
    out, rollout = env.reset(), np.full((20, 2100, layout(env.rules).size), 7, np.float32)
    expected = steps(second, second.reset(), 20)
    for row, step in zip(rollout, expected, strict=True):
        env.step(out.action_mask.argmax(axis=1), out=out._replace(observation=row))
        np.testing.assert_equal((row, *out[1:]), tuple(step))
    assert env.step(out.action_mask.argmax(axis=1), out=out) is out
