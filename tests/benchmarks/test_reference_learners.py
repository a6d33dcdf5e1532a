"""The benchmark's learners, against the libraries that they stand for."""

from copy import deepcopy
from functools import partial
from statistics import mean

import numpy as np
import pyspiel
import pytest
import torch
from open_spiel.python import policy, rl_environment
from open_spiel.python.pytorch.deep_cfr import DeepCFRSolver
from open_spiel.python.pytorch.nfsp import MODE, NFSP

import card_tennis_env.openspiel  # noqa: F401  # registers the game
from benchmarks.reference.learners import deep_cfr, maskable_ppo, nfsp
from benchmarks.reference.learners.fitting import Memory, Reservoir
from card_tennis_agents import exploit, from_openspiel, load
from card_tennis_env import TASKS, BatchEnv, Rules, layout
from card_tennis_env.engine.batch import Branches
from card_tennis_training import as_agent

SMALL, TINY = TASKS["small"], Rules(match="point", ranks=4, hand_size=1, ties="good")


def dealt(count):
    """The same deals as OpenSpiel's states, and as set decks."""
    game, generator = pyspiel.load_game("card_tennis", SMALL.unusual), np.random.default_rng(0)
    states, decks = [game.new_initial_state() for _ in range(count)], []
    for state in states:
        cards = generator.permutation(16)[:8]
        for card in cards:
            state.apply_action(int(card // 4))
        decks.append([" ".join("JQKA"[card // 4] + "SHDC"[card % 4] for card in cards)])
    return states, decks


def assert_same_rows(ours, theirs):
    """Each is a list of columns, and the rows may come in any order."""
    ours, theirs = (np.column_stack(columns).astype(float) for columns in (ours, theirs))
    assert len(ours) == len(theirs) > 50
    key = np.random.default_rng(0).random(ours.shape[1])
    np.testing.assert_allclose(ours[np.argsort(ours @ key)], theirs[np.argsort(theirs @ key)], atol=1e-4)


def filled(memory):
    return [column[: memory.seen].numpy() for column in memory.columns]


@pytest.mark.parametrize("traverser", [0, 1])
def test_a_traversal_remembers_what_openspiels_does(traverser):
    torch.manual_seed(0)
    (states, decks), ours = dealt(40), deep_cfr.DeepCfr(SMALL, memory=10_000)
    # With no positive advantage, the other player takes its best action, so nothing is left to chance.
    ours.advantages[1 - traverser].network[-1].bias.data -= 1
    theirs = DeepCFRSolver(states[0].get_game(), memory_capacity=10_000)
    theirs._advantage_networks = [part.network for part in ours.advantages]

    games = Branches(len(decks), **SMALL.options)
    values = ours.traverse(games, games.reset(servers=0, decks=decks), traverser)

    np.testing.assert_allclose(values, [theirs._traverse_game_tree(state, traverser) for state in states], atol=1e-5)
    buffers = theirs.advantage_buffers[traverser], theirs.strategy_buffer
    for part, buffer in zip((ours.advantages[traverser], ours.average), buffers, strict=True):
        observations, _, targets, iterations = filled(part.memory)
        assert_same_rows([observations, iterations, targets], buffer[: len(buffer)])
    assert ours.steps == filled(ours.advantages[traverser].memory)[1].sum() + ours.average.memory.seen


def nfsp_players(rules, seed=0, **settings):
    sizes = layout(rules).size, 4 * rules.ranks, [128, 128], 100_000
    return [NFSP(seat, *sizes, discount_factor=1.0, seed=10 * seed + 5 * seat, **settings) for seat in (0, 1)]


def play_point(env, players, state=None):
    step = env.reset()
    if state:
        env.set_state(state)
        step = env.get_time_step()
    while not step.last():
        step = env.step([players[step.current_player()].step(step).action])
    for player in players:
        player.step(step)
    return len(env.get_state.history()) - env.game.max_chance_nodes_in_history()


def test_nfsp_remembers_the_transitions_that_openspiels_does():
    torch.manual_seed(0)
    (states, decks), ours = dealt(60), nfsp.Nfsp(SMALL, nfsp.Settings(replay=1000, reservoir=1000))
    players = nfsp_players(SMALL, anticipatory_param=1, epsilon_start=1e-12, epsilon_end=0.0)
    for player in players:
        player._rl_agent._q_network = deepcopy(ours.response.network)
    env, batch = rl_environment.Environment(states[0].get_game()), BatchEnv(len(decks), **SMALL.options)
    batch.reset = partial(batch.reset, decks=decks)

    assert ours.play(batch, anticipation=1, epsilon=0) == sum(play_point(env, players, state) for state in states)

    observations, actions, rewards, goes_on, later, masks = filled(ours.response.memory)
    buffers = [player._rl_agent.replay_buffer for player in players]
    columns = zip(*([column[: len(buffer)] for column in buffer.experience] for buffer in buffers), strict=True)
    theirs = buffers[0].experience._make(map(np.concatenate, columns))
    their_later = np.column_stack([theirs.next_info_state, theirs.legal_actions_mask]) * ~theirs.is_final_step[:, None]
    assert goes_on.any()
    assert_same_rows(
        [observations, actions, rewards * ~goes_on, ~goes_on, np.column_stack([later, masks]) * goes_on[:, None]],
        [theirs.info_state, theirs.action, theirs.reward, theirs.is_final_step, their_later],
    )


def test_a_memory_keeps_the_latest_rows_and_a_reservoir_an_even_sample():
    torch.manual_seed(0)
    memory, reservoir = Memory(1000), Reservoir(1000)
    for numbers in torch.arange(10_000).split(300):
        memory.add(numbers)
        reservoir.add(numbers, -numbers)
    assert sorted(memory.columns[0].tolist()) == list(range(9000, 10_000))
    numbers, negated = reservoir.sample(5000)
    assert (numbers == -negated).all()
    assert np.bincount(numbers // 2500) / 5000 == pytest.approx([0.25] * 4, abs=0.05)


def test_maskable_ppo_counts_both_seats_shots_and_yields_its_models_policy(monkeypatch):
    mirror, shots, step = maskable_ppo.Mirror(TINY), [], BatchEnv.step

    def counted(env, actions, where=None):
        shots.append(env.num_envs if where is None else where.sum())
        return step(env, actions, where)

    monkeypatch.setattr(maskable_ppo, "Mirror", lambda rules: mirror)
    monkeypatch.setattr(BatchEnv, "step", counted)
    steps, actor = next(maskable_ppo.learn(TINY, 10_000, 1, learning_rate=0.01, entropy=0, games=128))
    assert steps == sum(shots)
    positions = BatchEnv(50, **TINY.options).reset()[:2]
    expected = as_agent(mirror.model, TINY).probabilities(*positions)
    np.testing.assert_allclose(as_agent(actor, TINY).probabilities(*positions), expected, atol=1e-6)


class AveragePolicy(policy.Policy):
    def __init__(self, game, players):
        super().__init__(game, [0, 1])
        self.players = players

    def action_probabilities(self, state, player_id=None):
        seat, legal = state.current_player(), state.legal_actions()
        seen = {"info_state": {seat: state.information_state_tensor()}, "legal_actions": {seat: legal}}
        step = rl_environment.TimeStep({**seen, "current_player": seat}, None, None, None)
        with self.players[seat].temp_mode_as(MODE.AVERAGE_POLICY):
            chances = self.players[seat].step(step, is_evaluation=True).probs
        return {action: chances[action] for action in legal}


def both_nfsps(game, seed):
    *_, (steps, network) = nfsp.learn(TINY, 100_000, seed, games=256, batch_size=128, anticipation=0.25)
    rates = {"optimizer_str": "adam", "rl_learning_rate": 1.5e-3, "sl_learning_rate": 1.5e-3}  # ours, on average
    # Its DQN counts only the shots that it plays itself, which are an eighth of all.
    epsilon = {"epsilon_start": 0.06, "epsilon_end": 0.0, "epsilon_decay_duration": steps // 8}
    players = nfsp_players(TINY, seed, anticipatory_param=0.25, update_target_network_every=128, **rates, **epsilon)
    env = rl_environment.Environment(game)
    env.seed(seed)
    while steps > 0:
        steps -= play_point(env, players)
    return network, AveragePolicy(game, players)


def both_deep_cfrs(game, seed):
    iterations = list(deep_cfr.learn(TINY, 100_000, seed, traversals=128, batch_size=128))
    fitting = {"advantage_network_train_steps": 16, "policy_network_train_steps": 32 * len(iterations)}
    batches = {"batch_size_advantage": 128, "batch_size_strategy": 128, "reinitialize_advantage_networks": False}
    layers = (128, 128)
    solver = DeepCFRSolver(game, layers, layers, len(iterations), 128, 1.5e-3, seed=10 * seed, **fitting, **batches)
    solver.solve()
    return iterations[-1][1], solver


@pytest.mark.slow
@pytest.mark.parametrize("both", [both_nfsps, both_deep_cfrs])
def test_on_a_tiny_deck_ours_learns_no_less_than_openspiels(both):
    """docs/results/benchmark.md quotes what this prints."""
    torch.set_num_threads(1)
    game = pyspiel.load_game("card_tennis", TINY.unusual)
    pairs = [both(game, seed) for seed in (1, 2, 3)]
    ours = [100 * exploit(as_agent(network, TINY), TINY).value.value for network, _ in pairs]
    theirs = [100 * exploit(from_openspiel(solver, TINY), TINY).value.value for _, solver in pairs]
    untrained = 100 * exploit(load("random", TINY), TINY).value.value
    print(f"ours {np.round(ours, 2)}, OpenSpiel's {np.round(theirs, 2)}, random {untrained:.2f}")
    assert mean(theirs) < untrained / 3
    assert mean(ours) < max(theirs)
