"""A view as plain text."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..encoding.layout import layout
from ..game.actions import decode_action
from ..game.cards import RANK_NAMES, SIDES, Card
from ..game.rules import Rules
from ..game.umpire import Umpire
from ..game.view import View

_SHOT = "{} from {} to {}"


def describe(view: View, names: Sequence[str]) -> str:
    near = view.seat or 0
    rally = ", ".join(f"{card}" if aim is None else f"{card} to the {aim}" for card, _, aim in view.shots)
    sets = " ".join(f"{first}-{second}" for first, second in view.score.games_by_set)
    return "\n".join(
        [
            f"{view.rules.surface.capitalize()} | games {sets} | {Umpire(names).call(view.score)}",
            _holding(view, 1 - near, names),
            f"  rally: {rally or 'none yet'}",
            _holding(view, near, names),
            *status(view, names),
        ]
    )


def status(view: View, names: Sequence[str]) -> list[str]:
    """How the last point ended, until the next is under way, and who must do what."""
    umpire, point = Umpire(names), None if view.shots else view.last_point
    return [umpire.explain(point, view.rules), umpire.duty(view)] if point else [umpire.duty(view)]


def shot(rules: Rules, action: int) -> str:
    """A Classic action in words, such as 'K from left to right'."""
    hand, rank, aim = decode_action(rules, action)
    return _SHOT.format(RANK_NAMES[rank], hand, aim)


def position(rules: Rules, vector: NDArray[np.float32]) -> str:
    """The mover's observation in words, such as 'holding 4 9 Q | 2 7 7, after K from left to right'."""
    plan, names = layout(rules), np.array([RANK_NAMES[card.rank] for card in rules.deck[::4]])
    heights = plan.part(vector, "shot_ranks")
    shots = list(names[np.rint(heights[heights > 0] * rules.ranks).astype(int) - 1])

    def cards(piece: str) -> str:
        return " | ".join(" ".join(names.repeat(hand.astype(int))) or "-" for hand in plan.part(vector, piece))

    holding = "with a face-down pile"
    if rules.classic:
        holding = f"holding {cards('hands')}" + (f" against {cards('opponent_hands')}" if rules.open_hands else "")
        sides = zip(shots, plan.part(vector, "shot_hands"), plan.part(vector, "shot_aims"), strict=False)
        shots = [_SHOT.format(rank, SIDES[int(hand > 0)], SIDES[int(aim > 0)]) for rank, hand, aim in sides]
    return f"{holding}, after {', '.join(reversed(shots))}" if shots else f"{holding}, to serve"


def _holding(view: View, seat: int, names: Sequence[str]) -> str:
    if view.rules.classic:
        cards = "  ".join(f"{side}: {_cards(view.hands[seat][side])}" for side in SIDES)
    else:
        pile = view.piles[seat].values()
        cards = f"pile: {_cards(pile) if any(pile) else f'{len(pile)} cards'}"
    return f"{'*' if seat == view.score.server else ' '} {names[seat]}  {cards}"


def _cards(cards: Iterable[Card | None]) -> str:
    return " ".join(str(card or "??") for card in cards) or "empty"
