"""The network that is trained."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from card_tennis_agents.players.policy import Policy
from card_tennis_env import Rules
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.game.actions import action_count

from .features import Constant, Features, Frame

ILLEGAL = -1e9  # a logit; finite, so that zero times it is still zero
_NEVER, _RARELY = 60.0, 4.0  # how far down the logit of a miss starts


class Network(nn.Module):
    """Observations and masks to logits, and the mover's expected reward."""

    def __init__(self, rules: Rules, hidden: Sequence[int], seed: int = 0) -> None:
        super().__init__()
        self.rules = rules
        self.frame, self.features = Frame(rules), Features(rules)
        widths = [self.features.size, *hidden, action_count(rules) + 1]
        self.layers = nn.ModuleList(nn.utils.skip_init(nn.Linear, *pair) for pair in pairwise(widths))  # type: ignore[no-untyped-call]
        generator = torch.Generator().manual_seed(seed)
        for name, weights in self.layers.named_parameters():
            if name.endswith("bias"):
                nn.init.zeros_(weights)
            else:  # the last layer starts small, so that play starts out even
                nn.init.orthogonal_(weights, 0.01 if name.startswith(f"{len(hidden)}.") else 1.0, generator)
        # Missing on purpose can pay only when it sheds a card, so only then is there anything to learn about it.
        by_action = np.tile(np.repeat(np.eye(rules.ranks), 2, axis=1), 2 if rules.classic else 1) * rules.classic
        self._reluctance = Constant(by_action * (_RARELY if rules.refill else _NEVER))

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, Tensor]:
        observation, swapped = self.frame.enter(observation)
        rows, misses = self.features(observation)
        *trunk, head = self.layers
        for layer in trunk:
            rows = layer(rows).relu()
        rows = head(rows)
        logits = self.frame.leave(rows[:, :-1] - self._reluctance(misses), swapped)
        value = rows[:, -1]
        if self.rules.classic and not self.rules.refill:  # a forced miss is worth -1, with no need to learn it
            hand = observation[:, : self.rules.ranks]
            value = torch.where((hand * (1 - misses)).sum(dim=1) > 0, value, -1.0)
        return torch.where(action_mask > 0, logits, ILLEGAL), value


class NetworkPolicy(Policy):
    """A network as an agent, without exporting it."""

    name, thread_safe = "The network in training", True

    def __init__(self, network: Network) -> None:
        super().__init__(network.rules)
        self.network = network

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        device = next(self.network.parameters()).device
        with torch.no_grad():
            logits, _ = self.network(torch.as_tensor(observations).to(device), torch.as_tensor(masks).to(device))
        chances: Floats = logits.softmax(dim=1).cpu().numpy()
        return chances
