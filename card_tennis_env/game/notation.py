"""Shots as match records write them."""

from .actions import encode_action
from .cards import Card
from .errors import CardTennisError
from .rally import Shot
from .rules import Rules

# `9S LR` is the nine of spades, from the left hand, aimed right. In Random mode `9S 12` names the place in the pile.
_SIDES = "LR"


def write_shot(shot: Shot, action: int) -> str:
    if shot.hand is None or shot.aim is None:
        return f"{shot.card} {action}"
    return f"{shot.card} {_SIDES[shot.hand]}{_SIDES[shot.aim]}"


def read_shot(text: str, rules: Rules) -> tuple[Card, int]:
    """The card, and the action that plays it."""
    match text.upper().split():
        case [name, sides] if rules.classic and len(sides) == 2 and set(sides) <= set(_SIDES):
            card = Card.parse(name)
            hand, aim = map(_SIDES.index, sides)
            return card, encode_action(rules, hand, card.rank, aim)
        case [name, position] if not rules.classic and position.isdecimal() and len(position) <= 2:
            return Card.parse(name), int(position)
    example = "9S LR" if rules.classic else "9S 12"
    raise CardTennisError(f"{text.strip()[:20]!r} is not a shot, such as {example}.")
