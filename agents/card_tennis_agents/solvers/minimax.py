"""Perfect play where nothing is hidden, by minimax with a transposition table.

A *slot* is one of the four hands: 0 and 1 are the first mover's, 2 and 3 the opponent's. Ranks are rank indices.
`cards` counts them by [slot, rank], and `held` has the same as a bit for each rank in each slot.
"""

import numpy as np

from card_tennis_env import Rules, Side, layout
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.compiled import Array, compiled, inlined
from card_tennis_env.engine import good_replies
from card_tennis_env.game import MAX_RANKS, aim_of, hand_of, rank_index_of
from card_tennis_env.observation import shots_played

from ..baselines import Heuristic, good_shots, normalised
from ..policy import Policy

_TABLE_SIZE = 2**16  # positions remembered: a larger table forgets less, but no longer fits the cache
# Zobrist keys. They are even, which leaves the lowest bit of a table entry to say who wins.
_CARD_KEYS, _BALL_KEYS = 2 * np.random.default_rng(0).integers(2**62, size=(2, 4, MAX_RANKS))  # [slot, rank]
# Numba cannot cache a recursive function, so the search keeps a stack, with these columns.
_SLOT, _BALL, _KEY, _RANK, _AIM = range(5)
_UNTRIED = -1  # as a rank


@compiled
def winning(shots: Array, hands: Array, played: Array, replies: Array) -> Array:
    """Whether each good shot, a (row, hand, rank, aim), wins by force. `hands` and `played` are by row."""
    wins, held = np.zeros(len(shots), np.bool_), np.zeros(4, np.int64)
    stack, table = np.zeros((len(replies), 5), np.int64), np.zeros(_TABLE_SIZE, np.int64)
    _try_each(shots, hands, played, replies, held, stack, table, wins)
    return wins


@inlined
def _try_each(
    shots: Array, hands: Array, played: Array, replies: Array, held: Array, stack: Array, table: Array, wins: Array
) -> None:
    key = 0
    for number in range(len(shots)):
        row, hand, rank, aim = shots[number, 0], shots[number, 1], shots[number, 2], shots[number, 3]
        cards = hands[row]
        if number == 0 or row != shots[number - 1, 0]:
            key = _read(cards, held)
        _change(cards, held, hand, rank, -1)
        _push(stack, 0, _opposite(hand, aim), rank, key - _CARD_KEYS[hand, rank])
        wins[number] = not _can_win(cards, held, replies[played[row] + 1 :], stack, table)
        _change(cards, held, hand, rank, 1)


@inlined
def _can_win(cards: Array, held: Array, replies: Array, stack: Array, table: Array) -> bool:
    """Whether the player wins who must answer the ball at the bottom of the stack."""
    depth, won = 0, False
    while True:
        slot, ball, key = stack[depth, _SLOT], stack[depth, _BALL], stack[depth, _KEY]
        rank, aim = stack[depth, _RANK], stack[depth, _AIM]
        position = key + _BALL_KEYS[slot, ball]
        place = (position >> 8) % _TABLE_SIZE
        known = rank == _UNTRIED and table[place] | 1 == position | 1
        if known:
            won = table[place] != position
        elif rank == _UNTRIED:
            won = _has_a_winner(held[slot] & replies[depth, ball], held, slot, replies[depth + 1])
        else:  # back from that shot, with the opponent's result
            _change(cards, held, slot, rank, 1)
            won = not won

        rank, aim = _next_shot(held[slot] & replies[depth, ball], rank, aim)
        if not (won or known) and rank != _UNTRIED:
            _change(cards, held, slot, rank, -1)
            stack[depth, _RANK], stack[depth, _AIM] = rank, aim
            depth += 1
            _push(stack, depth, _opposite(slot, aim), rank, key - _CARD_KEYS[slot, rank])
            continue
        table[place] = position + 1 if won else position
        if depth == 0:
            return won
        depth -= 1


@inlined
def _has_a_winner(good: int, held: Array, slot: int, answers: Array) -> bool:
    """Whether a good card leaves one of the opponent's hands with no answer. That needs no search."""
    left, right = held[_opposite(slot, 0)], held[_opposite(slot, 1)]
    for rank in range(len(answers)):
        if _has(good, rank) and not (left & answers[rank] and right & answers[rank]):
            return True
    return False


@inlined
def _next_shot(good: int, rank: int, aim: int) -> tuple[int, int]:
    """Each good rank in turn, aimed left and then right."""
    if rank != _UNTRIED and aim == 0:
        return rank, 1
    for later in range(rank + 1, MAX_RANKS):
        if _has(good, later):
            return later, 0
    return _UNTRIED, 0


@inlined
def _opposite(slot: int, aim: int) -> int:
    """The slot that a shot from this one is aimed at."""
    return 2 + aim if slot < 2 else aim


@inlined
def _has(ranks: int, rank: int) -> bool:
    return ranks >> rank & 1 == 1


@inlined
def _push(stack: Array, depth: int, slot: int, ball: int, key: int) -> None:
    stack[depth, _SLOT], stack[depth, _BALL], stack[depth, _KEY], stack[depth, _RANK] = slot, ball, key, _UNTRIED


@inlined
def _change(cards: Array, held: Array, slot: int, rank: int, by: int) -> None:
    cards[slot, rank] += by
    if cards[slot, rank]:
        held[slot] |= 1 << rank
    else:
        held[slot] &= ~(1 << rank)


@inlined
def _read(cards: Array, held: Array) -> int:
    """Fill in `held`, and return the cards' key."""
    key = 0
    for slot in range(4):
        held[slot] = 0
        for rank in range(cards.shape[1]):
            if cards[slot, rank]:
                held[slot] |= 1 << rank
                key += cards[slot, rank] * _CARD_KEYS[slot, rank]
    return key


class Minimax(Policy):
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
        rows, actions = np.nonzero(good_shots(rules, observations, masks))
        shots = np.column_stack([rows, hand_of(rules, actions), rank_index_of(rules, actions), aim_of(actions)])
        wins = np.zeros(masks.shape, np.int8)
        wins[rows, actions] = winning(shots, hands, shots_played(rules, observations), self._replies)
        return wins

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        wins = self.winning_shots(observations, masks)
        hopes = self._hopeful.probabilities(observations, masks)
        return normalised(np.where(wins.any(axis=1, keepdims=True), wins, hopes))
