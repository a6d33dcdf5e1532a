"""A seat's view as the arrays that an agent reads."""

from functools import lru_cache
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from ..game.actions import action_count, encode_action
from ..game.errors import CardTennisError
from ..game.rules import Rules
from ..game.score import Score
from ..game.view import View
from .layout import DIRECTIONS_AHEAD, SCORE_SCALE, layout


class Observation(TypedDict):
    observation: NDArray[np.float32]
    action_mask: NDArray[np.int8]


def observe(view: View) -> Observation:
    """The observation of the seat that has this view, written from its own side."""
    if view.seat is None:
        raise CardTennisError("A spectator has no observation. Take the view of seat 0 or 1.")
    return {"observation": _vector(view, view.seat), "action_mask": _mask(view, view.seat)}


def height(rules: Rules, rank: int) -> float:
    """A rank as one number above 0 and up to 1, which leaves 0 for no card."""
    return (rank - rules.lowest + 1) / rules.ranks


@lru_cache(maxsize=4096)
def score_values(score: Score, seat: int) -> tuple[float, ...]:
    """The values of the layout's SCORE_PIECES."""
    folded = score.folded()
    counts = [pair[player] for pair in (folded.points, folded.games, folded.sets) for player in (seat, 1 - seat)]
    return (*(count / SCORE_SCALE for count in counts), score.tiebreak)


def _vector(view: View, seat: int) -> NDArray[np.float32]:
    rules, shots = view.rules, view.shots
    plan, lowest = layout(rules), rules.lowest
    at = plan.start
    vector = np.zeros(plan.size, np.float32)

    for place, player in enumerate((seat, 1 - seat)):
        if not rules.classic:
            vector[at["sizes"] + place] = len(view.piles[player]) / (2 * rules.ranks)
            continue
        for side, hand in enumerate(view.hands[player]):
            slot = 2 * place + side
            vector[at["sizes"] + slot] = len(hand) / rules.hand_size
            for card in hand:
                if card:  # opponent_hands follows hands, and has cards to show only when it exists
                    vector[at["hands"] + slot * rules.ranks + card.rank - lowest] += 1
            if rules.refill and (last := view.last_cards[player][side]):
                vector[at["last_cards"] + slot] = height(rules, last.card.rank)
                if last.missed:
                    vector[at["missed_balls"] + slot] = height(rules, last.missed.rank) * last.direction

    vector[at["to_move"]] = view.mover == seat
    vector[at["serving"]] = view.score.server == seat
    for ahead in range(DIRECTIONS_AHEAD):
        vector[at["directions"] + ahead] = rules.direction(len(shots) + ahead)

    if shots:
        vector[at["ball"] + shots[-1].card.rank - lowest] = 1
    (kept,) = plan.pieces["shot_ranks"].shape
    for age, (card, source, aim) in enumerate(reversed(shots)):
        if age >= kept:
            vector[at["earlier_shots"] + card.rank - lowest] += 1
            continue
        vector[at["shot_ranks"] + age] = height(rules, card.rank)
        if source is not None and aim is not None:
            vector[at["shot_hands"] + age] = 2 * source - 1
            vector[at["shot_aims"] + age] = 2 * aim - 1
    for card in view.discards:
        vector[at["discards"] + card.rank - lowest] += 1

    vector[plan.score_columns] = score_values(view.score, seat)
    return vector


def _mask(view: View, seat: int) -> NDArray[np.int8]:
    mask = np.zeros(action_count(view.rules), np.int8)
    if view.mover != seat:
        return mask
    if not view.rules.classic:
        mask[list(view.piles[seat])] = 1
        return mask
    for side in view.playable:
        for card in filter(None, view.hands[seat][side]):
            left = encode_action(view.rules, side, card.rank, 0)
            mask[left] = mask[left + 1] = 1
    return mask
