"""A cheap guess at how each pair of holdings would finish a point: the control variate of `values`.

Of the holdings that can reply to a shot, only a few are shown to the network. All are guessed at, and the guess is
then corrected by how far it was off for those few. So a bad guess adds noise, but no bias.

In the guess each player hits the card that is hardest to answer, mostly at the shorter hand, for up to three shots.
"""

from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import float32 as f32
from numba import uint64 as u

from card_tennis_agents.tree.holdings import Cards, Weights, holdings
from card_tennis_agents.tree.nodes import Nodes
from card_tennis_agents.tree.ranges import COUNT_BITS, FULL_COUNT, Range
from card_tennis_env import Rules, Side
from card_tennis_env.batch.compiled import Array, compiled, inlined
from card_tennis_env.batch.tables import good_replies
from card_tennis_env.encoding.symmetry import OPPONENT, OWN
from card_tennis_env.game.actions import aim_of, rank_index_of

_AT_THE_SHORTER_HAND = 0.9
_WINS_WITH_THE_THIRD_SHOT = 0.7
_LEFT, _RIGHT = map(int, Side)


class _Rally(NamedTuple):
    """The guessed play. A hand is known by the set of ranks in it, with a bit for each.

    A card is a rank index, and the one after the last means that there is no good card.
    """

    ball: Array  # [node]
    hand: Array  # [node]: the one that must reply
    reply: Array  # [set of ranks, ball]: the replier's card
    reply_goes_left: Array  # [node]: a probability
    answer: Array  # [set of ranks, reply]: the hitter's card
    answer_goes_left: Array  # [node]
    wins: Array  # [set of ranks, answer]: the replier's chance of winning, with this hand aimed at


def guessed_values(
    nodes: Nodes, repliers: Range, repliers_reach: Weights, hitters: Range, hitters_reach: Weights
) -> tuple[Weights, Weights]:
    """The counterfactual values of the repliers, who must all have a good card, and of the hitters."""
    rules, shot, last = nodes.rules, nodes.depth, nodes.shots[:, -1]
    sizes = nodes.hand_sizes()
    sizes[np.arange(len(last)), OWN, aim_of(last)] -= 1  # the reply
    goes_left = f32(0.5 + (_AT_THE_SHORTER_HAND - 0.5) * np.sign(sizes[..., _RIGHT] - sizes[..., _LEFT]))
    reply, answer, wins = _tables(rules, *(rules.direction(shot + ahead) for ahead in range(4)))
    rally = _Rally(
        rank_index_of(rules, last), aim_of(last), reply, goes_left[:, OPPONENT], answer, goes_left[:, OWN], wins
    )
    values: tuple[Weights, Weights] = _guess(
        rally, repliers, f32(repliers_reach), hitters, f32(hitters_reach), holdings(rules).cards
    )
    return values


@cache
def _tables(rules: Rules, *directions: int) -> tuple[Array, Array, Array]:
    """The `reply`, `answer` and `wins` of a rally whose next shots go in these directions."""
    in_set = np.arange(2**rules.ranks)[:, None] >> np.arange(rules.ranks) & 1 > 0
    cards = []
    for direction, following in pairwise(directions):
        good = good_replies(rules)[direction + 1] & in_set[:, None]  # [set of ranks, ball, rank index]
        answers = good_replies(rules)[following + 1].sum(axis=1)
        cards.append(np.where(good.any(axis=2), np.where(good, answers, np.inf).argmin(axis=2), rules.ranks))
    reply, answer, third = np.array(cards, np.uint8)
    wins = np.column_stack([_WINS_WITH_THE_THIRD_SHOT * (third < rules.ranks), np.ones(len(third))])
    return reply, answer, wins.astype(np.float32)


@partial(compiled, fastmath=True)  # which lets sums be taken in any order, many at once
def _guess(
    rally: _Rally, repliers: Range, repliers_reach: Array, hitters: Range, hitters_reach: Array, cards: Cards
) -> Array:
    """Each inner loop runs over the hitters at a node, so the processor takes many of them at once."""
    of_repliers, of_hitters = np.zeros(len(repliers_reach)), np.zeros(len(hitters_reach), np.float32)
    ranks, room = rally.reply.shape[1], np.diff(hitters.starts).max()
    counts, answers = np.empty((ranks, room), np.float32), np.empty((2, ranks, room), np.uint32)
    likelihood, guess, wins = np.empty(room, np.float32), np.empty(room, np.float32), np.empty(ranks + 1, np.float32)
    for node in range(len(rally.ball)):
        if repliers.starts[node] == repliers.starts[node + 1]:
            continue
        first, size = u(hitters.starts[node]), u(hitters.starts[node + 1] - hitters.starts[node])
        for hitter in range(size):
            held, deal = hitters.held[first + hitter], u(hitters.dealt[first + hitter])
            left, right = _ranks_in(held, _LEFT, ranks), _ranks_in(held, _RIGHT, ranks)
            for rank in range(u(ranks)):
                counts[rank, hitter] = cards.counts[deal, rank]
                answers[_LEFT, rank, hitter], answers[_RIGHT, rank, hitter] = (
                    rally.answer[left, rank],
                    rally.answer[right, rank],
                )

        for replier in range(repliers.starts[node], repliers.starts[node + 1]):
            held, deal, hand = repliers.held[replier], u(repliers.dealt[replier]), rally.hand[node]
            reply = rally.reply[_ranks_in(held, hand, ranks), rally.ball[node]]
            held -= u(1) << u(COUNT_BITS * (hand * ranks + reply))
            left, right = _ranks_in(held, _LEFT, ranks), _ranks_in(held, _RIGHT, ranks)
            for answer in range(u(ranks + 1)):
                wins[answer] = _mixed(rally.answer_goes_left[node], rally.wins[left, answer], rally.wins[right, answer])
            goes_left = rally.reply_goes_left[node]
            for hitter in range(size):
                guess[hitter] = _mixed(
                    goes_left, wins[answers[_LEFT, reply, hitter]], wins[answers[_RIGHT, reply, hitter]]
                )

            likelihood[:size] = cards.scale[deal]  # card removal, as in `Holdings.against`
            for card in range(u(cards.ranks.shape[1])):
                suits, rank = f32(cards.suits[deal, card]), cards.ranks[deal, card]
                for hitter in range(size):
                    likelihood[hitter] *= suits - counts[rank, hitter]

            total, reach = f32(0), repliers_reach[replier]
            for hitter in range(size):
                total += likelihood[hitter] * guess[hitter] * hitters_reach[first + hitter]
                of_hitters[first + hitter] += likelihood[hitter] * (f32(1) - guess[hitter]) * reach
            of_repliers[replier] = total
    return of_repliers, of_hitters


@inlined
def _ranks_in(held: Array, hand: int, ranks: int) -> Array:
    found = u(0)
    for rank in range(u(ranks)):
        found |= u(held >> u(COUNT_BITS) * (u(hand * ranks) + rank) & u(FULL_COUNT) != 0) << rank
    return found


@inlined
def _mixed(goes_left: float, if_left: float, if_right: float) -> float:
    return if_right + goes_left * (if_left - if_right)
