"""Nodes of equal depth, what a player observes there, and the whole tree of a small deck."""

from collections.abc import Iterator
from functools import cache, lru_cache
from math import inf
from typing import NamedTuple, Self

import numpy as np
from numba import uint64 as u

from card_tennis_env import Agent, Rules, Side, layout
from card_tennis_env.agent import Floats, Masks, checked_probabilities
from card_tennis_env.compiled import Array, compiled
from card_tennis_env.engine import good_replies
from card_tennis_env.game import action_count, aim_of, aimed, hand_of, rank_index_of
from card_tennis_env.symmetry import OPPONENT, OWN

from .ranges import COUNT_BITS, FULL_COUNT, Actions, Indices, Packed, Range, holdings, pack

# Values of `tree_size`. A small tree is always walked whole, in about a second; one over middling never is.
SMALL_TREE, MIDDLING_TREE = 2e6, 4e7
_ROWS_AT_ONCE = 4096  # for the agent: enough to hide the cost of a call, few enough to stay in the cache


class Nodes(NamedTuple):
    rules: Rules
    shots: Actions  # [node, shot], the serve first

    @classmethod
    def root(cls, rules: Rules) -> Self:
        return cls(rules, np.zeros((1, 0), np.uint8))

    @property
    def depth(self) -> int:
        return int(self.shots.shape[1])

    def after(self, parents: Indices, actions: Actions) -> Self:
        return type(self)(self.rules, np.column_stack([self.shots[parents], actions]))

    def good_cards(self) -> Packed:
        """[node]: the cards that would be good as the next shot, in the hand that must play."""
        rules = self.rules
        if not self.depth:
            return pack(np.full((len(self.shots), len(Side) * rules.ranks), FULL_COUNT))
        last = self.shots[:, -1]
        to_aimed_hand = (COUNT_BITS * rules.ranks * aim_of(last)).astype(np.uint64)
        return _answers(rules, self.depth)[rank_index_of(rules, last)] << to_aimed_hand

    def winner_odds(self, parents: Indices, actions: Actions) -> Floats:
        """[shot]: roughly the chance that the hand aimed at has no answer, were its cards drawn at random."""
        rules = self.rules
        answers = good_replies(rules)[rules.direction(self.depth + 1) + 1].mean(axis=1)  # [ball]: the share of ranks
        by_size = (1 - answers[:, None]) ** np.arange(rules.hand_size + 1)  # [ball, cards in the hand]
        return by_size[rank_index_of(rules, actions), self.hand_sizes()[parents, OPPONENT, aim_of(actions)]]

    def hand_sizes(self) -> Indices:
        """[node, player, hand], with the mover first."""
        sizes = np.full((len(self.shots), 2, len(Side)), self.rules.hand_size)
        for ago, hands in enumerate(hand_of(self.rules, self.shots).T[::-1]):  # the latest was the opponent's
            sizes[:, OWN if ago % 2 else OPPONENT, Side.LEFT] -= 1 - hands
            sizes[:, OWN if ago % 2 else OPPONENT, Side.RIGHT] -= hands
        return sizes

    def good_shots(self, movers: Range) -> tuple[Indices, Actions]:
        """Each (node, action) that is a good shot for one of the movers there."""
        parents, cards = movers.cards_among(self.good_cards())
        actions = aimed(cards[:, None], np.array(list(Side)))
        return parents.repeat(len(Side)), actions.ravel().astype(np.uint8)

    def observe(self, nodes: Indices, held: Packed) -> tuple[Floats, Masks]:
        """The observations and masks, at love-all, of movers at these nodes with these cards left."""
        plan, rules = layout(self.rules), self.rules
        starts = _PieceStarts(*(plan.start[name] for name in _PieceStarts._fields))
        return _observe(_at_any_node(rules, self.depth), starts, self.shots, nodes, held, rules.ranks, rules.hand_size)

    def policy(self, agent: Agent, movers: Range) -> Floats:
        """[entry, action]: the agent's probabilities."""
        nodes = movers.nodes
        result = np.empty((movers.entries, action_count(self.rules)), np.float32)
        for first in range(0, movers.entries, _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            result[rows] = checked_probabilities(agent, self.rules, *self.observe(nodes[rows], movers.held[rows]))
        return result


class _PieceStarts(NamedTuple):
    """Of these pieces, in the observation."""

    hands: int
    ball: int
    sizes: int
    shot_ranks: int
    shot_hands: int
    shot_aims: int


@cache
def _answers(rules: Rules, shot: int) -> Packed:
    """[ball]: the cards that are good as this shot, in the left hand."""
    return pack(FULL_COUNT * good_replies(rules)[rules.direction(shot) + 1])


@cache
def _at_any_node(rules: Rules, depth: int) -> Floats:
    """What all observations at this depth share."""
    plan = layout(rules)
    vector = np.zeros(plan.size, np.float32)
    plan.part(vector, "to_move")[:] = 1
    plan.part(vector, "serving")[:] = 0 if depth % 2 else 1
    directions = plan.part(vector, "directions")
    directions[:] = [rules.direction(depth + ahead) for ahead in range(len(directions))]
    return vector


@compiled
def _observe(shared: Array, at: _PieceStarts, shots: Array, nodes: Array, held: Array, ranks: int, dealt: int) -> Array:
    """Do what the plain game's `observe` does, for a million rows at once."""
    observations, masks = np.empty((len(nodes), len(shared)), np.float32), np.zeros((len(nodes), 4 * ranks), np.int8)
    public, sizes, depth = shared.copy(), np.empty(4, np.intp), shots.shape[1]
    for row, node in enumerate(nodes):
        if row == 0 or node != nodes[row - 1]:
            sizes[:] = dealt
            public[at.ball : at.ball + ranks] = 0
            for ago in range(depth):
                card, aim = divmod(int(shots[node, depth - 1 - ago]), 2)
                hand, rank_index = divmod(card, ranks)
                public[at.shot_ranks + ago] = (rank_index + 1) / ranks
                public[at.shot_hands + ago], public[at.shot_aims + ago] = 2 * hand - 1, 2 * aim - 1
                public[at.ball + rank_index] += ago == 0
                sizes[2 * (OWN if ago % 2 else OPPONENT) + hand] -= 1
            for place, size in enumerate(sizes):
                public[at.sizes + place] = size / dealt
        for column in range(u(len(public))):
            observations[row, column] = public[column]
        for hand in range(2):
            is_due = depth == 0 or shots[node, depth - 1] % 2 == hand
            for place in range(u(hand * ranks), u(hand * ranks + ranks)):
                count = held[row] >> (u(COUNT_BITS) * place) & u(FULL_COUNT)
                observations[row, u(at.hands) + place] = count
                masks[row, u(2) * place] = masks[row, u(2) * place + u(1)] = (count > 0) & is_due
    return observations, masks


class Ply(NamedTuple):
    """All nodes of one depth, and the good shots that lead on from them. A miss is never better than those."""

    nodes: Nodes
    movers: Range  # who have a good card
    waiting: Range  # the other player
    hits: Range  # [shot]: the movers after each, by next node; a strategy gives each of these a chance
    actions: Actions  # [shot]
    able: Range  # the waiting player at the next nodes, with a reply
    stuck: Range  # and with none
    size: int  # of the tree down to here: see `tree_size`


class TreeTooLarge(Exception):
    """The next ply would take the tree past the size allowed."""


def plies(rules: Rules, most: float = inf) -> Iterator[Ply]:
    nodes, movers, waiting = Nodes.root(rules), holdings(rules).range(), holdings(rules).range()
    size = 0
    while movers.entries:
        parents, actions = nodes.good_shots(movers)
        size += int((movers.sizes + waiting.sizes)[parents].sum())
        if size > most:
            raise TreeTooLarge
        later, hits = nodes.after(parents, actions), movers.playing(parents, actions)
        able, stuck = waiting.holding(parents, later.good_cards()), waiting.lacking(parents, later.good_cards())
        yield Ply(nodes, movers, waiting, hits, hits.each(actions), able, stuck, size)
        nodes, movers, waiting = later, able, hits


@lru_cache(maxsize=64)
def tree_size(rules: Rules, most: float) -> float:
    """How many entries a pass over the whole tree looks at, which time and memory follow. Infinity if over `most`."""
    try:
        return max(ply.size for ply in plies(rules, most))
    except TreeTooLarge:
        return inf
