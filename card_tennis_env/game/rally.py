"""Shots, and the points that they add up to."""

from typing import Literal, NamedTuple

from .cards import Card, Side


class Shot(NamedTuple):
    """A card as it was played."""

    card: Card
    hand: Side | None = None  # where it came from; None in Random mode
    aim: Side | None = None


class Point(NamedTuple):
    """A finished point."""

    server: int
    winner: int
    reason: Literal["miss", "no_card"]  # the last shot was not good; or it was, and left nothing to play
    shots: tuple[Shot, ...]


class LastCard(NamedTuple):
    """The card last played from a hand. With `refill` it tells of the cards that stay there."""

    card: Card
    missed: Card | None  # the ball that it failed to beat
    direction: int  # which way it had to go
