"""Our network, as the policy that Stable-Baselines3 collects its rollouts with."""

from typing import Any

import torch
from stable_baselines3.common.policies import BasePolicy
from torch import Tensor

from ..networks.network import FORCED_MISS_VALUE, Network
from .games import Games


class MaskedPolicy(BasePolicy):
    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        schedule: Any,
        use_sde: bool,
        network: Network,
        optimizer: torch.optim.Optimizer,
        games: Games,
    ) -> None:
        super().__init__(observation_space, action_space)  # SB3 passes the first four
        self.network, self.optimizer, self._games = network, optimizer, games

    def forward(self, seen: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Return each game's action, value and log-probability. Forced misses, four moves in ten, skip the network."""
        masks = seen["action_mask"]
        actions = masks.argmax(dim=1)
        values = torch.full_like(actions, FORCED_MISS_VALUE, dtype=torch.float32)
        log_probabilities = torch.zeros_like(values)

        free = torch.nonzero(~seen["forced"])[:, 0]
        logits, values[free] = self.network(seen["observation"].index_select(0, free), masks.index_select(0, free))
        probabilities = logits.softmax(dim=1)
        drawn = self._draw(probabilities)
        actions[free] = drawn[:, 0]
        log_probabilities[free] = probabilities.gather(1, drawn)[:, 0].log()
        return actions, values, log_probabilities

    def predict_values(self, seen: dict[str, Tensor]) -> Tensor:
        _, values = self.network(seen["observation"], seen["action_mask"])
        return values

    def _predict(self, observation: Any, deterministic: bool = False) -> Tensor:
        """Sample actions, whatever `deterministic` says. SB3 asks this method of every policy."""
        return self.forward(observation)[0]

    def _draw(self, probabilities: Tensor) -> Tensor:
        """Draw [row, 1] actions, by the run's own generator and not torch's global one."""
        # A GPU adds up out of order. Its rounding would give an illegal action a sliver of the total.
        totals = probabilities.cpu().cumsum(dim=1)
        above_zero = 1 - self._games.generator.random((len(totals), 1), "float32")  # so probability 0 means never
        return torch.searchsorted(totals, torch.as_tensor(above_zero) * totals[:, -1:]).to(probabilities.device)
