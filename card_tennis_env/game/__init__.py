"""The rule book as plain Python. Nothing here imports an RL, array or display library."""

from .actions import (
    action_count,
    action_of,
    aim_of,
    aimed,
    aimed_left,
    card_of,
    hand_of,
    parse_shot,
    parse_side,
    rank_index_of,
)
from .cards import ACE, RANK_NAMES, SIDES, SUITS, LastCard
from .chance import checked_seed
from .errors import Message, install_advice, one_of, suggestion, true_or_false, whole_number, with_install_advice
from .rules import MATCH_FORMAT, MAX_RANKS, OPTIONS
from .umpire import Say, Umpire, games_on_board, points_on_board, shown_after
from .view import covered

__all__ = [
    "ACE",
    "MATCH_FORMAT",
    "MAX_RANKS",
    "OPTIONS",
    "RANK_NAMES",
    "SIDES",
    "SUITS",
    "LastCard",
    "Message",
    "Say",
    "Umpire",
    "action_count",
    "action_of",
    "aim_of",
    "aimed",
    "aimed_left",
    "card_of",
    "checked_seed",
    "covered",
    "games_on_board",
    "hand_of",
    "install_advice",
    "one_of",
    "parse_shot",
    "parse_side",
    "points_on_board",
    "rank_index_of",
    "shown_after",
    "suggestion",
    "true_or_false",
    "whole_number",
    "with_install_advice",
]
