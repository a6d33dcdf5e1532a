"""`VecNormalize`, the one wrapper that becomes part of an agent or a Bot."""

import warnings
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

from card_tennis_agents.measure.positions import example_positions
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.agent import require_same_cards
from card_tennis_env.encoding.spaces import vector_space

from ..networks.arrays import Constant
from .model import Inputs
from .wrappers import WAYS_OUT, by_name, checked_wrappers, has_last_point, normalised

_PASS_THEM = "Pass env=VecNormalize.load(path, venv), with the statistics that env.save(path) wrote after training."


def normalisers_of(model: Any, env: Any, rules: Rules) -> list["Normaliser"]:
    """The normalisers in `env`, or else in the model's own, innermost first. Raise if another wrapper matters."""
    env = getattr(model, "env", None) if env is None and not isinstance(model, nn.Module) else env
    found = [] if env is None else [one for one in checked_wrappers(env, rules, model) if isinstance(one, VecNormalize)]
    if not found:
        _require_plain_observations(model, rules)
    if env is None:
        _check_without_env(model, rules)
    normalisers = [Normaliser(one, rules) for one in found]
    if getattr(model, "num_timesteps", 0) and any(one.is_blank for one in normalisers):
        raise CardTennisError(
            f"This VecNormalize has seen nothing, so the model was trained under another. {_PASS_THEM}"
        )
    return normalisers


def _check_without_env(model: Any, rules: Rules) -> None:
    """Raise if the model's action space is from other rules. Those of older zips and of other envs tell none."""
    trained_on = getattr(getattr(model, "action_space", None), "rules", None)
    if trained_on is not None:
        require_same_cards(model, trained_on, rules)
    if not isinstance(model, nn.Module):
        unchecked = "rules and wrappers" if trained_on is None else "wrappers"
        warnings.warn(f"The model holds no env, so its {unchecked} go unchecked. Pass env= too.", stacklevel=5)


def _require_plain_observations(model: Any, rules: Rules) -> None:
    """Raise if the last observation, which a saved model keeps as it saw it and before `VecNormalize`, was changed."""
    space = vector_space(rules, has_last_point(getattr(model, "observation_space", None), rules))

    def is_foreign(observations: Any) -> bool:
        rows: Any = by_name(observations).get("observation")
        fits = isinstance(rows, np.ndarray) and rows.shape[1:] == space.shape
        return fits and not ((rows >= space.low - 1e-6) & (rows <= space.high + 1e-6)).all()

    seen, original = getattr(model, "_last_obs", None), getattr(model, "_last_original_obs", None)
    off_policy = hasattr(model, "replay_buffer")  # these keep an original whether or not anything is normalised
    if original is not None and (not off_policy or (is_foreign(seen) and not is_foreign(original))):
        raise CardTennisError(f"The model was trained under VecNormalize, which is saved apart from it. {_PASS_THEM}")
    if is_foreign(seen):
        raise CardTennisError(f"The model was trained on observations that these rules never give. {WAYS_OUT}")


class Normaliser(nn.Module):
    """A `VecNormalize` in torch, with its statistics as they now stand."""

    def __init__(self, wrapper: VecNormalize, rules: Rules) -> None:
        super().__init__()
        self._clip = float(wrapper.clip_obs)
        self._tables: Any = nn.ModuleDict()
        all_statistics = by_name(wrapper.obs_rms) if wrapper.norm_obs else {}
        for name, statistics in all_statistics.items():
            mean, spread = statistics.mean, np.sqrt(statistics.var + wrapper.epsilon)
            lost = mean - mean.astype(np.float32)  # which matters where the spread is tiny
            self._tables[name] = Constant([mean, lost, spread])
        self.is_blank = any(not one.mean.any() for one in all_statistics.values())
        # Testing sets both of these to False, and nothing records what norm_reward was in training.
        knows_rewards = wrapper.training or wrapper.norm_reward
        self.reward_unit = np.asarray(wrapper.unnormalize_reward(np.ones(1))).item() if knows_rewards else None
        self._require_same_as(wrapper, rules)

    def forward(self, inputs: Inputs) -> Inputs:
        inputs = inputs.copy()
        for name, table in self._tables.items():
            mean, lost, spread = table.value
            inputs[name] = ((inputs[name] - mean - lost) / spread).clamp(-self._clip, self._clip)
        return inputs

    def _require_same_as(self, wrapper: VecNormalize, rules: Rules) -> None:
        observations, masks = example_positions(rules, has_last_point(wrapper.observation_space, rules))
        inputs = {"observation": observations, "action_mask": masks}
        ours = self({name: torch.tensor(rows) for name, rows in inputs.items()})
        if not all(np.allclose(ours[name], rows, 1e-4, 1e-4) for name, rows in normalised(wrapper, inputs).items()):
            raise CardTennisError(f"{type(wrapper).__name__} normalises in a way of its own. {WAYS_OUT}")
