import copy
import pickle
import random
import warnings

import numpy as np
import pettingzoo
import pytest

import card_tennis_env
from card_tennis_env import CardTennisError, IllegalAction, layout
from card_tennis_env.game.rules import CHOICES
from helpers import EACH_OPTION, SAMPLES, legal

with warnings.catch_warnings(action="ignore"):
    from pettingzoo.test import api_test, parallel_api_test, render_test, seed_test


def play(env, seed, shots=10**9):
    chance, seen = random.Random(seed), []
    for agent in env.agent_iter(shots):
        observation, reward, terminated, truncated, info = env.last()
        seen.append((agent, observation["observation"].tobytes(), reward, info))
        env.step(None if terminated or truncated else chance.choice(legal(observation)))
    return seen


def started(seed=0, options=None, **keywords):
    env = card_tennis_env.env(**keywords)
    env.reset(seed, options)
    return env


@pytest.mark.filterwarnings("ignore::UserWarning")  # its advice against dict observations
@pytest.mark.parametrize("options", EACH_OPTION, ids=str)
def test_pettingzoos_own_tests(options):
    def make(**more):
        return card_tennis_env.env(**options, **more)

    api_test(make(), num_cycles=300)
    seed_test(make, num_cycles=100)
    render_test(make)


def test_it_is_registered():
    assert pettingzoo.make("aec", "card_tennis/card_tennis-v0", surface="grass").unwrapped.rules.surface == "grass"


@pytest.mark.parametrize("reward", ["match", "point"])
def test_no_reward_is_lost_and_the_winner_gets_it(reward):
    env, chance = started(reward=reward, match="set"), random.Random(0)
    from_last, from_steps, points = ({"player_0": 0, "player_1": 0} for _ in range(3))
    for agent in env.agent_iter():
        observation, paid, over, _, info = env.last()
        from_last[agent] += paid
        env.step(None if over else chance.choice(legal(observation)))
        for other, amount in env.rewards.items():
            from_steps[other] += amount
        if not over and env.infos[agent]["points_played"] > info["points_played"]:
            points[env.infos[agent]["last_point"]["winner"]] += 1
    assert from_last == from_steps
    assert sum(from_last.values()) == 0
    winner = info["winner"]
    assert from_last[winner] == (1 if reward == "match" else 2 * points[winner] - sum(points.values()))


@pytest.mark.parametrize("options", [{}, {"refill": True}, {"mode": "random"}], ids=str)
@pytest.mark.parametrize("render_mode", ["ansi", "rgb_array"])
def test_hidden_cards_do_not_leak(options, render_mode):
    def seen(seed):
        own = "" if options.get("mode") else "4S 9S QS 2H 7H KH"
        env = started(seed, {"server": "player_1", "decks": [own]}, render_mode=render_mode, **options)
        return env.observe("player_0"), env.infos["player_0"], env.render(), env.view("player_0")

    np.testing.assert_equal(seen(1)[:3], seen(2)[:3])
    assert seen(1)[3] == seen(2)[3]
    assert not seen(1)[0]["action_mask"].any()


@pytest.mark.parametrize("render_mode", ["ansi", "rgb_array"])
def test_nor_do_they_during_a_rally(render_mode):
    def seen(hidden):
        env = started(
            0, {"server": "player_1", "decks": [f"4S 9S QS 2H 7H KH 5D JD {hidden}"]}, render_mode=render_mode
        )
        for rank in (5, 9, 11):
            env.step(2 * (rank - 2))
            yield env.observe("player_0"), env.infos["player_0"], env.render()

    np.testing.assert_equal(list(seen("2C 3C 4C 5C")), list(seen("AC KC QC JC")))


@pytest.mark.parametrize("call", ["last", "agent_iter", "render"])
def test_reset_comes_first(call):
    with pytest.raises(RuntimeError, match="reset"):
        getattr(card_tennis_env.env(render_mode="ansi"), call)()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_identically(duplicate):
    env = started(refill=True, match="set")
    play(env, 0, shots=31)
    second = duplicate(env)
    assert play(second, 1) == play(env, 1)


def test_a_seed_fixes_each_deal_whatever_is_played():
    def deals(seed):
        env, chance, found = started(7), random.Random(seed), {}
        while len(found) < 20:
            np.random.seed(seed)
            found.setdefault(env.infos["player_0"]["points_played"], env.view("spectator").hands)
            env.step(chance.choice(legal(env.last()[0])))
        return found

    assert deals(1) == deals(2)


def test_a_set_deal_and_what_info_says_of_it():
    env = started(0, {"server": "player_1", "decks": ["4S 9S QS 2H 7H KH 5D 9D TD 3C 8C AC"]})
    env.step(np.int32(2 * (10 - 2)))
    env.step(2 * (9 - 2))
    point = {"server": "player_1", "winner": "player_1", "reason": "miss", "cards": ["10D", "9S"]}
    assert (env.infos["player_0"]["last_point"], env.infos["player_0"]["games"]) == (point, [(0, 0)])


@pytest.mark.parametrize("action", [0, -1, 52, 2**70, None, True, "4", 4.0])
def test_an_illegal_action_changes_nothing(action):
    env = started(0, {"server": "player_0", "decks": ["4S 9S QS 2H 7H KH"]})
    second = copy.deepcopy(env)
    with pytest.raises(IllegalAction):
        env.step(action)
    assert play(env, 0) == play(second, 0)


def test_flat_infos_keep_their_shape_and_hold_no_none():
    infos = [info for *_, info in play(started(info="flat"), 0)]
    assert len({tuple(map(np.shape, info.values())) for info in infos}) == 1
    assert not any(None in info.values() for info in infos)


def test_numeric_infos_hold_only_numbers():
    infos = [info for *_, info in play(started(info="numeric", match="set"), 0)]
    assert all(np.asarray(value).dtype.kind == "i" for info in infos for value in info.values())
    flat = [info for *_, info in play(started(info="flat", match="set"), 0)]
    assert [info | {"server": f"player_{info['server']}"} for info in infos] == flat


def test_an_unknown_option_of_reset_is_pointed_out():
    with pytest.warns(UserWarning, match="ignores the option 'deck'. Did you mean decks?"):
        started(0, {"deck": ["AS"]})


@pytest.mark.parametrize("bad", [{"seed": -1}, {"options": {"decks": "AS"}}, {"options": {"server": 2}}], ids=str)
def test_a_refused_reset_changes_nothing(bad):
    env = started(match="game")
    play(env, 0, shots=5)
    second = copy.deepcopy(env)
    with pytest.raises(CardTennisError):
        env.reset(**bad)
    assert play(env, 0) == play(second, 0)


def test_nothing_of_one_match_reaches_the_next():
    env = started(0, {"server": "player_1", "decks": ["AS KS", "QS"]}, refill=True, match="game")
    play(env, 0, shots=9)
    env.view("spectator")
    env.reset(5)
    fresh = started(5, refill=True, match="game")
    assert (play(env, 0), env.view("spectator")) == (play(fresh, 0), fresh.view("spectator"))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("options", [{"match": "game"}, {"mode": "random", "max_cycles": 9}], ids=str)
def test_pettingzoos_test_of_the_parallel_env(options):
    parallel_api_test(pettingzoo.make("parallel", "card_tennis/card_tennis-v0", **options), num_cycles=100)


def test_the_parallel_env_plays_the_movers_action():
    env, aec = card_tennis_env.parallel_env(match="game"), started(match="game")
    observations, infos = env.reset(seed=0)
    told = []
    with pytest.raises(IllegalAction, match="no action for it"):
        env.step({})
    while env.agents:
        told.append((infos, aec.agent_selection))
        actions = {agent: seen["action_mask"].argmax() for agent, seen in observations.items()}
        observations, rewards, terminations, _, infos = env.step(actions)
        aec.step(actions[aec.agent_selection])
        assert (rewards, terminations) == (aec.rewards, aec.terminations)
    assert all(infos["player_0"]["active_agent"] == mover for infos, mover in told)
    assert sorted(rewards.values()) == [-1, 1]


def test_only_max_cycles_truncates():
    env = started(max_cycles=3)
    play(env, 0, shots=6)
    assert env.last()[2:4] == (False, True)


def test_the_layout_does_not_depend_on_the_match_format():
    formats = [{"match": match} for match in CHOICES["match"]] + [{"no_ad": True}, {"final_set": "advantage"}]
    assert len({str(layout(card_tennis_env.Rules(**options)).pieces) for options in formats}) == 1


def test_golden_games():
    """What a seed deals, and how it is observed, must never change. `make golden` writes the file."""
    assert golden_games() == (SAMPLES / "golden_games.txt").read_text()


def golden_games():
    lines = []
    for options in ({}, {"surface": "grass", "refill": True}, {"mode": "random", "surface": "hard"}):
        env, chance = (
            started(1, match="game", render_mode="ansi", render_view="spectator", **options),
            random.Random(0),
        )
        while not (last := env.last())[2]:
            plan, actions = layout(env.rules), legal(last[0])
            pieces = {name: plan.part(last[0]["observation"], name).ravel() for name in plan.pieces}
            shown = {name: " ".join(f"{value:.2g}" for value in piece) for name, piece in pieces.items() if piece.any()}
            lines += [
                env.render(),
                *(f"    {name}: {text}" for name, text in shown.items()),
                f"    legal: {actions}",
                "",
            ]
            env.step(actions[int(chance.random() * len(actions))])
    return "\n".join(lines)


if __name__ == "__main__":
    (SAMPLES / "golden_games.txt").write_text(golden_games())


@pytest.mark.parametrize("last_point", [False, True])
def test_last_gives_what_a_subclass_observes(last_point):
    class Labelled(type(card_tennis_env.env())):
        def observe(self, agent):
            return super().observe(agent) | {"seat": agent}

    env = Labelled(match="game", last_point=last_point)
    env.reset(seed=0)
    for agent in env.agent_iter():
        observation, _, terminated, _, _ = env.last()
        assert observation["seat"] == agent
        env.step(None if terminated else legal(observation)[0])
