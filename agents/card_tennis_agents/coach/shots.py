"""What the cards alone say of the mover's shots: which are the same as others, and which are beyond doubt."""

from collections.abc import Sequence

import numpy as np

from card_tennis_env import Side, View, decode_action, observe
from card_tennis_env.encoding.symmetry import OPPONENT, OWN, swap_hands

from .determinization import clues
from .turns import turns_up_to, unseen_cards


def is_good(view: View, action: int) -> bool:
    return view.is_good(decode_action(view.rules, action)[1])


def listed_shots(view: View) -> list[int]:
    """The legal actions. A miss has no aim to speak of, so the left stands for both."""
    legal = np.flatnonzero(observe(view)["action_mask"]).tolist()
    return [action for action in legal if is_good(view, action) or decode_action(view.rules, action)[2] == Side.LEFT]


def has_a_choice(view: View) -> bool:
    """Whether it can matter which shot the mover plays."""
    return len(listed_shots(view)) > 1 and not (view.forced_miss and miss_keeps_nothing(view))


def same_by_symmetry(view: View, earlier: Sequence[View]) -> dict[int, int]:
    """Each listed shot, and the first one that differs from it only in what two like hands are called."""
    vector, same = observe(view)["observation"], {action: action for action in listed_shots(view)}
    # Earlier shots can tell the opponent's hands apart where the observation does not.
    for player in (OWN,) if clues(view, turns_up_to(view, earlier)) else (OWN, OPPONENT):
        swap = swap_hands(view.rules, player)
        if np.array_equal(vector @ swap.observation, vector):
            same = {action: min(first, int(swap.actions[first])) for action, first in same.items()}
    return same


def has_no_answer(view: View, action: int) -> bool:
    """Whether no card that the hand aimed at may hold can beat this shot."""
    assert view.mover is not None
    rules, (_, rank, aim) = view.rules, decode_action(view.rules, action)
    hand = view.hands[1 - view.mover][aim]
    possible = unseen_cards(view) if None in hand else [card for card in hand if card]
    direction = rules.direction(len(view.shots) + 1)
    return not any(rules.beats(card.rank, rank, direction) for card in possible)


def miss_keeps_nothing(view: View) -> bool:
    """Whether the cards that a miss leaves will never be played: there is a new deal, or the match is lost."""
    assert view.mover is not None
    return view.rules.independent_points or view.score.after(1 - view.mover).winner is not None
