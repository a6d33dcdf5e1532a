"""Search: filling in hidden cards, and hints from playing positions out as the champion would."""

from .hints import Advice, Coach, has_a_choice
from .strategy import Shares

__all__ = ["Advice", "Coach", "Shares", "has_a_choice"]
