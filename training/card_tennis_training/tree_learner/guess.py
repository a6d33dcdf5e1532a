"""A guess at who wins a rally, for each pair of holdings: the control variate of the tree learner's values.

Each player hits the card that is hardest to answer, mostly at the shorter hand, for up to three shots.
"""

from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import float32 as f32
from numba import uint64 as u

from card_tennis_agents.tree import COUNT_BITS, FULL_COUNT, Cards, Nodes, Range, Weights, holdings
from card_tennis_env import Rules, Side
from card_tennis_env.compiled import Array, compiled, inlined
from card_tennis_env.engine import good_replies
from card_tennis_env.game import aim_of, rank_index_of

_RETURNS_AT_THE_SHORTER_HAND, _AT_THE_SHORTER_HAND = 0.7, 0.97
_FROM_THE_SHORTER_HAND = 0.6  # the share of a player's shots that leave it
_WINS_IF_ANSWERED = 0.25  # the chance of a player whose third shot comes back
_LEFT, _RIGHT = map(int, Side)


class _Rally(NamedTuple):
    """The guessed play at one depth. A hand is known by the set of ranks in it, with a bit for each.

    A card is a rank index, and the one after the last means that there is no good card.
    """

    reply: Array  # [set of ranks, ball]: the replier's card
    answer: Array  # [set of ranks, reply]: the hitter's card
    wins: Array  # [set of ranks, answer]: the replier's chance of winning, with this hand aimed at
    reply_at_the_shorter_hand: float


def guessed_wins(
    nodes: Nodes, repliers: Range, reach: Weights, stands_for: Weights, hitters: Range, hitters_reach: Weights
) -> tuple[Weights, Weights]:
    """Return the counterfactual values of the repliers, who all have a good card, and what they take from the hitters'.

    A replier who is drawn `stands_for` that many, and any other for none. So many times its guess is taken back, for
    its true value to be added. Until then, the hitters count it as a loss.
    """
    rules, last = nodes.rules, nodes.shots[:, -1]
    of_repliers, lost = _guess(
        guessed_rally(rules, nodes.depth),
        rank_index_of(rules, last),
        aim_of(last),
        repliers,
        reach,
        stands_for,
        hitters,
        f32(hitters_reach),
        holdings(rules).cards,
    )
    return of_repliers, lost


@cache
def guessed_rally(rules: Rules, shot: int) -> _Rally:
    """Return the guessed play from this shot on."""
    in_set = np.arange(2**rules.ranks)[:, None] >> np.arange(rules.ranks) & 1 > 0
    by_shot = [good_replies(rules)[rules.direction(shot + ahead) + 1] for ahead in range(4)]
    cards = []
    for replies, answers in pairwise(by_shot):
        good = replies & in_set[:, None]  # [set of ranks, ball, rank index]
        hardest = np.where(good, answers.sum(axis=1), np.inf).argmin(axis=2)
        cards.append(np.where(good.any(axis=2), hardest, rules.ranks))
    reply, answer, third = np.array(cards, np.uint8)

    hitters_shots = (shot + 1) // 2 + 1
    shorter_hand = max(rules.hand_size - _FROM_THE_SHORTER_HAND * hitters_shots, 0)
    unanswered = (1 - by_shot[-1].mean(axis=1)) ** shorter_hand
    by_third_shot = np.append(unanswered + (1 - unanswered) * _WINS_IF_ANSWERED, 0)
    wins = np.column_stack([by_third_shot[third], np.ones(len(third))]).astype(np.float32)
    return _Rally(reply, answer, wins, _RETURNS_AT_THE_SHORTER_HAND if shot == 1 else _AT_THE_SHORTER_HAND)


@partial(compiled, fastmath=True)  # which lets sums be taken in any order, many at once
def _guess(
    rally: _Rally,
    balls: Array,
    aims: Array,
    repliers: Range,
    reach: Array,
    stands_for: Array,
    hitters: Range,
    hitters_reach: Array,
    cards: Cards,
) -> Array:
    """Each inner loop runs over the hitters at a node, so the processor takes many of them at once."""
    of_repliers, lost = np.zeros(len(reach)), np.zeros(len(hitters_reach), np.float32)
    ranks, room = rally.reply.shape[1], np.diff(hitters.starts).max()
    counts, answers = np.empty((ranks, room), np.float32), np.empty((2, ranks, room), np.uint32)
    likelihood, guess, wins = np.empty(room, np.float32), np.empty(room, np.float32), np.empty(ranks + 1, np.float32)
    for node in range(len(balls)):
        if repliers.starts[node] == repliers.starts[node + 1]:
            continue
        first, size = u(hitters.starts[node]), u(hitters.starts[node + 1] - hitters.starts[node])
        for hitter in range(size):
            held, deal = hitters.held[first + hitter], u(hitters.dealt[first + hitter])
            left, right = _ranks_in(held, _LEFT, ranks), _ranks_in(held, _RIGHT, ranks)
            for rank in range(u(ranks)):
                counts[rank, hitter] = cards.counts[deal, rank]
                answers[_LEFT, rank, hitter] = rally.answer[left, rank]
                answers[_RIGHT, rank, hitter] = rally.answer[right, rank]

        # All holdings at a node have hands of the same sizes.
        hand = aims[node]
        reply_goes_left = _goes_left(hitters.held[first], 0, ranks, rally.reply_at_the_shorter_hand)
        one_less = 1 if hand == _LEFT else -1
        answer_goes_left = _goes_left(repliers.held[repliers.starts[node]], one_less, ranks, _AT_THE_SHORTER_HAND)

        for replier in range(repliers.starts[node], repliers.starts[node + 1]):
            held, deal = repliers.held[replier], u(repliers.dealt[replier])
            reply = rally.reply[_ranks_in(held, hand, ranks), balls[node]]
            held -= u(1) << u(COUNT_BITS * (hand * ranks + reply))
            left, right = _ranks_in(held, _LEFT, ranks), _ranks_in(held, _RIGHT, ranks)
            for answer in range(u(ranks + 1)):
                wins[answer] = _mixed(answer_goes_left, rally.wins[left, answer], rally.wins[right, answer])
            for hitter in range(size):
                if_left, if_right = wins[answers[_LEFT, reply, hitter]], wins[answers[_RIGHT, reply, hitter]]
                guess[hitter] = _mixed(reply_goes_left, if_left, if_right)

            likelihood[:size] = cards.scale[deal]  # card removal, as in `Holdings.against`
            for card in range(u(cards.ranks.shape[1])):
                suits, rank = f32(cards.suits[deal, card]), cards.ranks[deal, card]
                for hitter in range(size):
                    likelihood[hitter] *= suits - counts[rank, hitter]

            played = f32(reach[replier] * stands_for[replier])
            guessed, total = f32(reach[replier]) - played, f32(0)
            for hitter in range(size):
                total += likelihood[hitter] * guess[hitter] * hitters_reach[first + hitter]
                lost[first + hitter] += likelihood[hitter] * (guess[hitter] * guessed + played)
            of_repliers[replier] = total * (1 - stands_for[replier])
    return of_repliers, lost


@inlined
def _ranks_in(held: Array, hand: int, ranks: int) -> Array:
    found = u(0)
    for rank in range(u(ranks)):
        found |= u(_count(held, u(hand * ranks) + rank) != 0) << rank
    return found


@inlined
def _goes_left(held: Array, shorter_by: int, ranks: int, at_the_shorter_hand: float) -> Array:
    """The chance that a shot is aimed at the left of these hands, once that is so many cards shorter."""
    for rank in range(ranks):
        shorter_by += _count(held, u(ranks + rank)) - _count(held, u(rank))
    return f32(0.5 + (at_the_shorter_hand - 0.5) * np.sign(shorter_by))


@inlined
def _count(held: Array, card: Array) -> Array:
    return np.int64(held >> u(COUNT_BITS) * card & u(FULL_COUNT))


@inlined
def _mixed(goes_left: float, if_left: float, if_right: float) -> float:
    return if_right + goes_left * (if_left - if_right)
