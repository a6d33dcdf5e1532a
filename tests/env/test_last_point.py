"""The finished point in an observation, in every environment."""

import io
import random

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pettingzoo.test import api_test

import card_tennis_env
from card_tennis_env import BatchEnv, CardTennisError, Match, Rules, layout, observe
from card_tennis_env.game.chance import NEXT_MATCH, random_bits
from helpers import ROOT, any_rules, dealt, hit, lively_action

USUAL, PLAN = layout(Rules()), layout(Rules(), last_point=True)
DECK = "9S 3S 4S QS 5S 6S 10H 2H 3H 7H 8H 4H"


def added(match, seat):
    return observe(match.view(seat), last_point=True)["observation"][layout(match.rules).size :]


def play_a_point(match):
    hit(match, 9, hand=0, aim=0), hit(match, 10, hand=0, aim=1), hit(match, "Q", hand=1, aim=1)
    assert hit(match, 7, hand=1, aim=0).winner == 0


def test_it_holds_every_shot_of_the_point_from_the_seats_own_side():
    match = dealt(DECK)
    play_a_point(match)
    winner, loser = (observe(match.view(seat), last_point=True)["observation"] for seat in (0, 1))
    expected = {
        "last_point_server": [1, 0],
        "last_point_winner": [1, 0],
        "last_point_ranks": np.array([[8, 11, 0, 0, 0, 0], [9, 6, 0, 0, 0, 0]]) / 13,
        "last_point_hands": [[-1, 1, 0, 0, 0, 0], [-1, 1, 0, 0, 0, 0]],
        "last_point_aims": [[-1, 1, 0, 0, 0, 0], [1, -1, 0, 0, 0, 0]],
    }
    for name, values in expected.items():
        np.testing.assert_allclose(PLAN.part(winner, name), values, rtol=1e-6)
        np.testing.assert_allclose(PLAN.part(loser, name), values[::-1], rtol=1e-6)
    np.testing.assert_equal(winner[: USUAL.size], observe(match.view(0))["observation"])


def test_redealing_what_a_seat_cannot_see_changes_nothing():
    own, next_deal = "9S 3S 4S QS 5S 6S", "2S 3S 4S 5S 6S 7S"
    deals = [
        [f"{own} 10H 2H 3H 7H 8H 4H", f"{next_deal} 2H 3H 4H 5H 6H 7H"],
        [f"{own} AH 10H KH JH AD 7H", f"{next_deal} AH KH QH JH 10H 9H"],
    ]
    alike = [Match(Rules(), seed, server=0, decks=decks) for seed, decks in enumerate(deals)]
    for match in alike:
        play_a_point(match)
    np.testing.assert_equal(*(observe(match.view(0), last_point=True) for match in alike))
    assert added(alike[0], 0).any()

    batch = BatchEnv(2, last_point=True)
    batch.reset(servers=0, decks=deals)
    for hand, rank, aim in (0, 9, 0), (0, 10, 1), (1, 12, 1), (1, 7, 0):
        step = batch.step([card_tennis_env.encode_action(Rules(), hand, rank, aim)] * 2)
    np.testing.assert_equal(*step.observation)


@settings(max_examples=40)
@given(any_rules(), st.integers(0, 2**64 - 1), st.booleans(), st.booleans())
def test_the_batch_shows_each_seat_every_point_once_as_the_plain_game_does(rules, seed, mirrored, compact):
    batch, chance = BatchEnv(1, last_point=True, compact=compact, **rules.options), random.Random(seed)
    step, match, plan = batch.reset([seed], mirrored=mirrored), Match(rules, seed), layout(rules, last_point=True)
    points, shown = 0, [0, 0]
    for _ in range(120):
        vector = observe(match.view(match.mover), last_point=True)["observation"]
        np.testing.assert_equal(step.observation[0] / (plan.scale if compact else 1), vector)
        np.testing.assert_equal(vector.clip(plan.low, plan.high), vector)
        shown[match.mover] += plan.part(vector, "last_point_winner").sum()
        assert shown[match.mover] == points
        action = lively_action(match, chance)
        step, point = batch.step([action], out=step), match.play(action)
        if point:
            points += 1
            for seat in (0, 1):
                np.testing.assert_equal(batch.last_points(seat ^ mirrored)[0], added(match, seat))
        if match.mover is None:
            match, points, shown = Match(rules, random_bits(match.seed, NEXT_MATCH)), 0, [0, 0]


def test_a_saved_batch_keeps_the_point_that_is_yet_to_be_shown():
    batch, file = BatchEnv(64, last_point=True), io.BytesIO()
    step = batch.reset()
    for _ in range(7):
        step = batch.step(step.action_mask.argmax(axis=1))
    np.savez(file, **batch.state())
    file.seek(0)
    np.testing.assert_equal(BatchEnv(64, last_point=True).restore(np.load(file)).observation, step.observation)
    assert step.observation[:, USUAL.size :].any()
    with pytest.raises(CardTennisError, match="with last_point=True, not"):
        BatchEnv(64).restore(batch.state())
    assert not batch.reset().observation[:, USUAL.size :].any()


@pytest.mark.filterwarnings("ignore")
def test_the_aec_environment_passes_pettingzoos_test():
    api_test(card_tennis_env.env(last_point=True, match="game"))


class FirstCard:
    def act(self, observation):
        assert observation["observation"].shape == (USUAL.size,)
        return observation["action_mask"].argmax()


@pytest.mark.parametrize("seat", ["player_0", "player_1"])
@pytest.mark.parametrize("match", ["point", "game"])
def test_a_vector_shows_what_single_environments_do_and_the_deciding_point(seat, match):
    options = {"opponent": FirstCard(), "seat": seat, "match": match, "last_point": True}
    ours = gymnasium.make_vec("CardTennis-v0", 3, **options)
    singles = gymnasium.make_vec("CardTennis-v0", 3, "sync", {"autoreset_mode": "SameStep"}, **options)
    assert ours.observation_space == singles.observation_space
    np.testing.assert_equal(ours.reset(seed=[1, 2, 3])[0], singles.reset(seed=[1, 2, 3])[0])
    ends = 0
    for _ in range(30):
        actions = ours.action_masks().argmax(axis=1)
        (vectors, _, done, _, info), (expected, *_, single_info) = ours.step(actions), singles.step(actions)
        np.testing.assert_equal(vectors, expected)
        for game in np.flatnonzero(done):
            end, ends = info["final_obs"][game], ends + 1
            np.testing.assert_equal(end[USUAL.size :], single_info["final_obs"][game][USUAL.size :])
            assert PLAN.part(end, "last_point_winner")[0] == (info["final_info"]["winner"][game] == seat)
    assert ends


def test_it_is_refused_in_words():
    for make in card_tennis_env.env, lambda **options: BatchEnv(1, **options):
        with pytest.raises(CardTennisError, match="last_point must be true or false"):
            make(last_point="yes")
    batch = BatchEnv(1)
    batch.reset()
    with pytest.raises(CardTennisError, match="last_point=True"):
        batch.last_points()


def test_the_docs_list_the_pieces_as_they_are():
    text = (ROOT / "docs/train/environment.md").read_text(encoding="utf-8")
    for name in PLAN.pieces.keys() - USUAL.pieces.keys():
        piece = PLAN.pieces[name]
        assert f"| `{name}` | {PLAN.start[name]} | {' x '.join(map(str, piece.shape))} | {piece.meaning} |" in text
