"""The point so far, read back from the mover's observation. That is possible in Classic without `refill`."""

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Rules, Side, layout
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.encoding.by_action import for_both_aims
from card_tennis_env.encoding.layout import DIRECTIONS_AHEAD
from card_tennis_env.encoding.symmetry import OPPONENT, OWN
from card_tennis_env.game.actions import action_of, aim_of, hand_of, rank_index_of

_SHOT_PIECES = ("shot_ranks", "shot_hands", "shot_aims")


def shots_played(rules: Rules, observations: Floats) -> NDArray[np.intp]:
    """[row]: how many shots the point has had."""
    return np.count_nonzero(layout(rules).part(observations, "shot_ranks"), axis=1)


def latest_shots(rules: Rules, observations: Floats, count: int) -> NDArray[np.intp]:
    """[row, shot]: the actions of so many of the latest shots, in the order of play."""
    heights, hands, aims = (layout(rules).part(observations, name)[:, :count] for name in _SHOT_PIECES)
    rank_indices = np.rint(heights * rules.ranks).astype(np.intp) - 1
    return action_of(rules, (hands > 0).astype(np.intp), rank_indices, (aims > 0).astype(np.intp))[:, ::-1]


def previous_turn(rules: Rules, observations: Floats) -> tuple[Floats, Masks, NDArray[np.intp]]:
    """The mover's observations, masks and actions at its last turn. The point must have had two shots or more."""
    plan, rows = layout(rules), np.arange(len(observations))
    own_shot, answer = latest_shots(rules, observations, 2).T
    earlier = observations.copy()

    cards_left = np.rint(plan.part(earlier, "sizes") * rules.hand_size)
    for player, piece, shot in ((OWN, "hands", own_shot), (OPPONENT, "opponent_hands", answer)):
        cards_left[rows, player, hand_of(rules, shot)] += 1
        if piece in plan:
            plan.part(earlier, piece)[rows, hand_of(rules, shot), rank_index_of(rules, shot)] += 1
    plan.part(earlier, "sizes")[:] = cards_left / rules.hand_size

    for name in _SHOT_PIECES:
        plan.part(earlier, name)[:] = np.pad(plan.part(observations, name)[:, 2:], [(0, 0), (0, 2)])
    played, ball = shots_played(rules, earlier), latest_shots(rules, earlier, 1)
    serve = played[:, None] == 0
    plan.part(earlier, "ball")[:] = ~serve & (rank_index_of(rules, ball) == np.arange(rules.ranks))
    directions = np.array([rules.direction(shot) for shot in range(played.max(initial=0) + DIRECTIONS_AHEAD)])
    plan.part(earlier, "directions")[:] = directions[played[:, None] + np.arange(DIRECTIONS_AHEAD)]

    due = serve | (aim_of(ball) == np.array(list(Side)))  # [row, hand]
    playable = (plan.part(earlier, "hands") > 0) & due[:, :, None]
    return earlier, for_both_aims(playable.reshape(len(rows), -1)).astype(np.int8), own_shot
