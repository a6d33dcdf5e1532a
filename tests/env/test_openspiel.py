import pickle
import random

import numpy as np
import pyspiel
import pytest
from open_spiel.python import observation, policy
from open_spiel.python.algorithms import exploitability, generate_playthrough, ismcts, mcts

import card_tennis_env.openspiel
from card_tennis_agents import exploit, load
from card_tennis_env import CardTennisError, Rules, decode_action, encode_action, observe
from helpers import lively_action


@pytest.mark.parametrize("name", ["card_tennis", "card_tennis(surface=grass,ranks=4,hand_size=2,open_hands=True)"])
def test_openspiels_random_simulation(name):
    pyspiel.random_sim_test(pyspiel.load_game(name), num_sims=5, serialize=True, verbose=False)


class AsPolicy(policy.Policy):
    def __init__(self, game, agent):
        super().__init__(game, [0, 1])
        self.agent = agent

    def action_probabilities(self, state, player_id=None):
        vector, mask = observe(state.match.view(state.current_player())).values()
        probabilities = self.agent.probabilities(vector[None], mask[None])[0]
        return {action: float(probabilities[action]) for action in state.legal_actions()}


@pytest.mark.parametrize("name", ["heuristic", "random"])
def test_openspiel_finds_the_same_exploitability(name):
    rules = Rules(ranks=3, hand_size=1, ties="good")
    game, agent = pyspiel.load_game("card_tennis(ranks=3,hand_size=1,ties=good)"), load(name, rules)
    theirs = exploitability.exploitability(game, AsPolicy(game, agent)) / 2  # its rewards span 2
    assert exploit(agent, rules).value.value == pytest.approx(theirs, abs=1e-6)
    assert theirs > 0.001


def played_out(game, seed):
    """Every state of one point with mostly good shots, the deal's too."""
    state, chance = game.new_initial_state(), random.Random(seed)
    while not state.is_terminal():
        yield state.clone()
        state.apply_action(lively_action(state.match, chance) if state.match else chance.choice(state.legal_actions()))
    yield state


def test_information_states_recall_the_whole_point_at_its_end_too():
    game, seen, lengths = pyspiel.load_game("card_tennis(ranks=3,hand_size=1,ties=good)"), set(), set()
    for seed in range(1500):
        *_, state = played_out(game, seed)
        shots = tuple(state.history()[4:])
        lengths.add(len(shots))
        for player in (0, 1):
            known = player, state.dealt[2 * player : 2 * player + 2], shots
            seen.add((known, state.information_state_string(player), tuple(state.information_state_tensor(player))))
    assert max(lengths) == 4  # one more than the observation has room for
    assert [len(set(column)) for column in zip(*seen, strict=True)] == [len(seen)] * 3


@pytest.mark.parametrize("parameters", ["ranks=4,hand_size=2", "ranks=3,ties=good", "open_hands=True"])
def test_a_resampled_state_looks_the_same_and_hides_other_cards(parameters):
    game, sampler, changed = pyspiel.load_game(f"card_tennis({parameters})"), random.Random(0).random, False
    for state in (state for seed in range(5) for state in played_out(game, seed)):
        for player in (0, 1):
            other = state.resample_from_infostate(player, sampler)
            assert other.information_state_string(player) == state.information_state_string(player)
            assert other.current_player() == state.current_player()
            changed |= other.dealt != state.dealt
    assert changed != game.rules.open_hands


def test_resampling_deals_each_unseen_card_equally_often():
    state, sampler = pyspiel.load_game("card_tennis(ranks=3,hand_size=1)").new_initial_state(), random.Random(0).random
    for rank_index in (0, 0, 1, 2):
        state.apply_action(rank_index)
    lefts = [state.resample_from_infostate(0, sampler).dealt[2] for _ in range(2000)]
    assert np.bincount(lefts) / 2000 == pytest.approx([0.2, 0.4, 0.4], abs=0.04)


def test_is_mcts_finds_the_only_good_card():
    game, generator = pyspiel.load_game("card_tennis(hand_size=2)"), np.random.RandomState(0)
    state = game.new_initial_state()
    for action in (5, 5, 5, 5, 1, 10, 1, 2, encode_action(game.rules, 0, 7, 0)):
        state.apply_action(action)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, generator), 2.0, 150, random_state=generator)
    assert decode_action(game.rules, bot.step(state))[1] == 12


def observer(game, public, private):
    kind = pyspiel.IIGObservationType(public, False, getattr(pyspiel.PrivateInfoType, private))
    return observation.make_observation(game, kind)


def shown(observer, state, player):
    observer.set_from(state, player)
    return observer.string_from(state, player), observer.tensor.tobytes()


def test_openspiels_playthrough():
    text = generate_playthrough.playthrough("card_tennis(hand_size=1)", [0, 12, 3, 4, 1])
    assert 'PublicObservationString() = "2 from left to right"' in text
    assert 'PrivateObservationString(1) = "player 1 was dealt 5 | 6"' in text


@pytest.mark.parametrize("open_hands", [False, True])
def test_the_public_and_private_parts_together_tell_just_what_the_information_state_does(open_hands):
    game, seen = pyspiel.load_game(f"card_tennis(ranks=3,hand_size=1,open_hands={open_hands})"), set()
    public, private = observer(game, True, "NONE"), observer(game, False, "SINGLE_PLAYER")
    for state in (state for seed in range(150) for state in played_out(game, seed)):
        assert shown(public, state, 0) == shown(public, state, 1)
        words, tensors = zip(shown(public, state, 1), shown(private, state, 1), strict=True)
        seen.add((state.information_state_string(1), words, tensors))
    assert [len(set(column)) for column in zip(*seen, strict=True)] == [len(seen)] * 3
    assert observer(game, True, "ALL_PLAYERS").string_from(state, 0).count("was dealt") == 2


def test_what_it_cannot_honour_is_refused():
    with pytest.raises(CardTennisError, match="no parameter 'refill'"):
        card_tennis_env.openspiel.CardTennisGame({"refill": True})
    state = pyspiel.load_game("card_tennis").new_initial_state()
    for _ in range(4):
        state.apply_action(0)
    for action in (0, 13):
        with pytest.raises(CardTennisError, match="Chance cannot deal"):
            state.apply_action(action)
    assert state.history() == [0] * 4


def test_games_and_states_survive_pickling():
    game = pickle.loads(pickle.dumps(pyspiel.load_game("card_tennis(ranks=5)")))
    for state in played_out(game, 0):
        second = pickle.loads(pickle.dumps(state))
        assert (second.legal_actions(), second.observation_string(0)) == (
            state.legal_actions(),
            state.observation_string(0),
        )
    assert game.rules.ranks == 5
