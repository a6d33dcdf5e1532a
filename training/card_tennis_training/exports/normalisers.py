"""`VecNormalize`, the one wrapper that becomes part of an agent or a Bot."""

import warnings
from copy import deepcopy
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecNormalize
from torch import Tensor, nn

from card_tennis_env import CardTennisError, Rules
from card_tennis_env.encoding.spaces import vector_space

from ..networks.arrays import Constant
from .choosers import Seen, as_seen, has_last_point
from .wrappers import WAYS_OUT, checked_wrappers, normalised

_PASS_THEM = "Pass env=VecNormalize.load(path, venv), with the statistics that env.save(path) wrote after training."


def normalisers_of(model: Any, env: Any, rules: Rules) -> list["Normaliser"]:
    """Those in `env`, or else in the model's own, innermost first. Any other wrapper that matters is refused."""
    env = getattr(model, "env", None) if env is None and not isinstance(model, nn.Module) else env
    found = [] if env is None else [one for one in checked_wrappers(env, rules, model) if isinstance(one, VecNormalize)]
    if not found:
        _require_plain_observations(model, rules)
    if env is None and not isinstance(model, nn.Module):
        warnings.warn("The model holds no env, so its rules and wrappers go unchecked. Pass env= too.", stacklevel=4)
    normalisers = [Normaliser(one) for one in found]
    if getattr(model, "num_timesteps", 0) and any(one.is_blank for one in normalisers):
        raise CardTennisError(
            f"This VecNormalize has seen nothing, so the model was trained under another. {_PASS_THEM}"
        )
    return normalisers


def _require_plain_observations(model: Any, rules: Rules) -> None:
    """A saved model forgets its env, but keeps its last observation: as it saw it, and before `VecNormalize`."""
    space = vector_space(rules, has_last_point(getattr(model, "observation_space", None), rules))

    def is_foreign(observations: Any) -> bool:
        rows: Any = as_seen(observations).get("observation")
        fits = isinstance(rows, np.ndarray) and rows.shape[1:] == space.shape
        return fits and not ((rows >= space.low - 1e-6) & (rows <= space.high + 1e-6)).all()

    seen, original = getattr(model, "_last_obs", None), getattr(model, "_last_original_obs", None)
    off_policy = hasattr(model, "replay_buffer")  # these keep an original whether or not anything is normalised
    if original is not None and (not off_policy or (is_foreign(seen) and not is_foreign(original))):
        raise CardTennisError(f"The model was trained under VecNormalize, which is saved apart from it. {_PASS_THEM}")
    if is_foreign(seen):
        raise CardTennisError(f"The model was trained on observations that these rules never give. {WAYS_OUT}")


class Normaliser(nn.Module):
    """A `VecNormalize` with its statistics as they now stand: itself if asked, and its twin in torch if traced."""

    def __init__(self, wrapper: VecNormalize) -> None:
        super().__init__()
        self.kind, self._state = type(wrapper), deepcopy(wrapper.__getstate__())  # a copy of it cannot be copied again
        self._clip = float(wrapper.clip_obs)
        self._tables: Any = nn.ModuleDict()
        all_statistics = as_seen(wrapper.obs_rms) if wrapper.norm_obs else {}
        for name, statistics in all_statistics.items():
            mean, spread = statistics.mean, np.sqrt(statistics.var + wrapper.epsilon)
            lost = mean - mean.astype(np.float32)  # which matters where the spread is tiny
            self._tables[name] = Constant([mean, lost, spread])
        self.is_blank = any(not one.mean.any() for one in all_statistics.values())
        # Testing sets both of these to False, and nothing records what norm_reward was in training.
        self._knows_rewards = wrapper.training or wrapper.norm_reward
        self._reward_unit = float(np.asarray(wrapper.unnormalize_reward(np.ones(1))).item())

    def ask(self, seen: Seen) -> Seen:
        wrapper = object.__new__(self.kind)
        vars(wrapper).update(self._state)
        return normalised(wrapper, seen)

    def forward(self, seen: Seen) -> Seen:
        seen = seen.copy()
        for name, table in self._tables.items():
            mean, lost, spread = table.value
            seen[name] = ((seen[name] - mean - lost) / spread).clamp(-self._clip, self._clip)
        return seen

    def in_true_rewards(self, values: list[Tensor]) -> list[Tensor]:
        return [value * self._reward_unit for value in values if self._knows_rewards]
