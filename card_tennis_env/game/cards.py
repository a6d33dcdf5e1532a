"""Cards and their notation, shots, and the points that they add up to."""

from enum import IntEnum
from typing import Literal, NamedTuple, Self

from .errors import CardTennisError

SUITS = "SHDC"
ACE = 14
_FACES = {11: "J", 12: "Q", 13: "K", ACE: "A"}
RANK_NAMES = {rank: _FACES.get(rank, str(rank)) for rank in range(2, ACE + 1)}
RANKS_BY_NAME = {name: rank for rank, name in RANK_NAMES.items()} | {"T": 10}


class Side(IntEnum):
    """One of a player's two hands. As an aim, it names the opponent's hand."""

    LEFT = 0
    RIGHT = 1

    def __str__(self) -> str:
        return self.name.lower()


SIDES = tuple(Side)


class Card(NamedTuple):
    """A playing card. `str` writes it as `10H`, and `Card.parse` reads that."""

    rank: int  # 2 to 10, then jack 11, queen 12, king 13, ace 14
    suit: str  # one of SUITS; it never matters to the play

    def __str__(self) -> str:
        return RANK_NAMES[self.rank] + self.suit

    @classmethod
    def parse(cls, text: str) -> Self:
        rank, suit = text[:-1].upper(), text[-1:].upper()
        if rank not in RANKS_BY_NAME or suit not in set(SUITS):
            raise CardTennisError(f"{text!r} is not a card. Write a rank, then one of SHDC: AS, 10H, 2D.")
        return cls(RANKS_BY_NAME[rank], suit)


class Shot(NamedTuple):
    """A card as it was played, from one `hand` and with an `aim`. Both are None in Random mode."""

    card: Card
    hand: Side | None = None
    aim: Side | None = None


class Point(NamedTuple):
    """A finished point. Its `reason` is "miss", or "no_card" if a good shot left the other player nothing to play."""

    server: int
    winner: int
    reason: Literal["miss", "no_card"]
    shots: tuple[Shot, ...]


class LastCard(NamedTuple):
    """The card last played from a hand. With `refill` it tells of the cards that stay there."""

    card: Card
    missed: Card | None  # the ball that it failed to beat
    direction: int  # which way it had to go
