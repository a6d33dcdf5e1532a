"""The JAX environment. Each new set of rules takes seconds to compile, so most of them are in the slow tier."""

import random
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from card_tennis_env import TASKS, CardTennisError, Match, Rules, layout, observe
from helpers import any_rules, lively_action

jax, pgx = pytest.importorskip("jax"), pytest.importorskip("pgx")
from card_tennis_env.jax import make  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:.*`player_id` in `observe`")


def started(env, games, seed=0):
    return jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(seed), games))


def both_sides(env):
    """A function from a batch of states to [game, player]: the observations."""
    return jax.jit(jax.vmap(lambda state: jax.vmap(lambda player: env.observe(state, player))(np.arange(2))))


def deck_of(rules, vectors):
    """The deal that the two players see, as the plain game takes it."""
    counts = layout(rules).part(vectors, "hands").astype(int).reshape(4, -1)
    cards = [list(rules.deck[4 * rank_index : 4 * rank_index + 4]) for rank_index in range(rules.ranks)]
    return " ".join(str(cards[index].pop()) for hand in counts for index in np.arange(rules.ranks).repeat(hand))


def assert_it_plays_as_the_plain_game(rules, seed, games=100):
    env, chance = make(rules), random.Random(seed)
    state, step, look = started(env, games, seed), jax.jit(jax.vmap(env.step)), both_sides(env)
    deals = zip(np.asarray(look(state)), state.current_player.tolist(), strict=True)
    matches = [Match(rules, 0, server=server, decks=[deck_of(rules, vectors)]) for vectors, server in deals]
    points = [None] * games
    for _ in range(4 * rules.hand_size + 2):  # the longest rally, and a step after its end
        vectors, seen = np.asarray(look(state)), jax.device_get(state)
        for game, (match, point) in enumerate(zip(matches, points, strict=True)):
            plain, player = [observe(match.view(seat)) for seat in (0, 1)], seen.current_player[game]
            assert vectors[game].tolist() == [side["observation"].tolist() for side in plain]
            assert seen.observation[game].tolist() == plain[player]["observation"].tolist()
            assert seen.terminated[game] == (match.mover is None)
            assert (
                seen.legal_action_mask[game].tolist() == (plain[player]["action_mask"] | seen.terminated[game]).tolist()
            )
            assert seen.rewards[game].tolist() == ([[1, -1], [-1, 1]][point.winner] if point else [0, 0])
        actions = [0 if match.mover is None else lively_action(match, chance) for match in matches]
        points = [
            match.mover is not None and match.play(action) for match, action in zip(matches, actions, strict=True)
        ]
        state = step(state, np.array(actions))


def test_it_plays_shot_for_shot_with_the_plain_game_even_where_ranks_may_not_be_promoted():
    with jax.numpy_rank_promotion("raise"):
        assert_it_plays_as_the_plain_game(TASKS["full"].replace(surface="grass", hand_size=2, open_hands=True), seed=0)


@pytest.mark.slow
@settings(max_examples=12)
@given(any_rules().filter(lambda rules: rules.classic), st.integers(0, 2**31 - 1))
def test_it_does_under_any_rules(rules, seed):
    assert_it_plays_as_the_plain_game(rules.replace(match="point", refill=False), seed)


def test_pgxs_own_test(monkeypatch):
    def act_randomly(key, mask):  # Pgx's asks for axis 1 of one game's mask, which recent JAX refuses for any game
        return jax.random.categorical(key, jax.numpy.log(mask))

    monkeypatch.setattr("pgx._src.api_test.act_randomly", jax.jit(act_randomly))
    pgx.api_test(make("small", hand_size=1), num=3)


@pytest.fixture(scope="module")
def tiny():
    env = make("small", hand_size=1, open_hands=True)
    return env, started(env, 100_000)


def test_the_deal_and_the_toss_are_fair(tiny):
    _, state = tiny
    ranks = np.asarray(state.observation)[:, :16].reshape(-1, 4, 4).argmax(axis=2)
    pairs = np.where(np.eye(4), 4 * 3, 4 * 4) / (16 * 15)
    for first, second in combinations(ranks.T, 2):
        assert np.bincount(4 * first + second) / len(ranks) == pytest.approx(pairs.ravel(), abs=0.003)
    assert np.mean(np.asarray(state.current_player)) == pytest.approx(0.5, abs=0.006)


def test_an_illegal_action_loses_the_point_even_out_of_range(tiny):
    state, step = jax.tree.map(lambda leaf: np.asarray(leaf)[:64], tiny[1]), jax.jit(jax.vmap(tiny[0].step))
    masks, servers = state.legal_action_mask, state.current_player
    for actions in (masks.argmin(axis=1), masks.argmax(axis=1) - 16, np.full(64, 16)):
        after = jax.device_get(step(state, actions))
        assert after.terminated.all()
        assert (after.rewards[np.arange(64), servers] == -1).all()
    assert f">player {1 - servers[0]} won the point<" in after.to_svg()
    assert state.to_svg().count("to serve") == 64


@pytest.mark.parametrize(
    ("task", "way_out"),
    [("default", 'match="point"'), ("refill", "BatchEnv"), (Rules(mode="random"), "BatchEnv"), ("smal", "mean small")],
)
def test_other_rules_are_refused(task, way_out):
    with pytest.raises(CardTennisError, match=way_out):
        make(task)
