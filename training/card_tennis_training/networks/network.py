"""The network that is trained."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from card_tennis_agents.players.match_points import a_miss_can_pay, match_point_tests
from card_tennis_agents.players.policy import Policy
from card_tennis_env import Rules
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.encoding.by_action import for_each_action
from card_tennis_env.game.actions import action_count

from ..recipes.recipe import Recipe
from .arrays import Constant
from .canonical import CanonicalForm
from .features import Features

ILLEGAL = -1e9  # a logit; finite, so that zero times it is still zero
FORCED_MISS_VALUE = -1.0
# What is taken off the logit of a miss. The first rules it out. The second makes it rare, at about 1 in 50: more
# would waste fewer points in training, and take longer to find the misses that pay.
_MISS_PENALTY, _MISS_PENALTY_IF_IT_CAN_PAY = 60.0, 4.0
_HEAD_GAIN = 0.01  # the last layer starts this small, so that play starts out even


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
            misses = torch.where(must_reply, misses * _MISS_PENALTY / _MISS_PENALTY_IF_IT_CAN_PAY, misses)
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
    penalty = _MISS_PENALTY if a_miss_only_loses(rules) else _MISS_PENALTY_IF_IT_CAN_PAY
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
