"""MaskablePPO, one round at a time."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from card_tennis_agents import load
from card_tennis_env import BatchEnv
from card_tennis_env.agent import reseed

from ..arrays import Arrays, load_weights, prefixed, weights_of, within
from ..network import Network, NetworkPolicy
from ..recipe import Recipe
from .buffer import TwoSeatBuffer
from .lessons import prepare_lessons
from .policy import PPOPolicy
from .vec_env import BatchVecEnv

_POOL_SIZE = 16  # past selves, evenly spaced over the run
_LESSONS_FROM = 0.25  # of the run; a beginner plays everything, which makes its tree large
_LOGGED = ("policy_gradient_loss", "value_loss", "approx_kl", "clip_fraction", "explained_variance")


class Learner:
    """All of its chance comes from the generator that `learn` is given, so a checkpoint needs to hold none."""

    def __init__(self, recipe: Recipe, network: Network) -> None:
        self.recipe, self.network = recipe, network
        # Whole matches, whatever the recipe's format, so that a Bot that reads the score has met them all.
        batch = BatchEnv(recipe.games, recipe.seed, reward="point", **recipe.rules.card_rules)
        self._pool: list[Arrays] = []
        self._past_self = NetworkPolicy(deepcopy(network))
        named = {"self": None, "pool": self._past_self}
        opponent = named[recipe.opponent] if recipe.opponent in named else load(recipe.opponent, batch.rules, 0)
        self._env = _Games(batch, opponent, by_point=not batch.rules.refill)
        self._env.reset()
        self._ppo = _QuietPPO(
            PPOPolicy,
            self._env,
            n_steps=recipe.rollout,
            batch_size=recipe.batch_size,
            n_epochs=recipe.epochs,
            gamma=recipe.discount if batch.rules.refill else 1.0,
            gae_lambda=recipe.gae_lambda,
            clip_range=recipe.clip,
            ent_coef=1.0,
            rollout_buffer_class=TwoSeatBuffer,
            rollout_buffer_kwargs={"env": self._env},
            policy_kwargs={"network": network, "env": self._env},
            device=next(network.parameters()).device,
        )
        self._ppo.set_logger(Logger(None, []))

    def learn(self, progress: float, generator: np.random.Generator) -> tuple[int, dict[str, float]]:
        """Do one round, at this share of the run. Return the steps learned from, and figures to log."""
        recipe, ppo, env = self.recipe, self._ppo, self._env
        env.generator = generator
        reseed(env.opponent, int(generator.integers(2**31)))
        if recipe.opponent == "pool":
            if len(self._pool) <= progress * _POOL_SIZE:
                self._pool.append(weights_of(self.network))
            load_weights(self._past_self.network, self._pool[generator.integers(len(self._pool))])

        ppo.lr_schedule = lambda _: _between(recipe.learning_rate, recipe.final_learning_rate, progress)
        ppo.policy.entropy = _between(recipe.entropy, recipe.final_entropy, progress)
        ppo.policy.exploration = recipe.exploration * (1 - progress) ** 3
        if recipe.lessons and (recipe.start_from or progress >= _LESSONS_FROM):
            ppo.policy.lessons = prepare_lessons(self.network, recipe, generator)

        ppo._last_obs, ppo._last_episode_starts = env.last.observation, np.zeros(recipe.games, bool)
        ppo.rollout_buffer.start()
        steps = recipe.games * recipe.rollout
        ppo.learn(steps, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        return steps, {name: float(ppo.logger.name_to_value[f"train/{name}"]) for name in _LOGGED}

    def state(self) -> Arrays:
        arrays = prefixed("network", weights_of(self.network)) | prefixed("games", self._env.batch.state())
        for number, moments in self._ppo.policy.optimizer.state_dict()["state"].items():
            arrays |= prefixed(
                f"optimizer/{number}", {name: item.cpu().numpy().copy() for name, item in moments.items()}
            )
        for number, weights in enumerate(self._pool):
            arrays |= prefixed(f"pool/{number}", weights)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        load_weights(self.network, within("network", arrays))
        self._env.go_on_from(self._env.batch.restore(within("games", arrays)))
        saved = self._ppo.policy.optimizer.state_dict()
        for number in saved["param_groups"][0]["params"]:
            if moments := within(f"optimizer/{number}", arrays):
                saved["state"][number] = {name: torch.tensor(array) for name, array in moments.items()}
        self._ppo.policy.optimizer.load_state_dict(saved)
        self._pool = [weights for number in range(_POOL_SIZE) if (weights := within(f"pool/{number}", arrays))]


def _between(first: float, last: float, progress: float) -> float:
    return first + (last - first) * progress


class _Games(BatchVecEnv):
    def infos(self) -> list[dict[str, Any]]:
        return [{}] * self.num_envs  # nothing writes to them here

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        """All the masks as one item: splitting them by game, for SB3 to stack again, costs more than a step."""
        return [self.action_masks()]


class _QuietPPO(MaskablePPO):
    policy: PPOPolicy
    rollout_buffer: TwoSeatBuffer

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: NDArray[Any] | None = None) -> None:
        """There are no infos to read."""
