"""Agents with a state for each game, wherever they are seated."""

import sys
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

import card_tennis_env
from card_tennis_agents import RecurrentPolicy, evaluate, exploit, load, tournament
from card_tennis_env import CardTennisError, IllegalAction, Match, Rules, layout, observe

GAME = Rules(match="game")


class Scorekeeper(RecurrentPolicy):
    """Counts the points that it is shown, and fails unless they come to the score of a lone game."""

    points_seen = 0

    def initial_states(self, count, generator):
        return np.zeros((count, 2), np.int64)

    def probabilities_and_states(self, observations, masks, states):
        plan = layout(self.rules, last_point=True)
        won = plan.part(observations, "last_point_winner").astype(np.int64)
        states, self.points_seen = states + won, self.points_seen + won.sum()
        folded = states - np.maximum(states.min(axis=1, keepdims=True) - 3, 0)
        to_move = plan.part(observations, "to_move")[:, 0] > 0
        np.testing.assert_equal(folded[to_move], np.rint(10 * plan.part(observations, "points"))[to_move])
        return masks / masks.sum(axis=1, keepdims=True), states


class OnlyActs:
    def __init__(self, rules):
        self.size = layout(rules).size

    def act(self, observation):
        assert len(observation["observation"]) == self.size
        return observation["action_mask"].argmax()


@pytest.mark.parametrize(
    "options", [{}, {"refill": True}, {"open_hands": True}, {"mode": "random"}, {"hand_size": 1}], ids=str
)
def test_evaluate_keeps_a_state_for_each_game_and_seat(options):
    rules = GAME.replace(**options)
    agent = Scorekeeper(rules)
    result = evaluate(agent, agent, rules, precision=0.5, matches=0)
    assert agent.points_seen == 2 * (result.points - result.matches)  # all but the deciding points


def test_it_meets_every_other_kind_of_agent():
    agents = {"mine": Scorekeeper(GAME), "acts": OnlyActs(GAME), "champion": load("champion")}
    assert tournament(agents, GAME, points=10_000)[0].name == "champion"
    assert agents["mine"].points_seen > 15_000


def test_in_matches_of_one_point_there_is_nothing_to_remember():
    agent = Scorekeeper(GAME)
    result = evaluate(agent, load("random"), Rules(match="point"), precision=0.02, matches=0)
    assert result.point_win_rate.low < 0.5 < result.point_win_rate.high
    assert agent.points_seen == 0


def test_threads_and_padding_change_no_figure():
    class Padded(Scorekeeper):
        thread_safe = fixed_shapes = True

        def probabilities_and_states(self, observations, masks, states):
            assert len(states) in (1, 8, 32, 128, 512, 1024)
            return super().probabilities_and_states(observations, masks, states)

    plain, padded = (evaluate(kind(GAME), load("random"), GAME, precision=0.1) for kind in (Scorekeeper, Padded))
    assert plain == padded


@pytest.mark.parametrize("last_point", [False, True])
@pytest.mark.parametrize(
    "how", [{"vectorization_mode": "sync"}, {}, {"autoreset_mode": "next_step", "seat": "player_1"}], ids=str
)
def test_as_an_opponent_it_is_shown_every_point_whatever_the_learner_sees(how, last_point):
    agent = Scorekeeper(GAME)
    envs = gymnasium.make_vec("CardTennis-v0", 4, opponent="random", match="game", last_point=last_point, **how)
    envs.call("set_opponent", agent)
    _, info = envs.reset(seed=0)
    for step in range(40):
        actions = info["action_mask"].argmax(axis=1)
        if step == 20:
            with pytest.warns(UserWarning, match="forfeits"):
                vectors, *_, info = envs.step(info["action_mask"].argmin(axis=1))
        else:
            vectors, *_, info = envs.step(actions)
        assert vectors.shape == (4, layout(GAME, last_point).size)
    assert agent.points_seen > 60
    assert not agent.state.any()


def test_it_can_take_over_in_the_midst_of_a_batch():
    class Late(Scorekeeper):
        def probabilities_and_states(self, observations, masks, states):
            self.points_seen += layout(GAME, last_point=True).part(observations, "last_point_winner").sum()
            return masks / masks.sum(axis=1, keepdims=True), states

    envs = gymnasium.make_vec("CardTennis-v0", 4)
    envs.reset(seed=0)
    envs.set_opponent(agent := Late(GAME))
    for _ in range(5):
        assert envs.step(envs.action_masks().argmax(axis=1))[0] in envs.observation_space
    assert agent.points_seen


def test_what_it_draws_before_a_match_follows_the_seed():
    class Moody(RecurrentPolicy):
        def initial_states(self, count, generator):
            return generator.integers(2, size=(count, 1))

        def probabilities_and_states(self, observations, masks, states):
            weights = masks * (np.arange(masks.shape[1]) % 2 == states)
            return weights / weights.sum(axis=1, keepdims=True), states

    def aims(seed):
        envs = gymnasium.make_vec("CardTennis-v0", 32, opponent=Moody(GAME))
        return layout(GAME).part(envs.reset(seed=seed, options={"server": "player_1"})[0], "shot_aims")[:, 0].tolist()

    assert aims(1) == aims(1) != aims(2)
    assert set(aims(1)) == {-1, 1}


def test_act_watch_and_state_play_replay_and_carry_one_match():
    env, player, other = card_tennis_env.env(match="game", last_point=True), Scorekeeper(GAME, 0), load("champion")
    env.reset(seed=3)
    shown, won = [], {"player_0": 0, "player_1": 0}
    while not env.terminations["player_0"]:
        observation, ours, points = env.last()[0], env.agent_selection == "player_0", env.last()[4]["points_played"]
        shown += [observation] * ours
        env.step((player if ours else other).act(observation))
        if (info := env.infos["player_0"])["points_played"] > points:
            won[info["last_point"]["winner"]] += 1
    with pytest.raises(IllegalAction, match="not this seat's turn"):
        player.act(env.observe("player_0"))
    player.watch(env.observe("player_0"))
    assert player.state.tolist() == list(won.values())

    replayed = Scorekeeper(GAME)
    for observation in [*shown, env.observe("player_0")]:
        replayed.watch(observation)
    np.testing.assert_equal(replayed.state, player.state)
    player.reset()
    assert not player.state.any()
    player.state = replayed.state.tolist()
    np.testing.assert_equal(player.state, replayed.state)


def test_an_agent_named_by_its_factory_keeps_its_state_too(monkeypatch):
    monkeypatch.setitem(sys.modules, "keeper", SimpleNamespace(make=Scorekeeper))
    keeper = load("keeper:make", GAME)
    evaluate(keeper, load("random"), GAME, precision=0.5, matches=0)
    assert keeper.__wrapped__.points_seen
    keeper.state = [1, 2]
    assert keeper.__wrapped__.state.tolist() == keeper.state.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("method", "answer", "message"),
    [
        ("initial_states", lambda count, generator: np.zeros(4), "a row for each of the"),
        ("initial_states", lambda count, generator: [[{}]] * count, "an array of numbers"),
        ("probabilities_and_states", lambda seen, masks, states: masks, "must return a pair"),
        ("probabilities_and_states", lambda seen, masks, states: (masks, states[:, :1]), "stay as initial_states"),
        ("probabilities_and_states", lambda seen, masks, states: (masks, states + 0.5), "returned float64"),
        ("probabilities_and_states", lambda seen, masks, states: (masks, states), "not a distribution"),
    ],
)
def test_a_faulty_agent_is_named(method, answer, message):
    agent = Scorekeeper(GAME)
    setattr(agent, method, answer)
    with pytest.raises(CardTennisError, match=f"Scorekeeper .*{message}"):
        evaluate(agent, load("random"), GAME, precision=0.5, matches=0)


def test_what_cannot_be_done_with_a_memory_is_refused_in_words():
    agent, match = Scorekeeper(GAME), Match(GAME, 0)
    with pytest.raises(CardTennisError, match="Pass last_point=True"):
        agent.act(observe(match.view(match.mover)))
    with pytest.raises(CardTennisError, match="keeps a state"):
        exploit(agent, GAME)
    with pytest.raises(CardTennisError, match="made for ties=miss"):
        evaluate(agent, agent, Rules(ties="good"))
    with pytest.raises(CardTennisError, match=r"shape \(2,\), not \(3,\)"):
        agent.state = [1, 2, 3]
