"""Actions as numbers."""

from typing import Any, TypeVar, cast

from .cards import ACE, SIDES, Side
from .errors import IllegalAction
from .rules import Rules

# In Random mode an action is simply a position in the pile.
# A Classic action is `(hand * ranks + rank_index) * 2 + aim`. A *rank* is 2 to 14, as on the card; a *rank index*
# counts from 0, the lowest in the deck. The helpers that end in `_of` take one number or an array, and check nothing.
Numbers = TypeVar("Numbers", bound=Any)  # an int, or an array of them


def action_count(rules: Rules) -> int:
    return rules.ranks * (4 if rules.classic else 2)


def encode_action(rules: Rules, hand: int, rank: int, aim: int) -> int:
    """The Classic action that plays this rank (2 to 14) from this hand, with this aim."""
    if not (rules.classic and hand in SIDES and aim in SIDES and rules.lowest <= rank <= ACE):
        raise IllegalAction(f"These rules have no shot with hand {hand!r}, rank {rank!r} and aim {aim!r}.")
    return action_of(rules, hand, rank - rules.lowest, aim)


def decode_action(rules: Rules, action: int) -> tuple[Side, int, Side]:
    """The hand, rank (2 to 14) and aim of a Classic action."""
    if not (rules.classic and 0 <= action < action_count(rules)):
        raise IllegalAction(f"These rules have no action {action} with a hand and an aim.")
    action = int(action)
    return SIDES[hand_of(rules, action)], rules.lowest + rank_index_of(rules, action), SIDES[aim_of(action)]


def action_of(rules: Rules, hand: Numbers | int, rank_index: Numbers, aim: Numbers | int) -> Numbers:
    return aimed(cast(Numbers, hand * rules.ranks + rank_index), aim)


def aimed(card: Numbers, aim: Numbers | int) -> Numbers:
    """The action that plays what `card_of` gave, with this aim."""
    return card * 2 + aim


def card_of(action: Numbers) -> Numbers:
    """What is played, whatever the aim: `hand * ranks + rank_index`."""
    return action // 2


def hand_of(rules: Rules, action: Numbers) -> Numbers:
    return card_of(action) // rules.ranks


def rank_index_of(rules: Rules, action: Numbers) -> Numbers:
    return card_of(action) % rules.ranks


def aim_of(action: Numbers) -> Numbers:
    return action % 2


def aimed_left(action: Numbers) -> Numbers:
    """The same card, aimed left. A miss has no aim to speak of, so this stands for both."""
    return action - aim_of(action)
