"""MaskablePPO, one round at a time."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import BaseModel
from torch import Tensor

from card_tennis_agents import load
from card_tennis_env import BatchEnv
from card_tennis_env.agent import reseed

from ..learner import Arrays, Learner, between, load_weights, prefixed, weights_of, within
from ..network import Network, NetworkPolicy
from ..recipe import Recipe
from .buffer import TwoSeatBuffer
from .vec_env import BatchVecEnv

_POOL_SIZE = 16  # past selves, evenly spaced over the run
_HOPELESS = -35.0
_LOGGED = ("entropy_loss", "value_loss", "approx_kl", "clip_fraction", "explained_variance")


class PPOLearner(Learner):
    def __init__(self, recipe: Recipe, network: Network) -> None:
        super().__init__(recipe, network)
        # Whole matches, whatever the recipe's format, so that a Bot that reads the score has met them all.
        batch = BatchEnv(recipe.games, recipe.seed, reward="point", **recipe.rules.card_rules)
        self._pool: list[Arrays] = []
        self._past_self = NetworkPolicy(deepcopy(network))
        named = {"self": None, "pool": self._past_self}
        opponent = named[recipe.opponent] if recipe.opponent in named else load(recipe.opponent, batch.rules)
        reseed(opponent, recipe.seed)
        self._env = _Games(batch, opponent, by_point=not batch.rules.refill)
        self._env.reset()
        self._ppo = _QuietPPO(
            _Policy,
            self._env,
            n_steps=recipe.rollout,
            batch_size=recipe.batch_size,
            n_epochs=recipe.epochs,
            gamma=recipe.discount if batch.rules.refill else 1.0,
            gae_lambda=recipe.gae_lambda,
            clip_range=recipe.clip,
            rollout_buffer_class=TwoSeatBuffer,
            rollout_buffer_kwargs={"env": self._env},
            policy_kwargs={"learner": self, "env": self._env},
            device=next(network.parameters()).device,
        )
        self._ppo.set_logger(Logger(None, []))

    def learn(self, progress: float, generator: np.random.Generator) -> tuple[int, dict[str, float]]:
        recipe, ppo, env = self.recipe, self._ppo, self._env
        env.generator = generator
        reseed(env.opponent, int(generator.integers(2**31)))
        if recipe.opponent == "pool":
            if len(self._pool) <= progress * _POOL_SIZE:
                self._pool.append(weights_of(self.network))
            load_weights(self._past_self.network, self._pool[generator.integers(len(self._pool))])
        ppo.lr_schedule = lambda _: self.learning_rate(progress)
        ppo.ent_coef = 1.0
        self.bonuses = between(recipe.entropy, recipe.final_entropy, progress), recipe.exploration * (1 - progress) ** 3
        ppo._last_obs, ppo._last_episode_starts = env.last.observation, np.zeros(recipe.games, bool)
        ppo.rollout_buffer.start()  # type: ignore[attr-defined]
        steps = recipe.games * recipe.rollout
        ppo.learn(steps, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        return steps, {name: float(ppo.logger.name_to_value[f"train/{name}"]) for name in _LOGGED}

    def state(self) -> Arrays:
        arrays = super().state() | prefixed("games", self._env.batch.state())
        for number, weights in enumerate(self._pool):
            arrays |= prefixed(f"pool/{number}", weights)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self._env.go_on_from(self._env.batch.restore(within("games", arrays)))
        self._pool = [weights for number in range(_POOL_SIZE) if (weights := within(f"pool/{number}", arrays))]


class _Games(BatchVecEnv):
    def infos(self) -> list[dict[str, Any]]:
        return [{}] * self.num_envs  # nothing writes to them here

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        """All the masks as one item: splitting them by game, for SB3 to stack again, costs more than a step."""
        return [self.action_masks()]


class _QuietPPO(MaskablePPO):
    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: NDArray[Any] | None = None) -> None:
        """There are no infos to read."""


class _Policy(MaskableActorCriticPolicy):
    """Our network in the place of SB3's, with the three methods that MaskablePPO calls."""

    def __init__(self, observations: Any, actions: Any, _: Any, learner: Learner, env: BatchVecEnv) -> None:
        BaseModel.__init__(self, observations, actions)
        self.network, self.optimizer, self._env = learner.network, learner.optimizer, env
        self._learner = learner

    def forward(self, obs: Tensor, deterministic: bool = False, action_masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self.network(obs, torch.as_tensor(action_masks[0], device=obs.device))
        totals = logits.softmax(dim=1).cumsum(dim=1)
        marks = torch.as_tensor(1 - self._env.generator.random((len(obs), 1), np.float32), device=obs.device)
        actions = torch.searchsorted(totals, marks * totals[:, -1:])
        return actions[:, 0], values, logits.log_softmax(dim=1).gather(1, actions)[:, 0]

    def predict_values(self, obs: Any) -> Tensor:
        values: Tensor = self.network(obs, torch.ones(1, device=obs.device))[1]
        return values

    def evaluate_actions(self, obs: Any, actions: Tensor, action_masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self.network(obs, action_masks)
        logs = logits.log_softmax(dim=1)
        entropy, exploration = self._learner.bonuses
        weights = -entropy * logits.softmax(dim=1)
        if exploration:
            sensible = logs > _HOPELESS
            weights = weights + sensible * (exploration / sensible.sum(dim=1, keepdim=True))
        return values, logs.gather(1, actions[:, None])[:, 0], (weights * logs).sum(dim=1)
