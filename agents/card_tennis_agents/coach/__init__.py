"""What is found by guessing the hidden cards and playing on: hints, one step of search, and what a shot is worth."""

from .hints import Advice, Coach, has_a_choice
from .searcher import Searcher
from .strategy import Shares

__all__ = ["Advice", "Coach", "Searcher", "Shares", "has_a_choice"]
