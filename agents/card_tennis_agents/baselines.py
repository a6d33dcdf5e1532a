"""The two agents that every strength figure is measured against. Their play must never change."""

import numpy as np

from card_tennis_env import Observation, Rules, Side, layout
from card_tennis_env.agent import Floats, Masks, sample_evenly
from card_tennis_env.engine import good_replies
from card_tennis_env.observation import for_both_hands, for_each_action, with_aim

from .policy import Policy, vector_and_mask

_NOT_HELD = np.int8(127)  # comes after every card in the order of preference


class Uniform(Policy):
    """`random`: every legal action alike. It reads only the mask, so any rules will do."""

    thread_safe = ignores_score = left_right_symmetric = True

    def require_rules(self, rules: Rules) -> None:
        pass

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        return normalised(masks)

    def act(self, observation: Observation) -> int:
        """The same draw as any `Policy` makes, without the probabilities."""
        _, mask = vector_and_mask(observation)
        if not mask[mask.argmax()]:
            return super().act(observation)  # which names the fault
        return sample_evenly(mask, self._generator)

    def draw_action(self, vector: Floats, mask: Masks, generator: np.random.Generator) -> int:
        """The same draw for a seat, which brings its own generator."""
        return sample_evenly(mask, generator)

    def _check_position(self, vector: Floats, mask: Masks) -> None:
        pass


class Heuristic(Policy):
    """`heuristic`: the good card that is hardest to answer, aimed at the hand with fewer cards."""

    name = "heuristic"
    thread_safe = ignores_score = left_right_symmetric = True

    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        super().__init__(rules, seed)
        good = good_replies(rules)
        answers = good.sum(axis=2)  # [direction + 1, rank index]: how many ranks can answer it
        # With no good card it gives up the worst serve. Any good card comes ahead of any such.
        giving_up = 2 * rules.ranks + 1 - answers[rules.direction(1) + 1]
        # [direction + 1, next direction + 1, ball, card]: the lowest is played
        self._order = for_both_hands(np.where(good[:, None], answers[None, :, None], giving_up).astype(np.int8))

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        self._check_batch(observations, masks)
        if not self.rules.classic:
            return normalised(masks)
        plan = layout(self.rules)
        now, then = (plan.part(observations, "directions")[:, :2].astype(np.intp) + 1).T
        order = self._order[now, then, plan.part(observations, "ball").argmax(axis=1)]
        order = np.where(with_aim(masks, Side.LEFT), order, _NOT_HELD)
        cards = normalised(order == order.min(axis=1, keepdims=True))

        left_size, right_size = plan.part(observations, "sizes")[:, 1].T
        aims_left = (1 + np.sign(right_size - left_size)[:, None]) / 2  # 1, 0, or a half if they are equal
        probabilities = np.empty(masks.shape, np.float32)
        with_aim(probabilities, Side.LEFT)[:] = cards * aims_left
        with_aim(probabilities, Side.RIGHT)[:] = cards * (1 - aims_left)
        return probabilities


def good_shots(rules: Rules, observations: Floats, masks: Masks) -> Floats:
    """[row, action]: 1 for each legal Classic action that is no miss."""
    plan = layout(rules)
    direction = plan.part(observations, "directions")[:, 0].astype(np.intp)
    ball = plan.part(observations, "ball").argmax(axis=1)
    return for_each_action(good_replies(rules)).astype(np.float32)[direction + 1, ball] * masks


def normalised(weights: np.ndarray) -> Floats:
    shares = weights.astype(np.float32)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares
