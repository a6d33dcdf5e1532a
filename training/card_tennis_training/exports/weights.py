"""Our own network's weights, from a Bot into a new run."""

import numpy as np
import onnx

from card_tennis_agents import load
from card_tennis_agents.players.bot import Bot
from card_tennis_env import CardTennisError

from ..networks.arrays import Arrays, load_weights, weights_of
from ..networks.features import LOVE_ALL, Features
from ..networks.network import Network

_PREFIX = "policy."  # of the network's weights, among a Bot's constants


def load_bot_weights(network: Network, name: str) -> None:
    """Give the network the weights of a Bot that `train` made."""
    bot, own = load(name, network.rules), weights_of(network)
    found = _layers(bot) if isinstance(bot, Bot) else {}
    layers = [found.get(f"layers.{number}.weight") for number in range(sum(key.endswith(".weight") for key in found))]
    if not layers or any(weights is None or weights.ndim != 2 for weights in layers):
        raise CardTennisError(f"A run can start only from a Bot that card-tennis train made, and {name} is none.")
    hidden = [len(found[f"layers.{number}.weight"]) for number in range(len(layers) - 1)]
    if hidden != [layer.out_features for layer in network.layers][:-1]:
        raise CardTennisError(f"{name} has hidden: {hidden}. Set the same to start from it.")
    _match_features(found, network, name)
    if any(key not in found or found[key].shape != own[key].shape for key in own):
        raise CardTennisError(f"{name} lacks some of its weights, so a run cannot start from it. Export it again.")
    load_weights(network, {key: found[key] for key in own})


def _match_features(weights: Arrays, network: Network, name: str) -> None:
    """Fit the first layer to `features: full`, ignoring the new ones yet; or to `basic`, as if always at love-all."""
    first = weights["layers.0.weight"]
    basic, full = Features(network.rules).size, Features(network.rules, full=True).size
    if first.shape[1] == basic:
        weights["layers.0.weight"] = np.pad(first, ((0, 0), (0, network.features.size - basic)))
    elif first.shape[1] == full > network.features.size and "layers.0.bias" in weights:
        if network.rules.independent_points:  # no one value can stand in for the cards played
            raise CardTennisError(f"{name} has features: full. Set the same to start from it.")
        weights["layers.0.weight"] = first[:, :basic]
        weights["layers.0.bias"] = weights["layers.0.bias"] + first[:, basic + LOVE_ALL]


def _layers(bot: Bot) -> Arrays:
    """The weights in the Bot's graph, which tell their own shapes. The metadata may have been edited."""
    constants = onnx.load_from_string(bot.model).graph.initializer
    ours = [item for item in constants if item.name.startswith(f"{_PREFIX}layers.")]
    return {item.name.removeprefix(_PREFIX): onnx.numpy_helper.to_array(item) for item in ours}
