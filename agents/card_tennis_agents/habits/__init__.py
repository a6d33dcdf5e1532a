"""Players with habits, and the rival that learns them. docs/methods/habits.md explains both."""

from .model import Choices, Habitual, Style, bent
from .population import BAIT, RULES
from .report import ERROR, HabitCount, Shots, clearest, counts
from .rival import (
    OF_ALL_HABITS,
    OF_TRAINING_HABITS,
    RESTRICTED,
    RIVALS,
    Rival,
    Styles,
    recalled,
    rival_files,
    signs,
    table_shape,
)

__all__ = [
    "BAIT",
    "ERROR",
    "OF_ALL_HABITS",
    "OF_TRAINING_HABITS",
    "RESTRICTED",
    "RIVALS",
    "RULES",
    "Choices",
    "HabitCount",
    "Habitual",
    "Rival",
    "Shots",
    "Style",
    "Styles",
    "bent",
    "clearest",
    "counts",
    "recalled",
    "rival_files",
    "signs",
    "table_shape",
]
