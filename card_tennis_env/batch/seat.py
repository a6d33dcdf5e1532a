"""`after_replies` as the PPO learner still calls it."""

import numpy as np

from ..agent import Agent
from ..batch_agent import BatchAgent
from .engine import BatchStep
from .env import BatchEnv
from .replies import after_replies


class Opponent(BatchAgent):
    def __init__(self, batch: BatchEnv, agent: Agent | None) -> None:
        super().__init__(agent, batch.rules, batch.num_envs)
        self._batch = batch

    def reply(self, step: BatchStep, generator: np.random.Generator) -> BatchStep:
        return after_replies(self._batch, step, self, generator)
