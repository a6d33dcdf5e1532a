"""The champion's network, which is also told the strengths of a player's habits."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from card_tennis_agents import load
from card_tennis_agents.habits.rival import ANSWERED
from card_tennis_agents.players.bot import Bot
from card_tennis_env import Rules
from card_tennis_env.game.actions import action_count

from ..exports.weights import load_bot_weights
from ..networks.network import ILLEGAL, Network
from ..tree_learner.half_precision import HalfPrecisionNetwork

_OTHER_WAY = {"aims_left": "aims_right", "aims_right": "aims_left"}
_MIRRORED = [ANSWERED.index(_OTHER_WAY.get(name, name)) for name in ANSWERED]
_LOUDNESS = 3  # the strengths are few among hundreds of features, and must change the play of many positions
_SOFTER = 0.5  # times the champion's logits: a gradient hardly sees a shot that is all but never played


class InformedNetwork(HalfPrecisionNetwork):
    """It starts from the champion. The player with the habits aims at the hands of `target`: OWN or OPPONENT."""

    def __init__(self, rules: Rules, target: int) -> None:
        champion = load("champion", rules)
        assert isinstance(champion, Bot)
        super().__init__(rules, champion.metadata["recipe"]["hidden"], full_features=True)
        load_bot_weights(self, "champion")
        first, *_, head = self.layers
        first.weight = torch.nn.Parameter(pad(first.get_parameter("weight").data, (0, len(ANSWERED))))
        for weights in head.parameters():
            weights.data *= _SOFTER
        self._target = target

    def forward(self, observation: Tensor, action_mask: Tensor, strengths: Tensor) -> Tensor:  # type: ignore[override]
        observation, swapped = self.canonical.enter(observation)
        rows, misses = self.features(observation)
        # Where the canonical form renames the hands, a player who aims left aims right.
        strengths = strengths + (strengths[:, _MIRRORED] - strengths) * swapped[:, self._target, None]
        rows = torch.cat([rows, _LOUDNESS * strengths], dim=1)
        outputs = self.through_layers(rows) if self.training else Network.through_layers(self, rows)
        logits = outputs[:, : action_count(self.rules)] - self._miss_penalties(misses)
        return torch.where(action_mask > 0, self.canonical.leave(logits, swapped), ILLEGAL)
