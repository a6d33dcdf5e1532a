"""Our network in the place of SB3's, with the three methods that MaskablePPO calls."""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import BaseModel
from torch import Tensor

from ..network import Network
from .lessons import Lessons
from .vec_env import BatchVecEnv

_HOPELESS = -35.0  # the log-chance of a needless miss is far below this


class PPOPolicy(MaskableActorCriticPolicy):
    # The learner sets these for each round.
    entropy = exploration = 0.0
    lessons: Lessons | None = None

    def __init__(self, observations: Any, actions: Any, schedule: Any, network: Network, env: BatchVecEnv) -> None:
        BaseModel.__init__(self, observations, actions)
        self.network, self._env = network, env
        self.optimizer = torch.optim.Adam(network.parameters(), schedule(1), eps=1e-7, fused=True)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self.network(obs, torch.as_tensor(action_masks[0], device=obs.device))
        totals = logits.softmax(dim=1).cumsum(dim=1)
        marks = torch.as_tensor(1 - self._env.generator.random((len(obs), 1), np.float32), device=obs.device)
        actions = torch.searchsorted(totals, marks * totals[:, -1:])
        return actions[:, 0], values, logits.log_softmax(dim=1).gather(1, actions)[:, 0]

    def predict_values(self, obs: Any) -> Tensor:
        values: Tensor = self.network(obs, torch.ones(1, device=obs.device))[1]
        return values

    def evaluate_actions(self, obs: Any, actions: Tensor, action_masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        """MaskablePPO maximises the third item as entropy. Here it is every bonus, already weighted."""
        logits, values = self.network(obs, action_masks)
        logs = logits.log_softmax(dim=1)
        weights = -self.entropy * logits.softmax(dim=1)
        if self.exploration:  # entropy lets go of a shot whose chance is near zero; the mean log-chance does not
            sensible = logs > _HOPELESS
            weights = weights + sensible * (self.exploration / sensible.sum(dim=1, keepdim=True))
        bonus = (weights * logs).sum(dim=1)
        if self.lessons:
            bonus = bonus - self.lessons.loss(self.network, self._env.generator)
        return values, logs.gather(1, actions[:, None])[:, 0], bonus
