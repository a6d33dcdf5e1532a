"""The champion's network, which is also told the strengths of a player's habits."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from card_tennis_agents import load
from card_tennis_agents.players.bot import Bot
from card_tennis_env import Rules
from card_tennis_env.encoding.symmetry import OPPONENT, OWN
from card_tennis_env.game.actions import action_count

from ..exports.weights import load_bot_weights
from ..networks.network import ILLEGAL, Network
from ..tree_learner.half_precision import HalfPrecisionNetwork

# Pairs of habits that trade places when hands change names: those aimed at, those played from, or either.
_AIMS = "aims_left", "aims_right"
_SERVES = "serves_from_left", "serves_from_right"
_LINES = "aims_straight", "aims_across"
_LOUDNESS = 3  # the strengths are few among hundreds of features, and must change the play of many positions
_SOFTER = 0.5  # times the champion's logits: a gradient hardly sees a shot that is all but never played


class InformedNetwork(HalfPrecisionNetwork):
    """It starts from the champion. The player with the habits aims at the hands of `target`: OWN or OPPONENT."""

    def __init__(self, rules: Rules, habits: tuple[str, ...], target: int) -> None:
        champion = load("champion", rules)
        assert isinstance(champion, Bot)
        super().__init__(rules, champion.metadata["recipe"]["hidden"], full_features=True)
        load_bot_weights(self, "champion")
        first, *_, head = self.layers
        first.weight = torch.nn.Parameter(pad(first.get_parameter("weight").data, (0, len(habits))))
        for weights in head.parameters():
            weights.data *= _SOFTER
        self.habits, self._target = habits, target

    def forward(self, observation: Tensor, action_mask: Tensor, strengths: Tensor) -> Tensor:  # type: ignore[override]
        observation, swapped = self.canonical.enter(observation)
        rows, misses = self.features(observation)
        swapped = self._with_ties_broken(swapped, strengths)
        for player in (OWN, OPPONENT):
            mirrored = self._mirrored(_LINES, _AIMS if player == self._target else _SERVES)
            strengths = strengths + (strengths[:, mirrored] - strengths) * swapped[:, player, None]
        rows = torch.cat([rows, _LOUDNESS * strengths], dim=1)
        outputs = self.through_layers(rows) if self.training else Network.through_layers(self, rows)
        logits = outputs[:, : action_count(self.rules)] - self._miss_penalties(misses)
        return torch.where(action_mask > 0, self.canonical.leave(logits, swapped), ILLEGAL)

    def _mirrored(self, *pairs: tuple[str, str]) -> list[int]:
        """The order of the habits once each of these pairs has traded places."""
        other = {name: partner for pair in pairs for name, partner in (pair, pair[::-1])}
        return [self.habits.index(other.get(name, name)) for name in self.habits]

    def _with_ties_broken(self, swapped: Tensor, strengths: Tensor) -> Tensor:
        """`swapped`, with the returner's hands told apart before the serve by where its reply would go.

        They look alike then, so the canonical form aims evenly. But against a player who aims straight or across, the
        server's aim decides which of its own hands must answer next.
        """
        if not set(_LINES) <= set(self.habits):
            return swapped
        straight, across = (strengths[:, self.habits.index(name)] for name in _LINES)
        own, opponent = swapped[:, OWN], swapped[:, OPPONENT]
        leaning = 0.5 + (own - 0.5) * (straight - across)
        return torch.stack([own, torch.where(opponent == 0.5, leaning, opponent)], dim=1)
