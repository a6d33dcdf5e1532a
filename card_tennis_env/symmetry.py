"""Changes to the mover's observation that leave the game the same.

Each is linear, so it is built by doing to an identity matrix what it would do to a batch of observations.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .game.actions import action_count, action_of, aim_of, hand_of, rank_index_of
from .game.rules import Rules
from .observation import Layout, layout

OWN, OPPONENT = 0, 1


class Symmetry(NamedTuple):
    observation: NDArray[np.float32]  # [size, size]: multiply observations by it
    actions: NDArray[np.intp]  # [action]: what each is then called


def swap_hands(rules: Rules, player: int) -> Symmetry:
    """Call the two hands of one player, OWN or OPPONENT, by each other's names. Classic only."""
    plan = layout(rules)
    matrix = np.eye(plan.size, dtype=np.float32)
    by_hand = _parts(plan, matrix, "hands" if player == OWN else "opponent_hands")
    by_hand += [part[:, player] for part in _parts(plan, matrix, "sizes", "last_cards", "missed_balls")]
    for part in by_hand:
        part[:] = part[:, ::-1]

    opponents_shots, own_shots = slice(0, None, 2), slice(1, None, 2)  # the ball comes first, and the opponent hit it
    hit, received = (own_shots, opponents_shots) if player == OWN else (opponents_shots, own_shots)
    plan.part(matrix, "shot_hands")[:, hit] *= -1
    plan.part(matrix, "shot_aims")[:, received] *= -1

    hands, rank_indices, aims = _every_action(rules)
    if player == OWN:
        return Symmetry(matrix, action_of(rules, 1 - hands, rank_indices, aims))
    return Symmetry(matrix, action_of(rules, hands, rank_indices, 1 - aims))


def upside_down(rules: Rules) -> tuple[Symmetry, NDArray[np.float32]]:
    """Turn hard into clay. Then add the second item, the lift, times the sign of each input: no card stays 0."""
    plan = layout(rules)
    matrix, lift = np.eye(plan.size, dtype=np.float32), np.zeros(plan.size, np.float32)
    for by_rank in _parts(plan, matrix, "hands", "opponent_hands", "ball", "earlier_shots", "discards"):
        by_rank[:] = by_rank[..., ::-1]
    plan.part(matrix, "directions")[:] *= -1

    # A height h becomes span - h.
    span = 1 + 1 / rules.ranks
    for heights in _parts(plan, matrix, "shot_ranks", "last_cards"):
        heights *= -1
    for heights in _parts(plan, lift, "shot_ranks", "last_cards"):
        heights[:] = span
    # A missed ball is h times a direction d, and both turn: (span - h) * -d is h * d - span * d.
    for missed_balls in _parts(plan, lift, "missed_balls"):
        missed_balls[:] = -span

    if not rules.classic:
        return Symmetry(matrix, np.arange(action_count(rules))), lift
    hands, rank_indices, aims = _every_action(rules)
    return Symmetry(matrix, action_of(rules, hands, rules.ranks - 1 - rank_indices, aims)), lift


def _parts(plan: Layout, vectors: NDArray[np.float32], *names: str) -> list[NDArray[np.float32]]:
    """Those of these pieces that the rules have. Writing to one writes through."""
    return [plan.part(vectors, name) for name in names if name in plan]


def _every_action(rules: Rules) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    actions = np.arange(action_count(rules))
    return hand_of(rules, actions), rank_index_of(rules, actions), aim_of(actions)
