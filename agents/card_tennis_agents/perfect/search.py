"""Perfect play where nothing is hidden: a point then holds no secrets and no luck."""

import numpy as np

from card_tennis_env import Rules, Side, layout
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.batch.tables import good_replies
from card_tennis_env.game.actions import aim_of, hand_of, rank_index_of

from ..players.baselines import Heuristic, good_shots, normalised
from ..players.policy import Policy
from .minimax import winning


class Search(Policy):
    """Plays any shot that wins by force. With none, it plays `heuristic`, and hopes."""

    name = "the perfect search"
    thread_safe = ignores_score = left_right_symmetric = True

    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        super().__init__(rules, seed)
        self._hopeful = Heuristic(rules)
        longest_rally = 2 * len(Side) * rules.hand_size
        directions = np.array([rules.direction(shot) for shot in range(longest_rally + 2)])
        self._replies = good_replies(rules)[directions + 1] @ 2 ** np.arange(rules.ranks)  # [shot, ball]: a bit a rank

    def winning_shots(self, observations: Floats, masks: Masks) -> Masks:
        self._check_batch(observations, masks)
        rules, plan = self.rules, layout(self.rules)
        hands = np.hstack([plan.part(observations, name) for name in ("hands", "opponent_hands")]).astype(np.int8)
        played = np.count_nonzero(plan.part(observations, "shot_ranks"), axis=1)
        rows, actions = np.nonzero(good_shots(rules, observations, masks))
        shots = np.column_stack([rows, hand_of(rules, actions), rank_index_of(rules, actions), aim_of(actions)])
        wins = np.zeros(masks.shape, np.int8)
        wins[rows, actions] = winning(shots, hands, played, self._replies)
        return wins

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        wins = self.winning_shots(observations, masks)
        hopes = self._hopeful.probabilities(observations, masks)
        return normalised(np.where(wins.any(axis=1, keepdims=True), wins, hopes))
