"""The network that is trained, and starting it from a Bot's weights."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import pad

from card_tennis_agents import Policy, load
from card_tennis_agents.bot import Bot
from card_tennis_agents.match_points import a_miss_can_pay, match_point_tests
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.game import action_count
from card_tennis_env.observation import for_each_action

from .features import LOVE_ALL, CanonicalForm, Features
from .recipes.recipe import Recipe
from .tensors import Arrays, Constant, load_weights, weights_of

ILLEGAL = -1e9  # a logit; finite, so that zero times it is still zero
FORCED_MISS_VALUE = -1.0
# What is taken off the logit of a miss. The first rules it out. The second makes it rare, at about 1 in 50: more
# would waste fewer points in training, and take longer to find the misses that pay.
_MISS_PENALTY, MISS_PENALTY_IF_IT_CAN_PAY = 60.0, 4.0
_HOPELESS = -35.0  # a log-probability: that of a needless miss is far below it, and that of any good shot above
_ROWS = 64  # torch compiles a routine for each size of batch, so sizes are rounded up to a multiple of this
_HEAD_GAIN = 0.01  # the last layer starts this small, so that play starts out even
_PREFIX = "policy."  # of the network's weights, among a Bot's constants


def a_miss_only_loses(rules: Rules) -> bool:
    """Whether the mover knows a miss for one, and can gain nothing by it. Then there is nothing to learn of misses."""
    return rules.classic and rules.independent_points


class Network(nn.Module):
    """Observations and masks to logits, and the mover's expected reward."""

    def __init__(
        self,
        rules: Rules,
        hidden: Sequence[int],
        seed: int = 0,
        full_features: bool = False,
        throws_match_points: bool = True,
    ) -> None:
        super().__init__()
        self.rules = rules
        self.temperature = 1.0  # while it learns. Less sharpens its play.
        self._at_match_point = _AtMatchPoint(rules) if a_miss_can_pay(rules) and not throws_match_points else None
        self.canonical, self.features = CanonicalForm(rules), Features(rules, full_features)
        widths = [self.features.size, *hidden, action_count(rules) + 1]  # a logit for each action, then the value
        gains = [*(1.0 for _ in hidden), _HEAD_GAIN]
        generator = torch.Generator().manual_seed(seed)
        self.layers = nn.ModuleList(
            linear_layer(*shape, gain, generator) for shape, gain in zip(pairwise(widths), gains, strict=True)
        )
        self._miss_penalties = Constant(_miss_penalties(rules))

    @classmethod
    def of(cls, recipe: Recipe, rules: Rules | None = None) -> Self:
        """The recipe's network before any training, for its own rules or these."""
        full_features = recipe.features == "full"
        return cls(rules or recipe.rules, recipe.hidden, recipe.seed, full_features, recipe.throws_match_points)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, Tensor]:
        observation, swapped = self.canonical.enter(observation)
        rows, misses = self.features(observation)
        logits, value = torch.split(self.through_layers(rows), action_count(self.rules), dim=1)
        if a_miss_only_loses(self.rules):
            can_reply = self._can_reply(observation, misses)
            value = torch.where(can_reply, value, FORCED_MISS_VALUE)
            misses = torch.where(can_reply, misses, 0.0)  # a penalty on every shot would only cost precision
        if self._at_match_point:
            must_reply = self._at_match_point(observation) & self._can_reply(observation, misses)
            misses = torch.where(must_reply, misses * _MISS_PENALTY / MISS_PENALTY_IF_IT_CAN_PAY, misses)
        logits = self.canonical.leave(logits - self._miss_penalties(misses), swapped)
        return torch.where(action_mask > 0, logits / self.temperature, ILLEGAL), value[:, 0]

    def through_layers(self, features: Tensor) -> Tensor:
        """[row, output]: a logit for each action in canonical form, with none ruled out, and then the value."""
        *trunk, head = self.layers
        for layer in trunk:
            features = layer(features).relu_()
        return head(features)

    def _can_reply(self, observation: Tensor, misses: Tensor) -> Tensor:
        return self.features.good_cards(observation, misses).sum(dim=1, keepdim=True) > 0


class HalfPrecisionNetwork(Network):
    """The weights stay in float32, and so does the last layer, as a logit needs the precision."""

    def through_layers(self, features: Tensor) -> Tensor:
        if not (features.is_cuda or (features.is_cpu and torch.cpu._is_avx512_bf16_supported())):
            return super().through_layers(features)
        *trunk, head = self.layers
        rows = pad(features.bfloat16(), (0, 0, 0, -len(features) % _ROWS))
        with torch.autocast(features.device.type, torch.bfloat16):
            for layer in trunk:
                rows = layer(rows).relu_()
        return head(rows[: len(features)].float())


class _AtMatchPoint(nn.Module):
    def __init__(self, rules: Rules) -> None:
        super().__init__()
        any_format = rules.replace(match="game")  # a Bot's file may be seated in a match of one game, or a longer one
        self._counts, self._thresholds = map(Constant, match_point_tests(any_format))

    def forward(self, observations: Tensor) -> Tensor:
        """[row, 1]: whether this may be a match point, for either player."""
        thresholds = self._thresholds.value
        margins: Tensor = self._counts(observations).reshape(-1, *thresholds.shape) - thresholds
        return margins.amin(dim=2).amax(dim=1, keepdim=True) > 0


def draw(probabilities: Tensor, generator: np.random.Generator) -> Tensor:
    """Return an action for each row, drawn by the run's own generator and not torch's global one."""
    # A GPU adds up out of order, and its rounding would give an illegal action a sliver of the total.
    totals = torch.where(probabilities > 0, probabilities.cumsum(dim=1), 0)
    above_zero = torch.as_tensor(1 - generator.random((len(totals), 1), np.float32), device=totals.device)
    return (totals >= above_zero * totals.amax(dim=1, keepdim=True)).byte().argmax(dim=1)


def exploration_bonus(log_probabilities: Tensor) -> Tensor:
    """Return each row's mean over the shots that are not ruled out. Unlike entropy, it never lets go of a rare one."""
    good = (log_probabilities > _HOPELESS).float()
    return (good * log_probabilities).sum(dim=1) / good.sum(dim=1)


def linear_layer(inputs: int, outputs: int, gain: float, generator: torch.Generator) -> nn.Linear:
    """A layer that starts as PPO's usually do, but without a draw from torch's global generator."""
    layer: nn.Linear = nn.utils.skip_init(nn.Linear, inputs, outputs)  # type: ignore[no-untyped-call]
    nn.init.orthogonal_(layer.weight, gain, generator)
    nn.init.zeros_(layer.bias)
    return layer


def _miss_penalties(rules: Rules) -> NDArray[np.float64]:
    """[rank index that would miss, action]: what is taken off the logit."""
    if not rules.classic:  # the cards are face down
        return np.zeros((rules.ranks, action_count(rules)))
    penalty = _MISS_PENALTY if a_miss_only_loses(rules) else MISS_PENALTY_IF_IT_CAN_PAY
    return for_each_action(penalty * np.eye(rules.ranks))


class NetworkPolicy(Policy):
    """A network as an agent, without exporting it."""

    name, thread_safe = "The network in training", True

    def __init__(self, network: Network) -> None:
        super().__init__(network.rules)
        self.network = network

    @property
    def ignores_score(self) -> bool:
        return self.rules.independent_points

    @property
    def left_right_symmetric(self) -> bool:
        return self.rules.classic

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        device = self.network.device
        with torch.no_grad():
            logits, _ = self.network(torch.as_tensor(observations).to(device), torch.as_tensor(masks).to(device))
        return logits.softmax(dim=1).cpu().numpy()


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
        if network.rules.independent_points:  # no one value can replace the cards played
            raise CardTennisError(f"{name} has features: full. Set the same to start from it.")
        weights["layers.0.weight"] = first[:, :basic]
        weights["layers.0.bias"] = weights["layers.0.bias"] + first[:, basic + LOVE_ALL]


def _layers(bot: Bot) -> Arrays:
    """The weights in the Bot's graph, which tell their own shapes. The metadata may have been edited."""
    constants = onnx.load_from_string(bot.model).graph.initializer
    ours = [item for item in constants if item.name.startswith(f"{_PREFIX}layers.")]
    return {item.name.removeprefix(_PREFIX): onnx.numpy_helper.to_array(item) for item in ours}
