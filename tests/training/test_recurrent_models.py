"""Models that remember, as agents and Bots, held to what the models themselves do over whole matches."""

import pickle
from copy import deepcopy

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.ppo_recurrent import MlpLstmPolicy
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

from card_tennis_agents import Policy, RecurrentPolicy, evaluate, load
from card_tennis_agents.policy import turn_by_turn
from card_tennis_agents.positions import example_turns
from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_training import as_agent, export_bot, make_vec_env, train_exploiter

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:An illegal action forfeits")

RULES = Rules()
USUAL, SIZE = layout(RULES).size, layout(RULES, last_point=True).size
VECTORS, MASKS = (rows[:40, :4] for rows in example_turns(RULES))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def as_bot(tmp_path):
    def exported(model, rules):
        export_bot(model, rules, tmp_path / "bot.onnx")
        return load(tmp_path / "bot.onnx")

    return exported


def over_legal(logits):
    return logits.masked_fill(torch.tensor(MASKS) == 0, -torch.inf).softmax(-1).detach().numpy()


def assert_plays(agent, expected):
    assert isinstance(agent, RecurrentPolicy)
    np.testing.assert_allclose(turn_by_turn(agent, VECTORS, MASKS), expected, atol=2e-5)


class Layered(nn.Module):
    """`whole` is how it would be trained: one call for all the turns."""

    def __init__(self, kind=nn.GRU, size=SIZE):
        super().__init__()
        self.reader, self.head = kind(size, 3, num_layers=2), nn.Linear(3, 52)

    def forward(self, observation, hidden=None):
        output, hidden = self.reader(observation[None], hidden)
        return 9 * self.head(output[0]), output[0, :, 0], hidden

    def whole(self):
        return 9 * self.head(self.reader(torch.tensor(VECTORS[..., : self.reader.input_size]))[0])


class Cell(nn.Module):
    """It has learned where to start."""

    def __init__(self):
        super().__init__()
        self.cell, self.head, self.start = nn.GRUCell(SIZE, 8), nn.Linear(8, 52), nn.Parameter(torch.randn(8))

    def forward(self, observation, action_mask, state=None):
        state = self.cell(observation, self.start.expand(observation.shape[0], -1) if state is None else state)
        return self.head(state) + ~action_mask * -1e9, state

    def whole(self):
        state = self.start.expand(4, -1)
        return torch.stack([self.head(state := self.cell(turn, state)) for turn in torch.tensor(VECTORS)])


class Announced(Cell):
    def initial_state(self, count):
        return self.start.expand(count, -1)


class Counter(nn.Linear):
    """Its state has the shape of values."""

    def __init__(self):
        super().__init__(1, 52)

    def forward(self, observation, state=None):
        state = observation[:, USUAL : USUAL + 1] + (0 if state is None else state)
        return super().forward(state), state

    def whole(self):
        return super().forward(torch.tensor(VECTORS[..., USUAL : USUAL + 1]).cumsum(0))


@pytest.mark.parametrize(
    "make", [Layered, lambda: Layered(nn.LSTM), lambda: Layered(nn.RNN, USUAL), Cell, Announced, Counter]
)
def test_a_recurrent_module_is_an_agent(make):
    module = make()
    assert_plays(as_agent(module, RULES), over_legal(module.whole()))


@pytest.mark.parametrize("grad_mode", [torch.no_grad, pytest.param(torch.inference_mode, marks=pytest.mark.slow)])
def test_and_a_bot_whatever_torchs_settings_are(as_bot, grad_mode):
    module = Announced()
    expected = over_legal(module.whole())
    torch.set_default_dtype(torch.float64)
    try:
        with grad_mode():
            module.double()
            players = as_bot(module, RULES), as_agent(module, RULES)
            assert (torch.get_default_dtype(), torch.is_grad_enabled()) == (torch.float64, False)
            for player in players:
                assert_plays(player, expected)
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.slow
@pytest.mark.parametrize("make", [Layered, lambda: Layered(nn.LSTM, USUAL)])
def test_a_recurrent_layer_is_a_bot(as_bot, make):
    module = make()
    bot = as_bot(module, RULES)
    assert (bot.metadata["version"], bot.has_values) == (2, True)
    assert_plays(bot, over_legal(module.whole()))


@pytest.mark.slow
def test_a_start_that_a_bot_cannot_know_is_found_by_the_check(tmp_path):
    with pytest.raises(CardTennisError, match=r"differ from the model's.*initial_state\(count\)"):
        export_bot(Cell(), RULES, tmp_path / "bot.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_memory_that_magnifies_rounding_errors_is_still_exported(as_bot):
    module = Announced()
    module.cell.weight_hh.data *= 50
    first_turns = turn_by_turn(as_bot(module, RULES), VECTORS[:2], MASKS[:2])
    np.testing.assert_allclose(first_turns, over_legal(module.whole())[:2], atol=2e-5)


@pytest.mark.slow
def test_a_state_that_the_bot_would_pass_on_wrongly_is_found_by_the_check(tmp_path):
    class Forgetful(Announced):
        def forward(self, observation, action_mask, state=None):
            logits, state = super().forward(observation, action_mask, state)
            return logits, state * (0 if torch.compiler.is_exporting() else 1)

    with pytest.raises(CardTennisError, match="states differ from the model's"):
        export_bot(Forgetful(), RULES, tmp_path / "bot.onnx")


@pytest.mark.parametrize("wrap", [torch.compile, nn.DataParallel])
def test_a_state_is_passed_behind_a_wrapper(wrap):
    module = Announced()
    assert_plays(as_agent(wrap(module), RULES), over_legal(module.whole()))


def test_inputs_gives_the_order_of_a_state_and_a_mask_with_other_names():
    class Unusual(Announced):
        def forward(self, x, rnn_hxs, legal):
            return super().forward(x, legal, rnn_hxs)

    module = Unusual()
    with pytest.raises(CardTennisError, match="whose name does not say what it is"):
        as_agent(module, RULES)
    assert_plays(as_agent(module, RULES, inputs=("observation", "state", "action_mask")), over_legal(module.whole()))


def test_a_module_that_takes_a_state_and_returns_none_is_told_to_leave_it_out():
    class Polite(nn.Linear):
        def forward(self, observation, state=None):
            return super().forward(observation), state

    with pytest.raises(CardTennisError, match="If it has no memory, leave its state out"):
        as_agent(Polite(USUAL, 52), RULES)
    assert isinstance(as_agent(Polite(USUAL, 52), RULES, inputs=("observation",)), Policy)


class GamesAsTurns(Layered):
    def forward(self, observation, hidden=None):
        output, hidden = self.reader(observation, hidden)
        return self.head(output), hidden


class NeedsAState(Layered):
    def forward(self, observation, state):
        return super().forward(observation, state.transpose(0, 1))


class KeepsIt(Layered):
    def forward(self, observation, state=None):
        return super().forward(observation, state)[0]


class WantsEpisodeEnds(Layered):
    def forward(self, observation, hc, done):
        return super().forward(observation, hc if hc is None else hc * (1 - done.float())[:, None])


class OneForAll(Counter):
    def forward(self, observation, state=None):
        return super().forward(observation)[0], torch.zeros(5)


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (GamesAsTurns, r"mixes the games.*observation\[None\]"),
        (NeedsAState, r"With 128 inputs: 'NoneType'.*initial_state\(count\)"),
        (KeepsIt, r"must return \(logits, state\)"),
        (WantsEpisodeEnds, "With 128 inputs: The size of tensor"),
        (OneForAll, r"shape \(5,\), which has no row for each"),
        (lambda: Layered(size=7), "These rules have 88 inputs, or 128 with last_point"),
    ],
)
def test_a_module_that_cannot_be_followed_is_refused_in_words(make, why):
    with pytest.raises(CardTennisError, match=why):
        as_agent(make(), RULES)


def recurrent_ppo(env, policy="MlpLstmPolicy", **options):
    options = {"lstm_hidden_size": 8, "net_arch": [], "ortho_init": False, **options}
    return RecurrentPPO(policy, env, n_steps=16, n_epochs=1, learning_rate=0.02, policy_kwargs=options, seed=0)


def chances_in_training(model, vectors):
    """By the policy's own way through whole sequences, which `predict` never takes."""
    policy, (turns, games, _) = model.policy, MASKS.shape
    layers, _, size = policy.lstm_hidden_state_shape
    by_game = torch.tensor(vectors, dtype=torch.float32).transpose(0, 1).flatten(0, 1)
    start = torch.zeros(layers, games, size)
    logits = policy.get_distribution(by_game, (start, start), torch.zeros(turns * games))[0].distribution.logits
    return over_legal(logits.reshape(games, turns, -1).transpose(0, 1))


def test_recurrent_ppo_is_an_agent_and_a_bot_with_its_normaliser(as_bot):
    env = VecNormalize(make_vec_env(4, last_point=True, on_illegal="forfeit"))
    model = recurrent_ppo(env, n_lstm_layers=2).learn(64)
    expected = chances_in_training(model, env.normalize_obs(VECTORS))
    model.policy = torch.compile(model.policy)
    agent = as_agent(model, RULES)
    for player in agent, pickle.loads(pickle.dumps(deepcopy(agent))), as_bot(model, RULES):
        assert_plays(player, expected)


def test_one_that_was_trained_without_the_last_point_is_not_shown_it():
    model = recurrent_ppo(gymnasium.make("CardTennis-v0"))
    agent = as_agent(model, RULES)
    assert_plays(agent, chances_in_training(model, VECTORS[..., :USUAL]))
    assert evaluate(agent, load("heuristic"), Rules(match="game"), precision=0.1, matches=0).point_win_rate.high < 0.5


def test_a_subclass_that_trains_otherwise_than_it_predicts_is_refused():
    class OtherForward(MlpLstmPolicy):
        def forward(self, observation, lstm_states, episode_starts, deterministic=False):
            return super().forward(3 * observation, lstm_states, episode_starts, deterministic)

    with pytest.raises(CardTennisError, match="one way in forward"):
        as_agent(recurrent_ppo(gymnasium.make("CardTennis-v0"), OtherForward), RULES)


@pytest.mark.parametrize("kind", ["agent", pytest.param("bot", marks=pytest.mark.slow)])
def test_a_subclass_with_a_predict_of_its_own_keeps_its_memory(kind, as_bot):
    class Louder(MlpLstmPolicy):
        def _predict(self, observation, lstm_states, episode_starts, deterministic=False):
            return super()._predict(3 * observation, lstm_states, episode_starts, deterministic)

    model = recurrent_ppo(gymnasium.make("CardTennis-v0"), Louder)
    player = (as_agent if kind == "agent" else as_bot)(model, RULES)
    assert_plays(player, chances_in_training(model, 3 * VECTORS[..., :USUAL]))


def test_a_model_with_no_state_may_read_the_last_point():
    model = MaskablePPO("MlpPolicy", make_vec_env(2, last_point=True), seed=0)
    logits = model.policy.get_distribution(torch.tensor(VECTORS).flatten(0, 1)).distribution.logits
    assert_plays(as_agent(model, RULES), over_legal(logits.reshape(MASKS.shape)))
    module = nn.Linear(SIZE, 52)
    assert_plays(as_agent(module, RULES), over_legal(module(torch.tensor(VECTORS))))


@pytest.mark.slow
def test_and_is_a_bot_too(as_bot):
    model = DQN("MlpPolicy", gymnasium.make("CardTennis-v0", last_point=True), buffer_size=10, seed=0)
    scores = model.q_net(torch.tensor(VECTORS).flatten(0, 1)).reshape(MASKS.shape)
    assert_plays(as_bot(model, RULES), np.eye(52)[over_legal(scores).argmax(axis=-1)])


@pytest.mark.slow
def test_an_opponent_can_be_trained_against_a_memory():
    result = train_exploiter(as_agent(Layered(), RULES), RULES, steps=10_000, precision=0.05)
    assert result.value.low > 0.1
