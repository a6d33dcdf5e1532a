"""Nodes of equal depth: the shots that lead on from them, and what a player observes there."""

from typing import NamedTuple, Self

import numpy as np
from numba import uint64 as u

from card_tennis_env import Agent, Rules, Side, layout
from card_tennis_env.agent import Floats, Masks, chances
from card_tennis_env.batch.compiled import Array, compiled
from card_tennis_env.batch.tables import good_replies
from card_tennis_env.encoding.symmetry import OPPONENT, OWN
from card_tennis_env.game.actions import action_count, aim_of, aimed, hand_of, rank_index_of

from .ranges import COUNT_BITS, FULL_COUNT, Actions, Indices, Packed, Range, pack

_ROWS_AT_ONCE = 4096  # for the agent: enough to hide the cost of a call, few enough to stay in the cache
_EITHER_HAND = 2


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
        in_left_hand = pack(FULL_COUNT * good_replies(rules)[rules.direction(self.depth) + 1])  # [ball]
        to_aimed_hand = (COUNT_BITS * rules.ranks * aim_of(last)).astype(np.uint64)
        return in_left_hand[rank_index_of(rules, last)] << to_aimed_hand

    def winner_odds(self, parents: Indices, actions: Actions) -> Floats:
        """[shot]: roughly the chance that the hand aimed at has no answer, were its cards drawn at random."""
        rules = self.rules
        answers = good_replies(rules)[rules.direction(self.depth + 1) + 1].mean(axis=1)  # [ball]: the share of ranks
        present, rows = np.unique(parents, return_inverse=True)
        cards = self._cards_left(self.shots[present])[rows, OPPONENT, aim_of(actions)]
        odds: Floats = (1 - answers[rank_index_of(rules, actions)]) ** cards
        return odds

    def good_shots(self, movers: Range) -> tuple[Indices, Actions]:
        """Each (node, action) that is a good shot for one of the movers there."""
        playable = movers.total(movers.held, np.bitwise_or) & self.good_cards()
        live = np.flatnonzero(playable)
        bits = np.unpackbits(playable[live].astype("<u8").view(np.uint8).reshape(-1, 8), axis=1, bitorder="little")
        parents, cards = np.nonzero(bits[:, 0::COUNT_BITS] | bits[:, 1::COUNT_BITS])
        actions = aimed(cards[:, None], np.array(list(Side)))
        return live[parents].repeat(len(Side)), actions.ravel().astype(np.uint8)

    def observe(self, nodes: Indices, held: Packed) -> tuple[Floats, Masks]:
        """The observations and masks, at love-all, of movers at these nodes with these cards left."""
        present, rows = np.unique(nodes, return_inverse=True)
        hands = aim_of(self.shots[nodes, -1]) if self.depth else np.full(len(nodes), _EITHER_HAND, np.uint8)
        public, start = self._public(self.shots[present]), layout(self.rules).start["hands"]
        position: tuple[Floats, Masks] = _with_hands(public, rows, held, hands, start, self.rules.ranks)
        return position

    def policy(self, agent: Agent, movers: Range) -> Floats:
        """[entry, action]: the agent's probabilities."""
        nodes = movers.nodes
        result = np.empty((movers.entries, action_count(self.rules)), np.float32)
        for first in range(0, movers.entries, _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            result[rows] = chances(agent, self.rules, *self.observe(nodes[rows], movers.held[rows]))
        return result

    def _public(self, shots: Actions) -> Floats:
        """The observations without the hands. It is the twin of `observe` for a million rows at once."""
        rules, plan, depth = self.rules, layout(self.rules), self.depth
        vectors = np.zeros((len(shots), plan.size), np.float32)
        latest_first = shots[:, ::-1].astype(np.intp)
        hands, rank_indices = hand_of(rules, latest_first), rank_index_of(rules, latest_first)
        plan.part(vectors, "shot_ranks")[:, :depth] = (rank_indices + 1) / rules.ranks
        plan.part(vectors, "shot_hands")[:, :depth] = 2 * hands - 1
        plan.part(vectors, "shot_aims")[:, :depth] = 2 * aim_of(latest_first) - 1
        np.put_along_axis(plan.part(vectors, "ball"), rank_indices[:, :1], 1, axis=1)
        plan.part(vectors, "sizes")[:] = self._cards_left(shots) / rules.hand_size
        plan.part(vectors, "to_move")[:] = 1
        plan.part(vectors, "serving")[:] = 0 if depth % 2 else 1
        directions = plan.part(vectors, "directions")
        directions[:] = [rules.direction(depth + ahead) for ahead in range(directions.shape[1])]
        return vectors

    def _cards_left(self, shots: Actions) -> Indices:
        """[node, player, hand], with the mover first."""
        hands = hand_of(self.rules, shots[:, ::-1])  # the latest first, which was the opponent's
        left = np.full((len(shots), 2, len(Side)), self.rules.hand_size)
        for player, played_from in ((OWN, hands[:, 1::2]), (OPPONENT, hands[:, 0::2])):
            for hand in Side:
                left[:, player, hand] -= np.count_nonzero(played_from == hand, axis=1)
        return left


@compiled
def _with_hands(public: Array, rows: Array, held: Array, due_hands: Array, start: int, ranks: int) -> Array:
    observations, masks = public[rows], np.zeros((len(rows), 4 * ranks), np.int8)
    for row in range(len(rows)):
        for hand in range(2):
            is_due = due_hands[row] != 1 - hand
            for card in range(u(hand * ranks), u(hand * ranks + ranks)):
                count = held[row] >> (u(COUNT_BITS) * card) & u(FULL_COUNT)
                observations[row, u(start) + card] = count
                masks[row, u(2) * card] = masks[row, u(2) * card + u(1)] = (count > 0) & is_due
    return observations, masks
