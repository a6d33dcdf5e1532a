"""Plain torch modules as agents and Bots. Stable-Baselines3's models are in test_sb3_models.py."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel

from card_tennis_agents import evaluate, load
from card_tennis_agents.positions import example_positions
from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_training import as_agent, export_bot
from helpers import SAMPLES

RULES = Rules()
SIZE = layout(RULES).size
VECTORS, MASKS = (rows[::20] for rows in example_positions(RULES))
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:.*quantize")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_plays(agent, logits):
    expected = logits.detach().masked_fill(torch.tensor(MASKS) == 0, -torch.inf).softmax(1)
    np.testing.assert_allclose(agent.probabilities(VECTORS, MASKS), expected, atol=1e-5)


class Masked(nn.Module):
    """It plays quite otherwise without its mask."""

    def __init__(self):
        super().__init__()
        self.cards, self.choices = nn.Linear(SIZE, 52), nn.Linear(52, 52)

    def forward(self, observation, action_mask: torch.Tensor | None = None):
        logits = self.cards(observation)
        return logits if action_mask is None else logits + 9 * self.choices(action_mask.float())

    def logits(self):
        return Masked.forward(self, torch.tensor(VECTORS), torch.tensor(MASKS))


class KeywordOnly(Masked):
    def forward(self, observation, temperature=1.0, *, mask=None):
        return super().forward(observation, mask) / temperature


class Required(Masked):
    def forward(self, observation, legal):
        return super().forward(observation, legal) + ~legal * -1e9


class Unnamed(Masked):
    def forward(self, observation, legal=None):
        return super().forward(observation, legal)


class PassesAllOn(Masked):
    def forward(self, *args, **kwargs):
        return super().forward(*args, **kwargs)


class WantsFloats(Masked):
    def forward(self, observation, action_mask):
        return self.cards(observation) + 9 * self.choices(action_mask)


class WantsIntegers(Masked):
    def forward(self, observation, action_mask):
        return super().forward(observation, action_mask) - 1e9 * (1 - action_mask)


class TakesMore(Masked):
    def forward(self, observation, action_mask=None, **options):
        return super().forward(observation, action_mask)


def traced(module):
    return torch.jit.trace(module, (torch.tensor(VECTORS), torch.tensor(MASKS) > 0))


def exported(module):
    rows = {0: torch.export.Dim("rows")}
    return torch.export.export(module, (torch.tensor(VECTORS), torch.tensor(MASKS) > 0), dynamic_shapes=(rows, rows))


def quantised():
    return torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.Linear(SIZE, 64), nn.Linear(64, 52)))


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
        (lambda: nn.LSTM(SIZE, 52), r"mixes the games.*observation\[None\]"),
        (lambda: nn.GRUCell(SIZE, 52), r"must return \(logits, state\)"),
        (quantised, "mixes the games.*Dynamic quantisation"),
        (Unnamed, "argument legal, whose name does not say what it is.*inputs="),
        (PassesAllOn, r"\*args or \*\*kwargs.*inputs="),
        (KeepsItsState, "recurrent or random"),
        (lambda: Counting(SIZE, 52), "recurrent or random"),
        (lambda: nn.Linear(7, 52), "have 88 inputs, or 128 with last_point"),
        (lambda: nn.Linear(SIZE, 1), r"returned \[\(50, 1\)\], not logits"),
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


@pytest.mark.parametrize("kind", [Masked, KeywordOnly, Required])
@pytest.mark.parametrize(
    "wrap", [lambda module: module, torch.compile, nn.DataParallel, lambda module: torch.compile(AveragedModel(module))]
)
def test_a_module_gets_its_mask_behind_any_of_torchs_wrappers(kind, wrap):
    module = kind()
    assert_plays(as_agent(wrap(module), RULES), module.logits())


@pytest.mark.parametrize("kind", [WantsFloats, WantsIntegers, TakesMore])
def test_a_module_that_names_its_mask_gets_it_in_a_type_that_it_takes(kind):
    module = kind()
    assert_plays(as_agent(module, RULES), module.logits())


@pytest.mark.parametrize("convert", [torch.jit.script, traced, exported, lambda module: exported(module).module()])
def test_a_scripted_or_exported_module_is_an_agent(convert):
    module = Masked()
    assert_plays(as_agent(convert(module), RULES), module.logits())


def test_torchscript_is_no_bot(tmp_path):
    with pytest.raises(CardTennisError, match="does not take TorchScript"):
        export_bot(traced(Masked()), RULES, tmp_path / "bot.onnx")


@pytest.mark.parametrize("kind", [Unnamed, PassesAllOn])
def test_inputs_says_what_a_signature_cannot(kind):
    module = kind()
    assert_plays(as_agent(module, RULES, inputs=("observation", "action_mask")), module.logits())
    assert_plays(as_agent(module, RULES, inputs=["observation"]), module.cards(torch.tensor(VECTORS)))


def test_a_sequence_of_plain_layers_takes_the_observation_whatever_its_signature():
    class Perceptron(nn.Sequential):
        def forward(self, *inputs):
            return super().forward(torch.cat(inputs, dim=1))

    module = Perceptron(nn.Linear(SIZE, 52), nn.Tanh())
    assert_plays(as_agent(module, RULES), module(torch.tensor(VECTORS)))
    with pytest.raises(CardTennisError, match="inputs="):
        as_agent(Perceptron(Masked()), RULES)


@pytest.mark.parametrize("inputs", ["observation", (), ("mask",), ("observation", "observation"), 2])
def test_inputs_that_make_no_sense_are_refused(inputs):
    with pytest.raises(CardTennisError, match="inputs lists what forward takes"):
        as_agent(Masked(), RULES, inputs=inputs)


def test_last_point_says_which_observation_a_module_reads_that_takes_both():
    class FromTheEnd(nn.Linear):
        def forward(self, observation):
            return super().forward(observation[:, -40:])

    module, (longer, masks) = FromTheEnd(40, 52), example_positions(RULES, last_point=True)
    assert_plays(as_agent(module, RULES), module(torch.tensor(VECTORS)))
    agent = as_agent(module, RULES, last_point=True)
    probabilities, _ = agent.probabilities_and_states(longer, masks, agent.initial_states(len(masks), None))
    expected = module(torch.tensor(longer)).detach().masked_fill(torch.tensor(masks) == 0, -torch.inf).softmax(1)
    np.testing.assert_allclose(probabilities, expected, atol=1e-5)


def test_the_adapter_in_a_refusal_works_as_it_is_printed():
    model = Unnamed()
    with pytest.raises(CardTennisError) as refusal:
        as_agent(model, RULES)
    adapter, names = str(refusal.value).partition("\n\n")[2], {"model": model, "rules": RULES}
    exec("import torch\nfrom card_tennis_training import as_agent\n" + adapter, names)
    assert len(adapter.splitlines()) == 5
    assert_plays(names["agent"], model.logits())


def test_a_module_that_rules_out_every_legal_action_still_plays_one():
    module = nn.Linear(SIZE, 52)
    module.bias.data[1:] = -torch.inf
    assert np.allclose((as_agent(module, RULES).probabilities(VECTORS, MASKS) * MASKS).sum(axis=1), 1)


def test_a_wrapped_module_from_the_midst_of_training_is_a_bot_with_what_it_declares(tmp_path):
    (tmp_path / "bot.onnx").write_bytes((SAMPLES / "bot-v1.onnx").read_bytes())
    export_bot(nn.Linear(SIZE, 52), RULES, tmp_path / "bot.onnx", force=True)
    assert load(tmp_path / "bot.onnx").metadata["source"] == "Linear"

    module = Masked()
    module.ignores_score = True
    module.cards.weight.data[:, layout(RULES).card_columns.max() + 1 :] = 0
    module.losses = [module.logits().sum()]  # still tied to its gradients
    wrapped = nn.DataParallel(torch.compile(module))
    export_bot(wrapped, RULES, tmp_path / "bot.onnx")  # an earlier export needs no force
    bot, agent = load(tmp_path / "bot.onnx"), deepcopy(as_agent(wrapped, RULES))
    for player in (bot, agent):
        assert_plays(player, module.logits())
    assert (agent.ignores_score, bot.ignores_score, bot.left_right_symmetric) == (True, True, False)
    assert module.training
    module.losses[0].backward()


@pytest.mark.slow
@pytest.mark.parametrize("convert", [exported, lambda module: Outer(torch.compile(module))])
def test_an_exported_module_and_one_with_a_compiled_part_are_bots(convert, tmp_path):
    module = Masked()
    export_bot(convert(module), RULES, tmp_path / "bot.onnx")
    assert_plays(load(tmp_path / "bot.onnx"), module.logits())


class Outer(nn.Sequential):
    def forward(self, observation, action_mask):
        return self[0](observation, action_mask)


def test_a_module_that_squeezes_its_values_answers_for_one_position():
    class Squeezing(nn.Linear):
        def forward(self, observations):
            outputs = super().forward(observations)
            return outputs[:, :52], outputs[:, 52:].squeeze()

    agent = as_agent(Squeezing(SIZE, 53), RULES)
    assert np.allclose(agent.probabilities(VECTORS[:1], MASKS[:1]), agent.probabilities(VECTORS, MASKS)[:1], atol=1e-6)


def test_another_bot_is_replaced_only_by_force(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    stored = (SAMPLES / "bot-v1.onnx").read_bytes()
    (tmp_path / "mine.onnx").write_bytes(stored)
    with pytest.raises(CardTennisError, match="force=True"):
        export_bot(nn.Linear(SIZE, 52), RULES, "~/mine.onnx")
    assert (tmp_path / "mine.onnx").read_bytes() == stored


def test_a_recurrent_layer_within_one_observation_is_no_memory():
    class OverTheShots(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.reader = torch.nn.GRU(1, 52, batch_first=True)

        def forward(self, observations):
            return self.reader(observations[:, 48:59, None])[1][0]

    assert as_agent(OverTheShots(), Rules()).rules == Rules()
