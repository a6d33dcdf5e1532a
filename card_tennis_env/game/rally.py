"""Shots, and the points that they add up to."""

from typing import Literal, NamedTuple

from .cards import Card, Side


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
