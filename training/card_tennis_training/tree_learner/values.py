"""A sample of the tree of a point, with the network on both sides, and the value of every good shot in it.

Of the holdings that can reply to a shot, only a few are shown to the network. All are guessed at, and the guess is
then corrected by how far it was off for those few. So a bad guess adds noise, but no bias.

In the guess each player hits the card that is hardest to answer, mostly at the shorter hand, for up to three shots.

A rollout meets one holding with one other, and tries one shot. Here each holding at a node meets all those of the
other player, and tries every good shot, for the same one call of the network. Only the replies are sampled.

Every value is counterfactual: the chance of winning, times the other player's reach. tests/plain_values.py has the
textbook version. The hand in play is always called the left, as the network has it, so a shot is a rank and an aim.
"""

from abc import ABC, abstractmethod
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import torch
from numba import float32 as f32
from numba import uint64 as u
from torch import Tensor

from card_tennis_agents.tree import COUNT_BITS, FULL_COUNT, Actions, Cards, Indices, Nodes, Range, Weights, holdings
from card_tennis_env import Rules, Side
from card_tennis_env.agent import Flags, Floats
from card_tennis_env.compiled import Array, compiled, inlined
from card_tennis_env.engine import good_replies
from card_tennis_env.game import action_of, aim_of, hand_of, rank_index_of
from card_tennis_env.symmetry import OPPONENT, OWN

from ..network import ILLEGAL, Network

_AT_THE_SHORTER_HAND = 0.9
_WINS_WITH_THE_THIRD_SHOT = 0.7
_LEFT, _RIGHT = map(int, Side)

# The positions of a sample, as shares by shot. Deep ones get more than play would give them, as all earlier values
# rest on theirs.
_SHARES = np.array([0.12, 0.16, 0.28, 0.2, 0.12, 0.07, 0.035, 0.015, 0.005, 0.002, 0.001, 0.0005])
_RETURNERS_DEALT = 0.2  # for each position of the sample. They meet every serve, and some are asked for a return.
# The share of a position's priority that goes to all its good shots alike. A best response lives off lines that
# self-play never takes, so both players must learn to go on from them.
_EXPLORATION = 0.4
_FEW_HOLDINGS = 3  # a shot's frequency among so few says little, and is not made up for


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
    return _guess(rally, repliers, f32(repliers_reach), hitters, f32(hitters_reach), holdings(rules).cards)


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


class Positions(NamedTuple):
    """What there is to learn from, with a row for each holding at each node."""

    inputs: Tensor  # to the network: observations for the serves, and features for the later shots
    good: Tensor  # [row, shot]
    wins: Tensor  # [row, shot]: its chance of winning the point, where it is good
    frequency: Tensor  # about how often the position comes up in a point, where both players explore

    @classmethod
    def of(cls, inputs: Tensor, good: Flags, values: Floats, reach_met: Weights, own_reach: Weights) -> Self:
        reach_met = np.maximum(reach_met, 1e-30)  # on a small deck it may meet nobody
        wins, frequency = np.float32(values / reach_met[:, None]), np.float32(own_reach * reach_met)
        return cls(inputs, *map(torch.from_numpy, (good, wins, frequency)))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(torch.cat, zip(*parts, strict=True)))


class Player(NamedTuple):
    """The holdings that one player may have at the nodes of one depth."""

    range: Range
    reach: Weights  # [entry]: the chance of that deal and of the player's own shots, over that of being sampled
    priority: Weights  # [entry]: the same for a player who explores. It steers the sampling and weighs the loss.
    emphasis: Weights  # [node]: how much likelier exploring makes this player's shots so far


@torch.no_grad()
def sample_positions(network: Network, size: int, generator: np.random.Generator, focus: float = 1) -> list[Positions]:
    """Sample about `size` positions, by shot, with the serves first. The network must be for clay or grass.

    The shares by shot are raised to the power `focus`, so less than 1 spreads the positions deeper.
    """
    sample = _SelfPlay(network, size, generator, focus)
    sample.serve(*sample.deal())
    return sample.positions[::-1]


class Sample(ABC):
    """How replies are drawn and their values added up. A subclass says who plays them."""

    def __init__(self, rules: Rules, size: int, generator: np.random.Generator, focus: float) -> None:
        shares = _SHARES**focus
        self._size, self._rows = size, size * shares / shares.sum()
        self._rules, self._holdings, self._generator = rules, holdings(rules), generator

    def deal(self) -> tuple[Player, Player]:
        """Deal the servers and the returners."""
        return self._dealt(self._rows[0]), self._dealt(_RETURNERS_DEALT * self._size)

    @abstractmethod
    def reply(self, nodes: Nodes, movers: Player, waiting: Player) -> tuple[Weights, Weights]:
        """Return the values of the movers, who all have a good card, and what they add to those of the waiting."""

    def _dealt(self, count: float) -> Player:
        sample, shares = self._holdings.sample(max(int(count), 1), self._generator)
        return Player(self._holdings.range(sample), shares, shares, np.ones(1))

    def _after_the_shots(
        self, nodes: Nodes, hitters: Player, waiting: Player, parents: Indices
    ) -> tuple[Weights, Weights]:
        """Return the values of the hitters at these nodes, and of the waiting player at their parents."""
        # A shot wins outright from those who cannot answer it.
        good_cards = nodes.good_cards()
        stuck, able = waiting.range.lacking(parents, good_cards), waiting.range.holding(parents, good_cards)
        of_hitters = self._holdings.reach_met(hitters.range, stuck, waiting.reach[stuck.source])

        # Of those who can, a few are drawn to stand for all. The guess makes up for the difference.
        priority = waiting.priority[able.source] * able.each(hitters.range.total(hitters.priority))
        drawn, odds = self._draw(able, priority, nodes.depth)
        source = able.source[drawn.source]
        repliers = Player(
            drawn, waiting.reach[source] / odds, waiting.priority[source] / odds, waiting.emphasis[parents]
        )
        difference = waiting.reach[able.source]
        difference[drawn.source] -= repliers.reach
        of_able, guessed = guessed_values(nodes, able, difference, hitters.range, hitters.reach)
        of_hitters += guessed

        # Those few play on, and correct the guess.
        if drawn.entries:
            of_repliers, played_on = self.reply(nodes, repliers, hitters)
            of_able[drawn.source] += (of_repliers - of_able[drawn.source]) / odds
            of_hitters += played_on
        return of_hitters, np.bincount(able.source, of_able, waiting.range.entries).astype(float)

    def _draw(self, able: Range, priority: Weights, shot: int) -> tuple[Range, Weights]:
        """Draw entries by systematic sampling, none of them twice. Return them, and the chance that each had."""
        wanted = self._rows[shot] if shot < len(self._rows) else 0
        odds = np.minimum(priority * (wanted / max(priority.sum(), 1e-300)), 1)
        drawn = able.keep(np.diff(np.floor(np.cumsum(odds) + self._generator.random()), prepend=0) > 0)
        return drawn, odds[drawn.source]


class _SelfPlay(Sample):
    def __init__(self, network: Network, size: int, generator: np.random.Generator, focus: float) -> None:
        super().__init__(network.rules, size, generator, focus)
        self._network, self.positions = network, list[Positions]()

    def serve(self, servers: Player, returners: Player) -> None:
        """Value the serves. Those from left to left stand for all, as each server takes either hand as the left."""
        root = Nodes.root(self._rules)
        observations, masks = root.observe(servers.range.nodes, servers.range.held)
        inputs, legal = torch.from_numpy(observations), masks > 0
        probabilities = self._network(inputs, torch.from_numpy(masks))[0].softmax(dim=1).numpy()

        shares = np.tile(servers.reach, len(Side))
        either_way = Player(self._holdings.either_way(servers.range), shares, shares, servers.emphasis)
        parents, shots = root.good_shots(either_way.range)
        left_to_left = (hand_of(self._rules, shots) == Side.LEFT) & (aim_of(shots) == Side.LEFT)
        parents, shots = parents[left_to_left], shots[left_to_left]
        played = _a_row_for_each_hand(probabilities)
        explored = _a_row_for_each_hand(exploring(probabilities, legal))
        hitters, cells = after_hitting(either_way, parents, shots, played, explored)
        values = np.zeros_like(played)
        values[cells], _ = self._after_the_shots(root.after(parents, shots), hitters, returners, parents)

        by_action = _a_row_for_each_holding(values)
        reach_met = self._holdings.reach_met(servers.range, returners.range, returners.reach)
        self.positions.append(Positions.of(inputs, legal, by_action, reach_met, servers.reach))

    def reply(self, nodes: Nodes, movers: Player, waiting: Player) -> tuple[Weights, Weights]:
        nodes, movers = self._from_the_left(nodes, movers)
        observations, _ = nodes.observe(movers.range.nodes, movers.range.held)
        inputs = torch.from_numpy(observations)
        features, misses = self._network.features(inputs)
        good = (self._network.features.good_cards(inputs, misses).numpy() > 0).repeat(len(Side), axis=1)
        logits = self._network.through_layers(features)[:, : good.shape[1]]
        probabilities = torch.where(torch.from_numpy(good), logits, ILLEGAL).softmax(dim=1).numpy()

        parents, shots = nodes.good_shots(movers.range)
        hitters, cells = after_hitting(movers, parents, shots, probabilities, exploring(probabilities, good))
        values = np.zeros_like(probabilities)
        values[cells], of_waiting = self._after_the_shots(nodes.after(parents, shots), hitters, waiting, parents)

        reach_met = self._holdings.reach_met(movers.range, waiting.range, waiting.reach)
        own_reach = movers.priority * movers.range.each(waiting.emphasis)
        self.positions.append(Positions.of(features, good, values, reach_met, own_reach))
        return np.einsum("ij,ij->i", probabilities, values), of_waiting

    def _from_the_left(self, nodes: Nodes, movers: Player) -> tuple[Nodes, Player]:
        """Swap the mover's hands where the ball is aimed right: in its holdings, and in every shot so far."""
        renamed = aim_of(nodes.shots[:, -1]) == Side.RIGHT
        its_own = np.arange(nodes.depth) % 2 == nodes.depth % 2
        hands = hand_of(self._rules, nodes.shots) ^ (renamed[:, None] & its_own)
        aims = aim_of(nodes.shots) ^ (renamed[:, None] & ~its_own)
        shots = action_of(self._rules, hands, rank_index_of(self._rules, nodes.shots), aims)
        held = np.where(movers.range.each(renamed), self._holdings.swapped(movers.range.held), movers.range.held)
        return nodes._replace(shots=shots), movers._replace(range=movers.range._replace(held=held))


def _a_row_for_each_hand(by_action: Floats) -> Floats:
    """Turn the probabilities of serves from [holding, action] into [hand and holding, rank and aim]."""
    count = len(by_action)
    by_hand = by_action.reshape(count, len(Side), -1).transpose(1, 0, 2)  # [hand, holding, rank and aim]
    # The network aims a serve both ways alike, so the aim to the left stands for both.
    return len(Side) * by_hand.reshape(len(Side) * count, -1)


def _a_row_for_each_holding(values: Floats) -> Floats:
    """Turn the values of serves back into [holding, action]. A serve to the right is worth as much as to the left."""
    count = len(values) // len(Side)
    by_hand = values.reshape(len(Side), count, -1, len(Side))  # [hand, holding, rank, aim]
    to_the_left = by_hand[..., Side.LEFT].transpose(1, 0, 2)  # [holding, hand, rank]
    return to_the_left.reshape(count, -1).repeat(len(Side), axis=1)


def after_hitting(
    movers: Player, parents: Indices, shots: Actions, probabilities: Floats, explored: Floats
) -> tuple[Player, tuple[Indices, Actions]]:
    """Return the movers after each shot, which leads to a node of its own; and the (mover, shot) that each was."""
    hit = movers.range.playing(parents, shots)
    cells, before = (hit.source, hit.each(shots)), movers.reach[hit.source]
    reach, priority = before * probabilities[cells], movers.priority[hit.source] * explored[cells]
    # A whole node is weighted by how much likelier exploring makes it, which leaves the beliefs there as they are.
    prior = _FEW_HOLDINGS * movers.range.total(movers.reach)[parents] / movers.range.sizes[parents] + 1e-30
    likelier = (hit.total(before * explored[cells]) + prior) / (hit.total(reach) + prior)
    return Player(hit, reach, priority, movers.emphasis[parents] * likelier), cells


def exploring(probabilities: Floats, good: Flags) -> Floats:
    evenly = good / good.sum(axis=1, dtype=np.float32, keepdims=True)
    return (1 - _EXPLORATION) * probabilities + _EXPLORATION * evenly
