"""Shots as the numbers that agents choose, and as the text that records hold and people type."""

import re
from typing import Any, NamedTuple, TypeVar, cast

from .cards import ACE, RANKS_BY_NAME, SIDES, Card, Shot, Side
from .errors import CardTennisError, IllegalAction
from .rules import Rules

# In Random mode an action is simply a position in the pile.
# A Classic action is `(hand * ranks + rank_index) * 2 + aim`. A *rank* is 2 to 14, as on the card; a *rank index*
# counts from 0, the lowest in the deck. The helpers that end in `_of` take one number or an array, and check nothing.
Numbers = TypeVar("Numbers", bound=Any)  # an int, or an array of them

# `9S LR` is the nine of spades, from the left hand, aimed right. In Random mode `9S 12` names the place in the pile.
_SIDES = "LR"
RECORDED_SHOT = re.compile(r"\s*\w+[SHDC]\s+([LR]{2}|\d+)\s*", re.IGNORECASE)

# People type `K l`, `kl`, `10 right` or `Т вправо`. A hand comes before the aim: `K lr`, `K from left to right`.
_FACE_WORDS = ("jack в валет", "queen д дама", "king к король", "ace т туз")
_SIDE_WORDS = ("l left < л лево влево налево левая левой", "r right > п право вправо направо правая правой")
_TYPED_RANKS = {name.lower(): rank for name, rank in RANKS_BY_NAME.items()}
_TYPED_RANKS |= {name: rank for rank, names in enumerate(_FACE_WORDS, 11) for name in names.split()}
_TYPED_SIDES = {word: side for side, words in zip(SIDES, _SIDE_WORDS, strict=True) for word in words.split()}
_ANY_RANK, _ANY_SIDE = "|".join(_TYPED_RANKS), "|".join(_TYPED_SIDES)
_TYPED_SHOT = re.compile(rf"({_ANY_RANK})[shdc♠♥♦♣]?(?:(?:(?:from)?({_ANY_SIDE}))??(?:to)?({_ANY_SIDE}))?")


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


class TypedShot(NamedTuple):
    """What a person has typed of a shot. The hand and the aim may be left open."""

    rank: int
    hand: Side | None
    aim: Side | None


def write_shot(shot: Shot, action: int) -> str:
    if shot.hand is None or shot.aim is None:
        return f"{shot.card} {action}"
    return f"{shot.card} {_SIDES[shot.hand]}{_SIDES[shot.aim]}"


def read_recorded_shot(text: str, rules: Rules) -> tuple[Card, int]:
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


def parse_shot(text: str) -> TypedShot | None:
    """Return what a typed shot says, or None if the text is no shot."""
    found = _TYPED_SHOT.fullmatch(_squeezed(text))
    if not found or parse_side(text) is not None:  # "влево" is no jack to the left
        return None
    return TypedShot(_TYPED_RANKS[found[1]], _TYPED_SIDES.get(found[2]), _TYPED_SIDES.get(found[3]))


def parse_side(text: str) -> Side | None:
    return _TYPED_SIDES.get(_squeezed(text))


def _squeezed(text: str) -> str:
    return re.sub(r"[\s,.\-]", "", text.lower())
