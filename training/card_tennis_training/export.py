"""From torch to a Bot file, and back."""

import json
import logging
import warnings
from copy import deepcopy
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from card_tennis_agents import load
from card_tennis_agents.files.output import write_whole
from card_tennis_agents.measure.positions import real_positions
from card_tennis_agents.players.bot import FORMAT_VERSION, METADATA_KEY, Bot
from card_tennis_env import CardTennisError, Rules

from .arrays import load_weights, weights_of
from .checkpoint import Checkpoint
from .network import ILLEGAL, Network

_OPSET, _TOLERANCE = 18, 1e-4


def export_bot(model: Any, rules: Rules, path: str | PathLike[str]) -> None:
    """Write a MaskablePPO model, or a torch module, as a Bot for these rules.

    A module takes a batch of observation vectors, and returns a logit for each action, or (logits, values).
    """
    policy = getattr(model, "policy", model)
    if not isinstance(policy, nn.Module):
        raise CardTennisError(f"export_bot takes a MaskablePPO model or a torch module, not {type(model).__name__}.")
    module = _StockPolicy(policy) if hasattr(policy, "mlp_extractor") else policy
    write_whole(Path(path), _model(_Masked(deepcopy(module).cpu()), rules, {"source": type(model).__name__}))


def checkpoint_model(checkpoint: Checkpoint, surface: str | None = None) -> bytes:
    """The content of its Bot file."""
    network = checkpoint.network(surface)
    return _model(network, network.rules, {"recipe": checkpoint.recipe.settings, "steps": checkpoint.steps})


def load_bot_weights(network: Network, name: str) -> None:
    """Give the network the weights of a Bot that `train` made."""
    bot = load(name, network.rules)
    if not isinstance(bot, Bot) or "recipe" not in bot.metadata:
        raise CardTennisError(f"A run can start only from a Bot that card-tennis train made, and {name} is none.")
    found = {item.name: onnx.numpy_helper.to_array(item) for item in onnx.load_from_string(bot.model).graph.initializer}
    own = weights_of(network)
    weights = {key: found.get(f"policy.{key}", np.zeros(0)) for key in own}
    hidden = bot.metadata["recipe"]["hidden"]
    if len(hidden) + 1 != len(network.layers) or any(weights[key].shape != own[key].shape for key in own):
        raise CardTennisError(f"{name} has hidden: {hidden}. Set the same to start from it.")
    load_weights(network, weights)


def _model(policy: nn.Module, rules: Rules, training: dict[str, Any]) -> bytes:
    graph = _Graph(policy).eval()
    observations, masks = real_positions(rules)
    inputs = torch.tensor(observations), torch.tensor(masks)
    try:
        with torch.no_grad():
            expected = graph(*inputs)
    except RuntimeError as error:
        sizes = f"{observations.shape[1]} inputs and {masks.shape[1]} actions"
        raise CardTennisError(f"The model does not fit these rules, which have {sizes}: {error}") from None

    model = _to_onnx(graph, inputs, ["probabilities", "value"][: len(expected)])
    metadata = {"version": FORMAT_VERSION, "rules": rules.card_rules, **training}
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(metadata)})
    content: bytes = model.SerializeToString()
    gap = np.abs(Bot(content, "The export").probabilities(observations, masks) - expected[0].numpy()).max()
    if not gap < _TOLERANCE:
        raise CardTennisError(f"The exported probabilities differ from torch's by {gap}, so no Bot was written.")
    return content


def _to_onnx(graph: nn.Module, inputs: tuple[Tensor, Tensor], outputs: list[str]) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it warns about torchvision
    batch = {0: torch.export.Dim("batch")}
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            graph, inputs, output_names=outputs, dynamic_shapes=(batch, batch), opset_version=_OPSET, verbose=False
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    described = model.graph
    for item in (described, *described.node, *described.input, *described.output, *described.value_info):
        item.ClearField("metadata_props")  # stack traces, with the paths of this machine
    return model


class _Graph(nn.Module):
    """A Bot's inputs and outputs, around a module that gives masked logits and, perhaps, values."""

    def __init__(self, policy: nn.Module) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, ...]:
        logits, *values = self.policy(observation, action_mask.float())
        return logits.softmax(dim=1), *(value.reshape(-1) for value in values)


class _Masked(nn.Module):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, ...]:
        result = self.module(observation)
        logits, *values = [result] if isinstance(result, Tensor) else result
        return torch.where(action_mask > 0, logits, ILLEGAL), *values


class _StockPolicy(nn.Module):
    """The layers of an SB3 policy, without the distribution that it keeps from its last call."""

    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.actor_features, self.critic_features = policy.pi_features_extractor, policy.vf_features_extractor
        self.trunk, self.actor, self.critic = policy.mlp_extractor, policy.action_net, policy.value_net

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.actor(self.trunk.forward_actor(self.actor_features(observation)))
        return logits, self.critic(self.trunk.forward_critic(self.critic_features(observation)))
