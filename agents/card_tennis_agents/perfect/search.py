"""Perfect play with `open_hands` and no `refill`, where a point holds no secrets and no luck."""

import numpy as np

from card_tennis_env import Rules, layout
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.batch.compiled import Array, compiled, inlined
from card_tennis_env.batch.tables import good_replies
from card_tennis_env.game.rules import MAX_RANKS

from ..players.policy import Policy
from ..players.yardsticks import Heuristic, normalised

_REMEMBERED = 2**16
_SALT = 2 * np.random.default_rng(0).integers(2**62, size=(2, 4, MAX_RANKS))  # [card or ball, slot, rank]


class Search(Policy):
    """Plays any shot that wins by force. With none, it plays `heuristic`, and hopes."""

    thread_safe = True

    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        super().__init__(rules, seed)
        self._hopeful = Heuristic(rules)
        ways = [rules.direction(shot) + 1 for shot in range(4 * rules.hand_size + 2)]
        self._replies = good_replies(rules)[ways] @ 2 ** np.arange(rules.ranks)  # [shot, ball]: a bit a rank

    def winning_shots(self, observations: Floats, masks: Masks) -> Masks:
        self._check_batch(observations, masks)
        plan = layout(self.rules)
        hands = np.hstack([plan.part(observations, name) for name in ("hands", "opponent_hands")])
        played = np.count_nonzero(plan.part(observations, "shot_ranks"), axis=1)
        balls = plan.part(observations, "ball").argmax(axis=1)
        wins: Masks = _winning_shots(hands.astype(np.int8), played, balls, masks, self._replies, _SALT)
        return wins

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        wins = self.winning_shots(observations, np.ascontiguousarray(masks, np.int8))
        hopes = self._hopeful.probabilities(observations, masks)
        return normalised(np.where(wins.any(axis=1, keepdims=True), wins, hopes))


@compiled
def _winning_shots(hands: Array, played: Array, balls: Array, masks: Array, replies: Array, salt: Array) -> Array:
    """`hands` counts cards by [row, slot, rank], with the mover's two hands in slots 0 and 1."""
    wins, ranks = np.zeros_like(masks), hands.shape[2]
    stack, known, held = (np.zeros((len(replies), 3), np.int64), np.zeros(_REMEMBERED, np.int64), np.zeros(4, np.int64))
    for row in range(len(masks)):
        cards, key = hands[row], 0
        held[:] = 0
        for slot in range(4):
            for rank in range(ranks):
                held[slot] |= (cards[slot, rank] > 0) << rank
                key += cards[slot, rank] * salt[0, slot, rank]
        later = replies[played[row] + 1 :]
        for action in range(masks.shape[1]):
            if masks[row, action]:
                hand, rank = divmod(action // 2, ranks)
                if replies[played[row], balls[row]] >> rank & 1:
                    _change(cards, held, hand, rank, -1)
                    stack[0] = 2 + action % 2, -1, key - salt[0, hand, rank]
                    wins[row, action] = not _can_win(cards, held, rank, later, stack, known, salt)
                    _change(cards, held, hand, rank, 1)
    return wins


@inlined
def _change(cards: Array, held: Array, slot: int, rank: int, by: int) -> None:
    cards[slot, rank] += by
    held[slot] = held[slot] & ~(1 << rank) | (cards[slot, rank] > 0) << rank


@inlined
def _can_win(cards: Array, held: Array, ball: int, replies: Array, stack: Array, known: Array, salt: Array) -> bool:
    """Whether the player who must answer this ball wins. Numba cannot cache recursion, hence the stack.

    Its rows are the slot that plays, the shot being tried (rank * 2 + aim), and a hash of the cards. `held`
    has a bit for each rank in each slot. `known` holds the hashes of positions solved, plus 1 for a win.
    """
    depth, won = 0, False
    while True:
        slot, shot, key = stack[depth, 0], stack[depth, 1], stack[depth, 2]
        if shot >= 0:  # back from trying it
            _change(cards, held, slot, shot >> 1, 1)
        facing = stack[depth - 1, 1] >> 1 if depth else ball
        good, across = held[slot] & replies[depth, facing], slot & 2 ^ 2
        position = key + salt[1, slot, facing]
        place = position >> 8 & _REMEMBERED - 1
        if shot >= 0:
            won = not won
        elif known[place] | 1 == position | 1:
            won, good = known[place] != position, 0
        else:
            won = False
            for rank in range(cards.shape[1] if good else 0):  # a shot that has no answer needs no search
                answers = replies[depth + 1, rank]
                won |= (good >> rank & 1 > 0) & ((held[across] & answers == 0) | (held[across + 1] & answers == 0))
        shot += 1
        if not won and good >> (shot >> 1):
            while not good >> (shot >> 1) & 1:
                shot += 1
            _change(cards, held, slot, shot >> 1, -1)
            stack[depth, 1] = shot
            depth += 1
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = (
                across + (shot & 1),
                -1,
                key - salt[0, slot, shot >> 1],
            )
            continue
        known[place] = position + won
        if not depth:
            return won
        depth -= 1
