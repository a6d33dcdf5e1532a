"""What an opponent's shots say of its habits, to someone who cannot see its cards.

Each shot gives three *signs*: the card, given the ball and the size of the hand; the aim, given the card and which hand
is shorter; and whether it went across. A serve also shows its hand. The rival's recipe counts how often each sign comes
from the champion, and from a player with a habit.
"""

from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Rules, layout
from card_tennis_env.agent import Floats
from card_tennis_env.batch.tables import good_replies
from card_tennis_env.encoding.symmetry import OPPONENT, OWN

_TURNS_READ = 3  # of the opponent's in a point: later ones are too rare to count
_SHOTS = 2 * _TURNS_READ
_SHORTER = 3  # the left hand, neither or the right


class Signs(NamedTuple):
    """By sign. Its probability is `table[situation, outcome]`, in a table of `table_shape`."""

    row: NDArray[np.intp]  # of the observations that it was read from
    situation: NDArray[np.intp]
    outcome: NDArray[np.intp]


def table_shape(rules: Rules) -> tuple[int, int]:
    """The situations, and the outcomes: a rank index or a miss; or a side."""
    for_cards_and_aims = _SHOTS * rules.ranks * (rules.hand_size + _SHORTER)
    return for_cards_and_aims + _SHOTS + 1, rules.ranks + 1


def signs(rules: Rules, observations: Floats) -> Signs:
    """Of the opponent's shots in the last point, where the observations show one. Hard is read as clay."""
    plan = layout(rules, last_point=True)
    heights, hands, aims = (plan.part(observations, f"last_point_{name}") for name in ("ranks", "hands", "aims"))
    row, turn = np.nonzero(heights[:, OPPONENT, :_TURNS_READ])
    shot = 2 * turn + plan.part(observations, "last_point_server")[row, OWN].astype(np.intp)
    own_turns = (shot + 1) // 2  # before that shot

    ranks = np.rint(heights * rules.ranks).astype(np.intp) - 1
    card, ball = ranks[row, OPPONENT, turn], ranks[row, OWN, own_turns - 1]
    directions = np.array([rules.direction(number) for number in range(_SHOTS)])
    good = (shot == 0) | good_replies(rules)[directions[shot] + 1, ball, card]
    if rules.surface == "hard":
        card, ball = rules.ranks - 1 - card, rules.ranks - 1 - ball

    gone_from_the_hand = _sum_before(hands[row, OPPONENT] == hands[row, OPPONENT, turn, None], turn)
    shorter = np.sign(_sum_before(hands[row, OWN], own_turns)) + 1
    shape = _SHOTS, rules.ranks, rules.hand_size + _SHORTER
    for_card = np.ravel_multi_index((shot, ball * (shot > 0), gone_from_the_hand), shape)
    for_aim = np.ravel_multi_index((shot, card, rules.hand_size + shorter), shape)
    for_crossing = prod(shape) + shot
    for_serving_hand = np.full_like(shot, prod(shape) + _SHOTS)

    from_right, to_right = hands[row, OPPONENT, turn] > 0, aims[row, OPPONENT, turn] > 0
    kinds = [
        np.stack([row, for_card, np.where(good, card, rules.ranks)]),
        np.stack([row, for_aim, to_right])[:, good],  # a miss has no aim to speak of
        np.stack([row, for_crossing, from_right != to_right])[:, good],
        np.stack([row, for_serving_hand, from_right])[:, shot == 0],
    ]
    return Signs(*np.hstack(kinds))


def _sum_before(by_turn: np.ndarray, turns: NDArray[np.intp]) -> NDArray[np.intp]:
    """[shot]: the sum of each [shot, turn] row over so many turns."""
    before = np.arange(by_turn.shape[1]) < turns[:, None]
    return (by_turn * before).sum(axis=1).astype(np.intp)
