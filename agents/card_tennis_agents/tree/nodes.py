"""Nodes of equal depth: the shots that lead on from them, and what a player observes there."""

from typing import NamedTuple, Self

import numpy as np
from numba import uint64 as u
from numpy.typing import NDArray

from card_tennis_env import Agent, Rules, layout
from card_tennis_env.agent import Floats, Masks, chances
from card_tennis_env.batch.compiled import Array, compiled
from card_tennis_env.batch.tables import good_replies

from .holdings import pack
from .ranges import Indices, Packed, Range

Actions = NDArray[np.uint8]
_ROWS_AT_ONCE = 4096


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
            return np.full(len(self.shots), 4 ** (2 * rules.ranks) - 1, np.uint64)
        ball, aim = self.shots[:, -1] // 2 % rules.ranks, self.shots[:, -1] % 2
        replies = pack(3 * good_replies(rules)[rules.direction(self.depth) + 1])
        return replies[ball] << (2 * rules.ranks * aim).astype(np.uint64)

    def good_shots(self, movers: Range) -> tuple[Indices, Actions]:
        """Each (node, action) that is a good shot for one of the movers there."""
        cards = movers.total(movers.held, np.bitwise_or) & self.good_cards()
        bits = np.unpackbits(cards.astype("<u8").view(np.uint8).reshape(-1, 8), axis=1, bitorder="little")
        parents, cards_held = np.nonzero(bits[:, 0::2] | bits[:, 1::2])
        return parents.repeat(2), (2 * cards_held[:, None] + [0, 1]).ravel().astype(np.uint8)

    def observe(self, nodes: Indices, held: Packed) -> tuple[Floats, Masks]:
        """The observations and masks, at love-all, of movers at these nodes with these cards left."""
        plan = layout(self.rules)
        present, rows = np.unique(nodes, return_inverse=True)
        aims = self.shots[nodes, -1] % 2 if self.depth else np.full(len(nodes), 2, np.uint8)
        public = self._public(self.shots[present])
        return _with_hands(public, rows, held, aims, plan.start["hands"], self.rules.ranks)  # type: ignore[no-any-return]

    def policy(self, agent: Agent, movers: Range) -> Floats:
        """[entry, action]: the agent's probabilities."""
        nodes = movers.each(np.arange(len(self.shots)))
        result = np.empty((len(nodes), 4 * self.rules.ranks), np.float32)
        for first in range(0, len(nodes), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            result[rows] = chances(agent, self.rules, *self.observe(nodes[rows], movers.held[rows]))
        return result

    def _public(self, shots: Actions) -> Floats:
        rules, plan, depth = self.rules, layout(self.rules), self.depth
        vectors = np.zeros((len(shots), plan.size), np.float32)
        latest_first = shots[:, ::-1].astype(np.intp)
        hands, ranks = np.divmod(latest_first // 2, rules.ranks)
        plan.part(vectors, "shot_ranks")[:, :depth] = (ranks + 1) / rules.ranks
        plan.part(vectors, "shot_hands")[:, :depth] = 2 * hands - 1
        plan.part(vectors, "shot_aims")[:, :depth] = latest_first % 2 * 2 - 1
        np.put_along_axis(plan.part(vectors, "ball"), ranks[:, :1], 1, axis=1)
        for player, own_shots in enumerate((hands[:, 1::2], hands[:, 0::2])):
            for hand in (0, 1):
                plan.part(vectors, "sizes")[:, player, hand] = 1 - (own_shots == hand).sum(axis=1) / rules.hand_size
        plan.part(vectors, "to_move")[:] = 1
        plan.part(vectors, "serving")[:] = depth % 2 == 0
        directions = plan.part(vectors, "directions")
        directions[:] = [rules.direction(depth + ahead) for ahead in range(directions.shape[1])]
        return vectors


@compiled
def _with_hands(public: Array, rows: Array, held: Array, aims: Array, start: int, ranks: int) -> Array:
    observations, masks = public[rows], np.zeros((len(rows), 4 * ranks), np.int8)
    for row in range(len(rows)):
        for hand in range(2):
            for card in range(u(hand * ranks), u(hand * ranks + ranks)):
                count = held[row] >> (u(2) * card) & u(3)
                observations[row, u(start) + card] = count
                masks[row, u(2) * card] = masks[row, u(2) * card + u(1)] = (count > 0) & (aims[row] != 1 - hand)
    return observations, masks
