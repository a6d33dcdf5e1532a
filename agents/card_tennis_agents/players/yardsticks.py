"""The two agents that every strength figure is measured against. Their play must never change."""

import numpy as np

from card_tennis_env import Rules, layout
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.batch.tables import good_replies

from .policy import Policy


class Uniform(Policy):
    """`random`: every legal action alike."""

    def require_rules(self, rules: Rules) -> None:
        """It reads only the mask, so any will do."""

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        return normalised(masks)


class Heuristic(Policy):
    """`heuristic`: the good card that is hardest to answer, aimed at the hand with fewer cards."""

    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        super().__init__(rules, seed)
        good = good_replies(rules)
        answers = good.sum(axis=2)  # [direction + 1, rank]: how many ranks can answer it
        # With no good card it gives up the worst serve. Any good card ranks ahead of any such.
        giving_up = 2 * rules.ranks + 1 - answers[rules.direction(1) + 1]
        # [direction + 1, next direction + 1, ball, rank]: the lowest is played
        self._order = np.where(good[:, None], answers[None, :, None], giving_up).astype(np.int8)

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        if not self.rules.classic:
            return normalised(masks)
        plan = layout(self.rules)
        now, then = (plan.part(observations, "directions")[:, :2].astype(np.intp) + 1).T
        order = np.tile(self._order[now, then, plan.part(observations, "ball").argmax(axis=1)], 2)
        order = np.where(masks[:, ::2], order, np.int8(127))  # [row, hand * ranks + rank]
        cards = normalised(order == order.min(axis=1, keepdims=True))

        left, right = plan.part(observations, "sizes")[:, 1].T
        aims_left = (1 + np.sign(right - left)[:, None]) / 2
        probabilities = np.empty(masks.shape, np.float32)
        probabilities[:, 0::2], probabilities[:, 1::2] = cards * aims_left, cards * (1 - aims_left)
        return probabilities


def good_shots(rules: Rules, observations: Floats, masks: Masks) -> Floats:
    """[row, action]: 1 for each legal Classic action that is no miss."""
    plan = layout(rules)
    direction, ball = (plan.part(observations, "directions")[:, 0], plan.part(observations, "ball").argmax(axis=1))
    by_action = np.tile(good_replies(rules).repeat(2, axis=2), 2).astype(np.float32)
    good: Floats = by_action[direction.astype(np.intp) + 1, ball] * masks
    return good


def normalised(weights: np.ndarray) -> Floats:
    shares = weights.astype(np.float32)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares
