"""A Stable-Baselines3 model as one module, from the game's own observations to logits and values."""

import warnings
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.vec_env import VecNormalize
from torch import Tensor, nn

from card_tennis_agents.measure.positions import real_positions
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.encoding.spaces import vector_space

from ..networks.arrays import Constant
from .wrappers import WAY_OUT, normalisers_in


def as_module(model: Any, rules: Rules, env: Any) -> nn.Module:
    """`model` is an algorithm, its policy, or a plain module that was trained in `env`."""
    is_algorithm = not isinstance(model, nn.Module)
    policy: nn.Module = model.policy if is_algorithm else model
    module = _StockPolicy(policy) if hasattr(policy, "mlp_extractor") else policy
    if env is None and is_algorithm:
        env = getattr(model, "env", None)
    normalisers = [] if env is None else normalisers_in(env, rules, model)
    if is_algorithm and not normalisers:
        _require_plain_observations(model, rules)
    if is_algorithm and env is None:
        warnings.warn("The model holds no env, so its rules and wrappers go unchecked. Pass env= too.", stacklevel=4)
    for normaliser in normalisers:  # the outermost, which is nearest to the model, comes first
        module = _Normalised(module, normaliser, rules)
    return module


def _require_plain_observations(model: Any, rules: Rules) -> None:
    """A saved model forgets its env, but keeps its last observation: as it saw it, and before `VecNormalize`."""
    seen: Any = getattr(model, "_last_obs", None)
    original = getattr(model, "_last_original_obs", None)
    if original is not None and not np.array_equal(seen, original):
        raise CardTennisError(
            "The model was trained under VecNormalize, whose statistics are saved apart from it. "
            "Pass them too: env=VecNormalize.load(path, venv)."
        )
    space = vector_space(rules)
    fits = isinstance(seen, np.ndarray) and seen.shape[1:] == space.shape
    if fits and not ((seen >= space.low - 1e-6) & (seen <= space.high + 1e-6)).all():
        raise CardTennisError(f"The model was trained on observations that these rules never give. {WAY_OUT}")


class _StockPolicy(nn.Module):
    """The layers of an SB3 policy, without the distribution that it keeps from its last call."""

    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.actor_features, self.critic_features = policy.pi_features_extractor, policy.vf_features_extractor
        self.trunk, self.actor, self.critic = policy.mlp_extractor, policy.action_net, policy.value_net

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.actor(self.trunk.forward_actor(self.actor_features(observation)))
        return logits, self.critic(self.trunk.forward_critic(self.critic_features(observation)))


class _Normalised(nn.Module):
    """A module behind `VecNormalize`, with the statistics as they now stand. Values are in true rewards again."""

    def __init__(self, module: nn.Module, normaliser: VecNormalize, rules: Rules) -> None:
        super().__init__()
        self.module, self._clip = module, float(normaliser.clip_obs) if normaliser.norm_obs else None
        if normaliser.norm_obs:
            statistics: Any = normaliser.obs_rms
            self._mean, self._spread = Constant(statistics.mean), Constant(np.sqrt(statistics.var + normaliser.epsilon))
        self._reward_unit = float(np.asarray(normaliser.unnormalize_reward(np.ones(1))).item())

        observations = real_positions(rules)[0]
        theirs: Any = normaliser.normalize_obs(observations)
        if not np.allclose(self._normalise(torch.tensor(observations)), theirs, rtol=1e-3, atol=1e-3):  # a subclass
            raise CardTennisError(f"{type(normaliser).__name__} normalises in a way of its own. {WAY_OUT}")
        self.to(next(module.parameters(), torch.zeros(0)).device)

    def forward(self, observation: Tensor) -> tuple[Tensor, ...]:
        result = self.module(self._normalise(observation))
        logits, *values = [result] if isinstance(result, Tensor) else result
        return logits, *(value * self._reward_unit for value in values)

    def _normalise(self, observation: Tensor) -> Tensor:
        if self._clip is None:
            return observation
        return ((observation - self._mean.value) / self._spread.value).clamp(-self._clip, self._clip)
