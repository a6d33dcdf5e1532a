"""Search: filling in hidden cards, and hints from playing positions out as the champion would."""

from .hints import Advice, Coach, has_a_choice
from .searcher import Searcher
from .strategy import Shares

__all__ = ["Advice", "Coach", "Searcher", "Shares", "has_a_choice"]
