"""Tables whose last axis runs over the Classic actions, and the tables by card or by rank that they come from."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..game.cards import SIDES


def for_both_aims(by_card: NDArray[Any]) -> NDArray[Any]:
    """From [..., hand * ranks + rank index] to [..., action]."""
    return by_card.repeat(len(SIDES), axis=-1)


def for_both_hands(by_rank: NDArray[Any]) -> NDArray[Any]:
    """From [..., rank index] to [..., hand * ranks + rank index]."""
    return np.tile(by_rank, len(SIDES))


def for_each_action(by_rank: NDArray[Any]) -> NDArray[Any]:
    """From [..., rank index] to [..., action]."""
    return for_both_aims(for_both_hands(by_rank))


def with_aim(by_action: NDArray[Any], aim: int) -> NDArray[Any]:
    """From [..., action] to [..., hand * ranks + rank index], for one aim. Writing to it writes through."""
    return by_action[..., aim :: len(SIDES)]
