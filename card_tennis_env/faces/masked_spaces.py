"""Action spaces whose `sample` takes what `action_masks()` gives. Gymnasium's own take only int8, and tuples of it.

Stable-Baselines3 pickles a model's spaces, so these classes keep their names and this module.
"""

from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space


class MaskedDiscrete(spaces.Discrete):
    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return super().sample(_as_int8(mask), probability)


class MaskedMultiDiscrete(spaces.MultiDiscrete):
    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return super().sample(None if mask is None else tuple(map(_as_int8, mask)), probability)


@batch_space.register(MaskedDiscrete)
def _batch(space: MaskedDiscrete, n: int = 1) -> MaskedMultiDiscrete:
    return MaskedMultiDiscrete(np.full(n, space.n), seed=deepcopy(space.np_random))


def _as_int8(mask: Any) -> Any:
    return mask.astype(np.int8) if isinstance(mask, np.ndarray) and mask.dtype == bool else mask
