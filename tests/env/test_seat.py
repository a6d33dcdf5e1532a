"""Every kind of agent in the one seat."""

from copy import copy

import gymnasium
import numpy as np
import pytest

from card_tennis_agents import Policy, RecurrentPolicy, load
from card_tennis_env import BatchEnv, CardTennisError, Rules, layout
from card_tennis_env.seat import Seat

RULES = Rules(match="game")


class Rotating(RecurrentPolicy):
    """Favours one legal action, which moves on at each turn from a start that it draws."""

    def initial_states(self, count, generator):
        return generator.integers(100, size=(count, 1))

    def probabilities_and_states(self, observations, masks, states):
        favourite = masks.cumsum(axis=1) == 1 + states % masks.sum(axis=1, keepdims=True)
        weights = masks * (1 + 20 * favourite)
        return weights / weights.sum(axis=1, keepdims=True), states + 1


class Counting:
    def reset(self, seed):
        self.turns = seed

    def act(self, observation):
        self.turns += 1
        legal = np.flatnonzero(observation["action_mask"])
        return legal[self.turns % len(legal)]


KINDS = {
    "random": lambda: load("random"),
    "heuristic": lambda: load("heuristic"),
    "recurrent": lambda: Rotating(RULES),
    "only acts": Counting,
}


def play(seat, batch, step, seed):
    """The actions of 30 steps in which the seat plays both sides."""
    generator, games, actions = np.random.default_rng(seed), np.arange(batch.num_envs), []
    for _ in range(30):
        actions.append(seat.choose(games, step.observation, step.action_mask, generator))
        step = batch.step(actions[-1])
        seat.new_matches(step.done)
    return actions


@pytest.fixture(scope="module")
def positions():
    batch = BatchEnv(40, last_point=True)
    step = batch.step(batch.reset().action_mask.argmax(axis=1))
    rows = zip(step.observation, step.action_mask, strict=True)
    return [{"observation": vector, "action_mask": mask} for vector, mask in rows]


def as_shown_to(seat, position):
    return position | {"observation": position["observation"][: layout(RULES, seat.last_point).size]}


def started(kind):
    seat = Seat(KINDS[kind](), RULES)
    seat.start(np.random.default_rng(0), seed=5)
    return seat


@pytest.mark.parametrize("kind", KINDS)
def test_one_game_is_played_as_a_batch_of_one(kind, positions):
    quick, plain = started(kind), started(kind)
    for seed, position in enumerate(positions):
        rows = position["observation"][None], position["action_mask"][None]
        (expected,) = plain.choose(np.arange(1), *rows, np.random.default_rng(seed))
        assert quick.act(as_shown_to(quick, position), np.random.default_rng(seed)) == expected


@pytest.mark.parametrize("kind", ["recurrent", "only acts"])
def test_watching_earlier_turns_leaves_what_playing_them_left(kind, positions):
    player, watcher = started(kind), started(kind)
    for position in positions[:7]:
        player.act(as_shown_to(player, position), np.random.default_rng(0))
        watcher.watch(position)
    for position in (as_shown_to(player, position) for position in positions[7:]):
        assert watcher.act(position, np.random.default_rng(1)) == player.act(position, np.random.default_rng(1))


@pytest.mark.parametrize("kind", ["heuristic", "recurrent"])
def test_a_restored_seat_goes_on_exactly(kind, tmp_path):
    seat, other = Seat(KINDS[kind](), RULES, 16), Seat(KINDS[kind](), RULES, 16)
    batch = BatchEnv(16, last_point=True, match="game")
    play(seat, batch, batch.reset(), seed=0)
    games = batch.state()
    np.savez(tmp_path / "seat.npz", **seat.saved())
    expected = play(seat, batch, batch.restore(games), seed=1)
    other.restore(np.load(tmp_path / "seat.npz"))
    np.testing.assert_equal(play(other, batch, batch.restore(games), seed=1), expected)


def test_another_agents_states_are_refused():
    with pytest.raises(CardTennisError, match="not those of Rotating"):
        started("recurrent").restore(started("heuristic").saved())


class Asked(Policy):
    """Favours its later actions, and counts its calls."""

    def __init__(self, rules, skips_forced_misses):
        super().__init__(rules)
        self.calls, self.skips_forced_misses = 0, skips_forced_misses

    def probabilities(self, observations, masks):
        self.calls += 1
        weights = masks * np.arange(1, masks.shape[1] + 1) ** 2
        return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("options", "skips"),
    [
        ({}, True),
        ({"surface": "grass", "ties": "good", "ranks": 5}, True),
        ({"surface": "hard", "open_hands": True}, True),
        ({"refill": True}, False),
        ({"mode": "random"}, False),
        ({"last_point": True}, False),
    ],
    ids=str,
)
def test_skipping_forced_misses_changes_no_observation_and_no_reward(options, skips):
    rules = Rules(**{name: value for name, value in options.items() if name != "last_point"})
    calls, episodes = [], []
    for allowed in (False, True):
        env = gymnasium.make("CardTennis-v0", opponent=(agent := Asked(rules, allowed)), match="set", **options)
        seen, over = [env.reset(seed=2)[0]], False
        while not over:
            vector, reward, over, _, _ = env.step(np.flatnonzero(env.action_masks())[-1])
            seen += [vector, reward]
        calls.append(agent.calls)
        episodes.append(seen)
    np.testing.assert_equal(*episodes)
    assert (calls[1] < calls[0]) == skips


def test_a_shallow_copy_of_a_recurrent_agent_remembers_for_itself(positions):
    agent = Rotating(RULES, seed=0)
    before = agent.state.copy()
    copy(agent).act(positions[0])
    assert agent.state == before
