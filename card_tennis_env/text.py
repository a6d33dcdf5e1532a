"""A view or an observation as plain text."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from .game.actions import decode_action
from .game.cards import RANK_NAMES, SIDES, Card
from .game.rules import Rules
from .game.umpire import Umpire
from .game.view import View
from .observation import layout, rank_at, side_at

_SHOT = "{} from {} to {}"


def ansi(view: View, names: Sequence[str]) -> str:
    """What an environment renders as text."""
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
    umpire = Umpire(names)
    if view.last_point and not view.shots:
        return [umpire.explain(view.last_point, view.rules), umpire.duty(view)]
    return [umpire.duty(view)]


def shot(rules: Rules, action: int) -> str:
    """A Classic action in words, such as 'K from left to right'."""
    hand, rank, aim = decode_action(rules, action)
    return _SHOT.format(RANK_NAMES[rank], hand, aim)


def position(rules: Rules, vector: NDArray[np.float32]) -> str:
    """The mover's observation in words, such as 'holding 4 9 Q | 2 7 7, after K from left to right'."""
    plan = layout(rules)
    holding = "with a face-down pile"
    if rules.classic:
        holding = f"holding {hands_in_words(rules, plan.part(vector, 'hands'))}"
    if "opponent_hands" in plan:
        holding += f" against {hands_in_words(rules, plan.part(vector, 'opponent_hands'))}"
    rally = _rally(rules, vector)
    return f"{holding}, after {', '.join(rally)}" if rally else f"{holding}, to serve"


def hands_in_words(rules: Rules, counts: NDArray[np.float32]) -> str:
    """Given [hand, rank index], such as '4 9 Q | 2 7 7'."""
    ranks = np.arange(rules.ranks) + rules.lowest
    hands = [" ".join(RANK_NAMES[rank] for rank in ranks.repeat(hand.astype(int)).tolist()) for hand in counts]
    return " | ".join(hand or "-" for hand in hands)


def _rally(rules: Rules, vector: NDArray[np.float32]) -> list[str]:
    """The shots that an observation keeps, the earliest first."""
    plan, shots = layout(rules), []
    heights = plan.part(vector, "shot_ranks")
    for age in np.flatnonzero(heights > 0)[::-1]:
        words = RANK_NAMES[rank_at(rules, heights[age])]
        if rules.classic:
            hand, aim = (side_at(plan.part(vector, name)[age]) for name in ("shot_hands", "shot_aims"))
            words = _SHOT.format(words, hand, aim)
        shots.append(words)
    return shots


def _holding(view: View, seat: int, names: Sequence[str]) -> str:
    if view.rules.classic:
        cards = "  ".join(f"{side}: {_cards(view.hands[seat][side])}" for side in SIDES)
    else:
        pile = view.piles[seat].values()
        cards = f"pile: {_cards(pile) if any(pile) else f'{len(pile)} cards'}"
    return f"{'*' if seat == view.score.server else ' '} {names[seat]}  {cards}"


def _cards(cards: Iterable[Card | None]) -> str:
    return " ".join(str(card or "??") for card in cards) or "empty"
