"""A seat's view as the arrays that an agent reads."""

from functools import lru_cache
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from ..game.actions import action_count, action_of
from ..game.cards import SIDES, Side
from ..game.errors import CardTennisError
from ..game.rules import Rules
from ..game.score import Score
from ..game.view import View
from .layout import DIRECTIONS_AHEAD, SCORE_SCALE, Layout, layout

Vector = NDArray[np.float32]
Starts = dict[str, int]  # where each piece begins
SIDE_VALUES = (-1, 1)  # left and right, which leaves 0 for no shot


class Observation(TypedDict):
    """What an agent is shown: a vector whose pieces `layout` names, and a 1 for each legal action."""

    observation: NDArray[np.float32]
    action_mask: NDArray[np.int8]


def observe(view: View, last_point: bool = False) -> Observation:
    """The observation of the seat that has this view, written from its own side.

    With `last_point`, the vector goes on with the point that has ended since this seat's last shot, or with zeros.
    """
    if view.seat is None:
        raise CardTennisError("A spectator has no observation. Take the view of seat 0 or 1.")
    return {"observation": _vector(view, view.seat, last_point), "action_mask": _mask(view, view.seat)}


def height(rules: Rules, rank: int) -> float:
    """A rank as one number above 0 and up to 1, which leaves 0 for no card."""
    return (rank - rules.lowest + 1) / rules.ranks


def rank_at(rules: Rules, card_height: float) -> int:
    """The rank that has this height."""
    return rules.lowest - 1 + round(float(card_height) * rules.ranks)


def side_at(value: float) -> Side:
    """The hand or aim that has this value, which is one of SIDE_VALUES."""
    return Side.RIGHT if value > 0 else Side.LEFT


@lru_cache(maxsize=4096)
def score_values(score: Score, seat: int) -> tuple[float, ...]:
    """The values of the layout's SCORE_PIECES."""
    folded = score.folded()
    counts = [pair[player] for pair in (folded.points, folded.games, folded.sets) for player in (seat, 1 - seat)]
    return (*(count / SCORE_SCALE for count in counts), 1.0 if score.tiebreak else 0.0)


def _vector(view: View, seat: int, last_point: bool) -> Vector:
    plan = layout(view.rules, last_point)
    vector = np.zeros(plan.size, np.float32)
    at = plan.start
    _write_holdings(vector, at, view, seat)
    (kept,) = plan.pieces["shot_ranks"].shape
    _write_rally(vector, at, view, kept)
    if "last_cards" in plan:
        _write_earlier_points(vector, at, view, seat)
    if last_point:
        _write_last_point(vector, plan, view, seat)
    if view.mover == seat:
        vector[at["to_move"]] = 1
    if view.score.server == seat:
        vector[at["serving"]] = 1
    vector[plan.score_columns] = score_values(view.score, seat)
    return vector


def _write_holdings(vector: Vector, at: Starts, view: View, seat: int) -> None:
    rules = view.rules
    if not rules.classic:
        for place, player in enumerate((seat, 1 - seat)):
            vector[at["sizes"] + place] = len(view.piles[player]) / (len(rules.deck) // 2)
        return
    for place, hand in enumerate((*view.hands[seat], *view.hands[1 - seat])):
        vector[at["sizes"] + place] = len(hand) / rules.hand_size
        for card in hand:
            if card:  # opponent_hands follows hands, and has cards to show only when it exists
                vector[at["hands"] + place * rules.ranks + card.rank - rules.lowest] += 1


def _write_rally(vector: Vector, at: Starts, view: View, kept: int) -> None:
    rules, shots = view.rules, view.shots
    for ahead in range(DIRECTIONS_AHEAD):
        vector[at["directions"] + ahead] = int(rules.direction(len(shots) + ahead))  # NumPy is slow to read an enum
    if view.ball:
        vector[at["ball"] + view.ball.rank - rules.lowest] = 1
    for age, (card, hand, aim) in enumerate(reversed(shots)):
        if age >= kept:
            vector[at["earlier_shots"] + card.rank - rules.lowest] += 1
            continue
        vector[at["shot_ranks"] + age] = height(rules, card.rank)
        if hand is not None and aim is not None:
            vector[at["shot_hands"] + age] = SIDE_VALUES[hand]
            vector[at["shot_aims"] + age] = SIDE_VALUES[aim]


def _write_earlier_points(vector: Vector, at: Starts, view: View, seat: int) -> None:
    rules = view.rules
    for card in view.discards:
        vector[at["discards"] + card.rank - rules.lowest] += 1
    for place, last in enumerate((*view.last_cards[seat], *view.last_cards[1 - seat])):
        if last is None:
            continue
        vector[at["last_cards"] + place] = height(rules, last.card.rank)
        if last.missed:
            vector[at["missed_balls"] + place] = height(rules, last.missed.rank) * last.direction


def _write_last_point(vector: Vector, plan: Layout, view: View, seat: int) -> None:
    point, at = view.last_point, plan.start
    own_first_shot = 0 if view.score.server == seat else 1
    if point is None or len(view.shots) > own_first_shot:
        return
    vector[at["last_point_server"] + (point.server != seat)] = 1
    vector[at["last_point_winner"] + (point.winner != seat)] = 1
    _, turns = plan.pieces["last_point_ranks"].shape
    for number, (card, hand, aim) in enumerate(point.shots):
        hitter = (point.server + number) % 2
        place = (hitter != seat) * turns + number // 2
        vector[at["last_point_ranks"] + place] = height(view.rules, card.rank)
        if hand is not None and aim is not None:
            vector[at["last_point_hands"] + place] = SIDE_VALUES[hand]
            vector[at["last_point_aims"] + place] = SIDE_VALUES[aim]


def _mask(view: View, seat: int) -> NDArray[np.int8]:
    mask = np.zeros(action_count(view.rules), np.int8)
    if view.mover != seat:
        return mask
    if not view.rules.classic:
        mask[list(view.piles[seat])] = 1
        return mask
    for side in view.playable:
        for card in filter(None, view.hands[seat][side]):
            for aim in SIDES:
                mask[action_of(view.rules, side, card.rank - view.rules.lowest, aim)] = 1
    return mask
