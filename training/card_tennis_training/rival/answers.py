"""The network that answers habits: a restricted Nash response (Johanson et al. 2007) to every style at once.

It is told a style. Mostly it meets a player of that style; and otherwise a *punisher*, who is told the same style and
learns to exploit the answer to it. So it leaves safe play only where the gain is worth the risk.
"""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from card_tennis_agents import load
from card_tennis_agents.bot import Bot
from card_tennis_agents.habits.model import Habitual
from card_tennis_agents.habits.rival import Styles
from card_tennis_agents.policy import Policy
from card_tennis_env import Rules
from card_tennis_env.agent import Floats
from card_tennis_env.game.actions import action_count
from card_tennis_env.symmetry import OPPONENT, OWN

from ..network import ILLEGAL, Network, load_bot_weights
from ..tree_learner.contest import Contestant, Schedule, contest_losses, train_contestants
from ..tree_learner.learner import HalfPrecisionNetwork

# Pairs of habits that trade places when hands change names: those aimed at, those played from, or either.
_AIMS = "aims_left", "aims_right"
_SERVES = "serves_from_left", "serves_from_right"
_LINES = "aims_straight", "aims_across"
_LOUDNESS = 3  # the strengths are few among hundreds of features, and must change the play of many positions
_SOFTER = 0.5  # times the champion's logits: a gradient hardly sees a shot that is all but never played
_TRUST = 0.9  # the share of points in which the opponent really has the style: more wins more, and risks more
_POSITIONS, _PUNISHED_POSITIONS = 2048, 1024  # in each sample of the tree
_SCHEDULE = Schedule(learning_rate=0.004, final_learning_rate=0.0002, weight_decay=0.01, averaging=0.1)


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

    def forward(self, observation: Tensor, action_mask: Tensor, strengths: Tensor) -> tuple[Tensor]:  # type: ignore[override]
        observation, swapped = self.canonical.enter(observation)
        rows, misses = self.features(observation)
        swapped = self._with_ties_broken(swapped, strengths)
        for player in (OWN, OPPONENT):
            mirrored = self._mirrored(_LINES, _AIMS if player == self._target else _SERVES)
            strengths = strengths + (strengths[:, mirrored] - strengths) * swapped[:, player, None]
        rows = torch.cat([rows, _LOUDNESS * strengths], dim=1)
        outputs = self.through_layers(rows) if self.training else Network.through_layers(self, rows)
        logits = outputs[:, : action_count(self.rules)] - self._miss_penalties(misses)
        return (torch.where(action_mask > 0, self.canonical.leave(logits, swapped), ILLEGAL),)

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


def train_answers(
    champion: Policy, styles: Styles, updates: int, generator: np.random.Generator, on_progress: Callable[[float], None]
) -> list[InformedNetwork]:
    """The answering network, and the punisher."""
    rules = champion.rules
    networks = [InformedNetwork(rules, styles.answered, target) for target in (OWN, OPPONENT)]

    def losses(update: int, left: float) -> Iterator[Tensor]:
        """Of both networks, for one style with the answering one as the server, and for another as the returner."""
        for seat in (0, 1):
            strengths = _believable_strengths(styles, generator)
            answer, punisher = (_told(network, strengths) for network in networks)
            habitual = Habitual(champion, dict(zip(styles.answered, strengths.tolist(), strict=True))).probabilities
            (if_right,) = contest_losses(rules, answer, habitual, seat, _POSITIONS, generator, left)
            if_wrong, punishers = contest_losses(rules, answer, punisher, seat, _PUNISHED_POSITIONS, generator, left)
            yield _TRUST * if_right + (1 - _TRUST) * if_wrong + punishers

    train_contestants(networks, losses, updates, _SCHEDULE, on_progress)
    return networks


def _believable_strengths(styles: Styles, generator: np.random.Generator) -> Floats:
    """Draw strengths like the mean of the rival's beliefs: near one style with habits, and pulled towards another."""
    weights = styles.prior[1:].astype(float)
    near, other = generator.choice(styles.answered_strengths[1:], 2, p=weights / weights.sum())
    return near + np.float32(generator.random() ** 3 / 2) * (other - near)


def _told(network: InformedNetwork, strengths: Floats) -> Contestant:
    told = torch.from_numpy(strengths)
    return lambda rows, masks: network(torch.from_numpy(rows), torch.from_numpy(masks), told.expand(len(rows), -1))[0]
