"""The module paths that early Gymnasium specs and Stable-Baselines3 zips name. Later ones name only the package."""

import sys

from . import ActionSpace, SingleSeatEnv, SingleSeatVectorEnv

__all__ = ["MaskedDiscrete", "SingleSeatEnv", "SingleSeatVectorEnv"]

MaskedDiscrete = ActionSpace
for _name in ("single", "vector", "masked_spaces"):
    sys.modules[f"{__name__}.{_name}"] = sys.modules[__name__]
