"""Shots as people type them: `K l`, `kl`, `10 right`, `Т вправо`."""

import re
from typing import NamedTuple

from card_tennis_env import Side
from card_tennis_env.game.cards import RANKS_BY_NAME

_FACES = ("jack в валет", "queen д дама", "king к король", "ace т туз")
_RANKS = {name.lower(): rank for name, rank in RANKS_BY_NAME.items()}
_RANKS |= {name: rank for rank, names in enumerate(_FACES, 11) for name in names.split()}
_SIDE_WORDS = ("l left < л лево влево налево левая левой", "r right > п право вправо направо правая правой")
_SIDES = {word: side for side, words in zip(Side, _SIDE_WORDS, strict=True) for word in words.split()}
_SHOT = re.compile(rf"({'|'.join(_RANKS)})[shdc♠♥♦♣]?(?:to)?({'|'.join(_SIDES)})?")


class TypedShot(NamedTuple):
    rank: int
    aim: Side | None


def parse_shot(text: str, language: str) -> TypedShot | None:
    found = _SHOT.fullmatch(_squeezed(text))
    # A Latin T is a ten, but looks just like the Russian ace, so in Russian it is refused.
    if not found or parse_side(text) is not None or (language == "ru" and found[1] == "t"):
        return None
    return TypedShot(_RANKS[found[1]], _SIDES.get(found[2]))


def parse_side(text: str) -> Side | None:
    return _SIDES.get(_squeezed(text))


def _squeezed(text: str) -> str:
    return re.sub(r"[\s,.\-]", "", text.lower())
