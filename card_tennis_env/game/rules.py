"""The options of the game, what beats what under them, and the benchmark's tasks."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self, final

from .cards import ACE, SUITS, Card
from .errors import CardTennisError, one_of, suggestion, true_or_false, whole_number

CHOICES = {
    "mode": ("classic", "random"),
    "surface": ("clay", "hard", "grass"),
    "match": ("best_of_3", "best_of_5", "set", "tiebreak", "game", "point"),
    "final_set": ("tiebreak", "tiebreak_10", "advantage"),
    "ties": ("miss", "good"),
}
MATCH_FORMAT = ("match", "final_set", "no_ad")
_CLASSIC_ONLY = ("hand_size", "open_hands", "refill")
# The card rules that are known to have no effect beyond one point. Any other is taken to link the points.
_WITHIN_A_POINT = {"mode", "surface", "ties", "ranks", "hand_size", "open_hands"}
MAX_RANKS, MAX_HAND_SIZE = 13, 6


class Direction(IntEnum):
    """Which way a reply must go."""

    LOWER = -1
    ANY = 0  # a serve is always good
    HIGHER = 1


# From shot 1 on, over and over.
_DIRECTIONS = {
    "clay": (Direction.HIGHER,),
    "hard": (Direction.LOWER,),
    "grass": (Direction.HIGHER, Direction.HIGHER, Direction.LOWER, Direction.LOWER),
}


@final
@dataclass(frozen=True, kw_only=True)
class Rules:
    """Every option of the game. docs/rules.md says what each one means."""

    mode: str = "classic"
    surface: str = "clay"
    match: str = "best_of_3"
    final_set: str = "tiebreak"
    no_ad: bool = False
    ties: str = "miss"
    ranks: int = 13
    hand_size: int = 3
    open_hands: bool = False
    refill: bool = False

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            object.__setattr__(self, name, one_of(name, getattr(self, name), choices))
        object.__setattr__(self, "ranks", whole_number("ranks", self.ranks, 3, MAX_RANKS))
        most = min(MAX_HAND_SIZE, self.ranks)
        object.__setattr__(self, "hand_size", whole_number("hand_size", self.hand_size, 1, most))
        for name in ("no_ad", "open_hands", "refill"):
            object.__setattr__(self, name, true_or_false(name, getattr(self, name)))
        for name in _CLASSIC_ONLY:
            if not self.classic and getattr(self, name) != getattr(Rules, name):
                raise CardTennisError("{} is for classic mode only. Leave it out in random mode.", name, option=name)

    def __init_subclass__(cls) -> None:
        raise CardTennisError(
            f"{cls.__name__} cannot be a subclass of Rules: the environments, measuring and training read only its "
            'options, and would ignore its methods. Pass options, such as Rules(surface="hard").'
        )

    def __deepcopy__(self, memo: object) -> Self:
        return self  # rules never change

    def replace(self, /, **options: Any) -> Self:
        """These rules, with some options changed."""
        for name in options.keys() - OPTIONS:
            raise CardTennisError(f"There is no option {name!r}. {suggestion(name, OPTIONS)}", option=name)
        return replace(self, **options)

    @property
    def options(self) -> dict[str, Any]:
        """Every option by name, as the environments take them."""
        return {name: getattr(self, name) for name in OPTIONS}

    @property
    def unusual(self) -> dict[str, Any]:
        """The card rules that are not at their defaults. Card rules are all options but those of the match format."""
        return {name: value for name, value in self.changed.items() if name not in MATCH_FORMAT}

    @property
    def cards_only(self) -> "Rules":
        """The same card rules in the default match format, so that all formats can share one result."""
        return Rules(**self.unusual)

    @property
    def changed(self) -> dict[str, Any]:
        """Like `unusual`, with the match format too."""
        return {name: value for name, value in self.options.items() if value != getattr(Rules, name)}

    @property
    def card_rules(self) -> dict[str, Any]:
        """Like `options`, without the match format."""
        return {name: getattr(self, name) for name in OPTIONS if name not in MATCH_FORMAT}

    @cached_property
    def independent_points(self) -> bool:
        """Whether every point has a fresh deal, so that no shot matters beyond its own point."""
        return self.unusual.keys() <= _WITHIN_A_POINT

    @cached_property
    def nothing_hidden(self) -> bool:
        """Whether both players see every card that can decide the point."""
        return self.open_hands and self.independent_points

    @cached_property
    def classic(self) -> bool:
        return self.mode == "classic"

    @cached_property
    def lowest(self) -> int:
        """The lowest rank in the deck, which takes the two's part."""
        return ACE + 1 - self.ranks

    @cached_property
    def deck(self) -> tuple[Card, ...]:
        return tuple(Card(rank, suit) for rank in range(self.lowest, ACE + 1) for suit in SUITS)

    def direction(self, shot: int) -> Direction:
        """Which way a shot must go. The serve is shot 0."""
        pattern = _DIRECTIONS[self.surface]
        return pattern[(shot - 1) % len(pattern)] if shot else Direction.ANY

    def beats(self, rank: int, ball: int, direction: int) -> bool:
        """Whether a card of this rank is a good reply to a ball of that one."""
        if not direction:
            return True
        if rank == ball:
            return self.ties == "good"
        wraps = abs(rank - ball) == self.ranks - 1  # the two and the ace compare the other way round
        higher = (rank > ball) != wraps
        return higher == (direction > 0)


OPTIONS = tuple(field.name for field in fields(Rules))


# A name keeps its rules for good, so that results from different releases compare.
# The first three play one point an episode, which is the game that exploitability measures. They differ only in
# size. With ties good, rallies run longer and simple rules of thumb are far from perfect.
TASKS: Mapping[str, Rules] = MappingProxyType(
    {
        "small": Rules(match="point", ties="good", ranks=4, hand_size=2),
        "medium": Rules(match="point", ties="good", ranks=7, hand_size=2),
        "full": Rules(match="point", ties="good"),
        "default": Rules(),
        "refill": Rules(refill=True),
    }
)
