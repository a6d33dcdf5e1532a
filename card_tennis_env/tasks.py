"""The benchmark's tasks."""

from collections.abc import Mapping
from types import MappingProxyType

from .game.rules import Rules

# A name keeps its rules for good, so that results from different releases compare.
# The first three play one point an episode, which is the game that exploitability measures. They differ only in
# size. With ties good, rallies run longer and simple rules of thumb are far from perfect.
TASKS: Mapping[str, Rules] = MappingProxyType(
    {
        "small": Rules(match="point", ties="good", ranks=4, hand_size=2),
        "medium": Rules(match="point", ties="good", ranks=7, hand_size=2),
        "full": Rules(match="point", ties="good"),
        "default": Rules(),
        "refill": Rules(refill=True),
    }
)
