"""Changes to the mover's observation that leave the game the same."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..game.actions import action_count
from ..game.rules import Rules
from .layout import layout

OWN, OPPONENT = 0, 1


class Symmetry(NamedTuple):
    observation: NDArray[np.float32]  # [size, size]: multiply observations by it
    actions: NDArray[np.intp]  # [action]: what each is then called


def swap_hands(rules: Rules, player: int) -> Symmetry:
    """Call the two hands of one player, OWN or OPPONENT, by each other's names. Classic only."""
    plan = layout(rules)
    matrix = np.eye(plan.size, dtype=np.float32)
    pairs = [plan.part(matrix, name)[:, player] for name in ("sizes", "last_cards", "missed_balls") if name in plan]
    if (hands := ("hands", "opponent_hands")[player]) in plan:
        pairs.append(plan.part(matrix, hands))
    for pair in pairs:
        pair[:] = pair[:, ::-1]
    # The opponent hit the ball, and every second shot before it.
    plan.part(matrix, "shot_aims")[:, player::2] *= -1
    plan.part(matrix, "shot_hands")[:, 1 - player :: 2] *= -1
    actions = np.arange(action_count(rules)).reshape(2, rules.ranks, 2)
    return Symmetry(matrix, np.flip(actions, axis=2 * player).ravel())


def upside_down(rules: Rules) -> tuple[Symmetry, NDArray[np.float32]]:
    """Turn hard into clay. Then add the second item, times the sign of each input: no card stays 0."""
    plan = layout(rules)
    matrix, lift = np.eye(plan.size, dtype=np.float32), np.zeros(plan.size, np.float32)
    for name in {"hands", "opponent_hands", "ball", "earlier_shots", "discards"} & plan.pieces.keys():
        plan.part(matrix, name)[:] = plan.part(matrix, name)[..., ::-1]
    for name in {"shot_ranks", "last_cards", "directions"} & plan.pieces.keys():
        plan.part(matrix, name)[:] *= -1
    for name, sign in {"shot_ranks": 1, "last_cards": 1, "missed_balls": -1}.items():
        if name in plan:
            plan.part(lift, name)[:] = sign * (1 + 1 / rules.ranks)
    actions = np.arange(action_count(rules))
    if rules.classic:
        actions = actions.reshape(2, rules.ranks, 2)[:, ::-1].ravel()
    return Symmetry(matrix, actions), lift
