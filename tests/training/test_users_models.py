"""Plain torch modules as agents and Bots. Stable-Baselines3's models are in test_sb3_models.py."""

import numpy as np
import pytest
import torch
from torch import nn

from card_tennis_agents import evaluate, load
from card_tennis_agents.measure.positions import real_positions
from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_training import as_agent, export_bot
from helpers import SAMPLES

RULES = Rules()
SIZE = layout(RULES).size
VECTORS, MASKS = real_positions(RULES)


class Counting(nn.Linear):
    calls = 0

    def forward(self, observations):
        self.calls += 1
        return super().forward(observations) * self.calls


class KeepsItsState(nn.Module):
    def __init__(self):
        super().__init__()
        self.reader, self.state = nn.GRU(SIZE, 52), None

    def forward(self, observations):
        logits, self.state = self.reader(observations[None], self.state)
        return logits[0]


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda: nn.LSTM(SIZE, 52), "recurrent: it has a layer of LSTM"),
        (lambda: nn.Sequential(nn.GRUCell(SIZE, 52)), "recurrent: it has a layer of GRUCell"),
        (lambda: nn.Sequential(nn.LSTM(SIZE, 52)), "recurrent: it has a layer of LSTM"),
        (KeepsItsState, "recurrent or random"),
        (lambda: Counting(SIZE, 52), "recurrent or random"),
        (lambda: nn.Linear(7, 52), "does not fit"),
        (lambda: nn.Linear(SIZE, 1), "does not fit"),
        (lambda: nn.Sequential(nn.Linear(SIZE, 52), nn.Softmax(1)), "returns probabilities"),
        (lambda: "model.zip", "not str"),
    ],
)
def test_a_model_that_cannot_be_a_bot_is_refused_in_words(tmp_path, make, why):
    for use in (lambda: as_agent(make(), RULES), lambda: export_bot(make(), RULES, tmp_path / "bot.onnx")):
        with pytest.raises(CardTennisError, match=why):
            use()


def test_the_logarithm_of_probabilities_will_do():
    module = nn.Sequential(nn.Linear(SIZE, 52), nn.LogSoftmax(1))
    expected = as_agent(module[0], RULES).probabilities(VECTORS, MASKS)
    assert np.allclose(as_agent(module, RULES).probabilities(VECTORS, MASKS), expected, atol=1e-6)


def test_a_module_is_an_agent_that_goes_on_learning_with_it():
    module = nn.Sequential(nn.Linear(SIZE, 52), nn.Dropout(0.5)).double()
    agent = as_agent(module, RULES)
    nn.init.zeros_(module[0].weight)
    nn.init.zeros_(module[0].bias)
    assert np.allclose(agent.probabilities(VECTORS, MASKS), load("random").probabilities(VECTORS, MASKS))
    assert all(layer.training for layer in module.modules())
    with pytest.raises(CardTennisError, match="ties=miss, not good"):
        evaluate(agent, agent, Rules(ties="good"))


class Masked(nn.Module):
    def __init__(self, use):
        super().__init__()
        self.use, self.cards, self.choices = use, nn.Linear(SIZE, 52), nn.Linear(52, 52)

    def forward(self, observation, legal):
        return self.use(self, self.cards(observation), legal)


@pytest.mark.parametrize(
    ("use", "mask_type"),
    [
        (lambda _, logits, legal: logits + ~legal * -1e9, torch.bool),
        (lambda _, logits, legal: logits + (1 - legal) * -1e9, torch.int8),
        (lambda self, logits, legal: logits + self.choices(legal), torch.float32),
    ],
)
def test_a_module_of_two_arguments_gets_the_mask_in_a_type_that_it_takes(use, mask_type):
    module = Masked(use)
    logits = module(torch.tensor(VECTORS), torch.tensor(MASKS).to(mask_type)).detach()
    expected = logits.masked_fill(torch.tensor(MASKS) == 0, -torch.inf).softmax(1)
    assert np.allclose(as_agent(module, RULES).probabilities(VECTORS, MASKS), expected, atol=1e-6)


def test_a_second_argument_with_a_default_is_not_for_the_mask():
    class Warm(nn.Linear):
        def forward(self, observations, temperature=1.0):
            return super().forward(observations) / temperature

    module, plain = Warm(SIZE, 52), nn.Linear(SIZE, 52)
    plain.load_state_dict(module.state_dict())
    assert np.array_equal(*(as_agent(one, RULES).probabilities(VECTORS, MASKS) for one in (module, plain)))


def test_a_module_that_squeezes_its_values_answers_for_one_position():
    class Squeezing(nn.Linear):
        def forward(self, observations):
            outputs = super().forward(observations)
            return outputs[:, :52], outputs[:, 52:].squeeze()

    agent = as_agent(Squeezing(SIZE, 53), RULES)
    assert np.allclose(agent.probabilities(VECTORS[:1], MASKS[:1]), agent.probabilities(VECTORS, MASKS)[:1], atol=1e-6)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_module_from_torchscript_is_an_agent():
    module = nn.Linear(SIZE, 52)
    traced = torch.jit.trace(module, torch.tensor(VECTORS))
    assert np.allclose(*(as_agent(one, RULES).probabilities(VECTORS, MASKS) for one in (module, traced)))


def test_an_export_replaces_only_an_earlier_one(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    module, stored = nn.Linear(SIZE, 52), (SAMPLES / "bot-v1.onnx").read_bytes()
    (tmp_path / "mine.onnx").write_bytes(stored)
    with pytest.raises(CardTennisError, match="force=True"):
        export_bot(module, RULES, "~/mine.onnx")
    assert (tmp_path / "mine.onnx").read_bytes() == stored
    for force in (True, False):
        export_bot(module, RULES, "~/mine.onnx", force=force)
    assert load(tmp_path / "mine.onnx").metadata["source"] == "Linear"


def test_a_recurrent_layer_within_one_observation_is_no_memory():
    class OverTheShots(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.reader = torch.nn.GRU(1, 52, batch_first=True)

        def forward(self, observations):
            return self.reader(observations[:, 48:59, None])[1][0]

    assert as_agent(OverTheShots(), Rules()).rules == Rules()
