"""A sample of the tree of a point, with the network on both sides, and the value of every good shot in it.

Of the holdings that can reply to a shot, only a few are shown to the network. All are guessed at, and the guess is
then corrected by how far it was off for those few. So a bad guess adds noise, but no bias.

A rollout meets one holding with one other, and tries one shot. Here each holding at a node meets all those of the
other player, and tries every good shot, for the same one call of the network. Only the replies are sampled.

Every value is counterfactual: the chance of winning, times the other player's reach. tests/plain_values.py has the
textbook version. The hand in play is always called the left, as the network has it, so a shot is a rank and an aim.
"""

from abc import ABC, abstractmethod
from functools import cache
from typing import NamedTuple, Self

import numpy as np
import torch
from numba import uint64 as u
from torch import Tensor

from card_tennis_agents.baselines import good_shots
from card_tennis_agents.tree import COUNT_BITS, Actions, Indices, Nodes, Range, Weights, holdings
from card_tennis_env import Rules, Side
from card_tennis_env.agent import Flags, Floats
from card_tennis_env.compiled import Array, compiled
from card_tennis_env.game import aim_of
from card_tennis_env.symmetry import OPPONENT, OWN, swap_hands

from ..network import ILLEGAL, Network
from .guess import guessed_wins

# The positions of a sample, as shares by shot. Deep ones get more than play would give them, as all earlier values
# rest on theirs.
_SHARES = np.array([0.12, 0.16, 0.28, 0.2, 0.12, 0.07, 0.035, 0.015, 0.005, 0.002, 0.001, 0.0005])
_RETURNERS_DEALT = 0.2  # for each position of the sample. They meet every serve, and some are asked for a return.
# The share of a position's priority that goes to all its good shots alike. A best response lives off lines that
# self-play never takes, so both players must learn to go on from them.
_EXPLORATION = 0.4
_FEW_HOLDINGS = 3  # a shot's frequency among so few says little, and is not made up for
_FEWEST_RALLIES = 10  # a shot that fewer would reach, in as many points as a sample has positions, is often left out


class Positions(NamedTuple):
    """What there is to learn from, with a row for each holding at each node."""

    inputs: Tensor  # to the network: observations for the serves, and features for the later shots
    good: Tensor  # [row, shot]
    wins: Tensor  # [row, shot]: its chance of winning the point, where it is good
    frequency: Tensor  # about how often the position comes up in a point, where both players explore

    @classmethod
    def of(cls, inputs: Tensor, good: Flags, values: Floats, reach_met: Weights, own_reach: Weights) -> Self:
        wins, frequency = values / np.float32(reach_met[:, None]), np.float32(own_reach * reach_met)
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


class Valued(NamedTuple):
    """The counterfactual values at the nodes of one depth."""

    shots: Floats  # [mover, action]
    reach_met: Weights  # [mover]: the value of a sure win
    of_waiting: Weights  # [entry]: what the movers' good shots add to the waiting player's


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

    def _try_shots(
        self, nodes: Nodes, movers: Player, waiting: Player, tried: Flags, probabilities: Floats, explored: Floats
    ) -> Valued:
        """Value the shots that are `tried`, by [mover, action]. Each leads to a node of its own."""
        parents, actions, hitters = _hit(movers, tried, probabilities, explored)
        later = nodes.after(parents, actions)

        # Of those who can answer a shot, a few are drawn to stand for all. The guess makes up for the difference.
        able = waiting.range.holding(parents, later.good_cards())
        wanted = self._rows[later.depth] if later.depth < len(self._rows) else 0.0
        luck = self._generator.random(2)
        stands_for, repliers = _draw(able, waiting, parents, hitters, wanted, _FEWEST_RALLIES / self._size, luck)
        of_able, lost = guessed_wins(later, able, waiting.reach[able.source], stands_for, hitters.range, hitters.reach)

        # Those few play on, and correct the guess.
        if repliers.range.entries:
            drawn = repliers.range.source
            of_repliers, won_back = self.reply(later, repliers, hitters)
            of_able[drawn] += of_repliers * stands_for[drawn]
            lost -= won_back

        reach_met = self._holdings.reach_met(movers.range, waiting.range, waiting.reach)
        reach_met = np.maximum(reach_met, 1e-30)  # on a small deck a mover may meet nobody
        values, hitter = np.zeros(tried.shape, np.float32), hitters.range.source
        values[hitter, hitters.range.each(actions)] = reach_met[hitter] - lost
        return Valued(values, reach_met, np.bincount(able.source, of_able, waiting.range.entries).astype(float))


@compiled
def _hit(movers: Player, tried: Array, probabilities: Array, explored: Array) -> tuple[Indices, Actions, Player]:
    """Return the parent and the action of each node that the shots lead to, and the movers there."""
    before, room = movers.range, tried.sum()
    source, held, reach, priority = np.empty(room, np.intp), np.empty(room, np.uint64), np.empty(room), np.empty(room)
    parents, actions, emphasis = np.empty(room, np.intp), np.empty(room, np.uint8), np.empty(room)
    starts, new, hitter = np.zeros(room + 1, np.intp), 0, 0
    for node in range(len(before.starts) - 1):
        first, end = before.starts[node], before.starts[node + 1]
        if first == end:
            continue
        prior = _FEW_HOLDINGS * movers.reach[first:end].mean() + 1e-30
        for action in range(tried.shape[1]):
            card, in_play, if_exploring = u(1) << u(COUNT_BITS * (action // 2)), prior, prior
            for mover in range(first, end):
                if tried[mover, action]:
                    source[hitter], held[hitter] = mover, before.held[mover] - card
                    reach[hitter] = movers.reach[mover] * probabilities[mover, action]
                    priority[hitter] = movers.priority[mover] * explored[mover, action]
                    in_play += reach[hitter]
                    if_exploring += movers.reach[mover] * explored[mover, action]
                    hitter += 1
            if hitter > starts[new]:
                parents[new], actions[new], starts[new + 1] = node, action, hitter
                # Weighting a whole node by how much likelier exploring makes it leaves its beliefs as they are.
                emphasis[new] = movers.emphasis[node] * if_exploring / in_play
                new += 1
    hit = Range(starts[: new + 1], held, before.dealt[source], source)
    return parents[:new], actions[:new], Player(hit, reach, priority, emphasis[:new])


@compiled
def _draw(
    able: Range, waiting: Player, parents: Array, hitters: Player, wanted: float, rare: float, luck: Array
) -> tuple[Weights, Player]:
    """Draw about `wanted` entries by systematic sampling, none twice. Return how many each stands for, and those drawn.

    If their priority adds up to less than `rare`, they are drawn only now and then, and stand for more.
    """
    priority = waiting.priority[able.source]
    for node in range(len(parents)):
        at_node = hitters.priority[hitters.range.starts[node] : hitters.range.starts[node + 1]].sum()
        for entry in range(able.starts[node], able.starts[node + 1]):
            priority[entry] *= at_node
    total, stands_for = priority.sum(), np.zeros(len(priority))
    chance, marks = min(total / rare, 1), luck[0]
    if luck[1] < chance:
        for entry in range(len(priority)):
            odds = min(priority[entry] * wanted / total, 1)
            marks += odds
            if marks >= 1:
                marks -= 1
                stands_for[entry] = 1 / (odds * chance)

    drawn = np.flatnonzero(stands_for)
    source, weights = able.source[drawn], stands_for[drawn]
    entries = Range(np.searchsorted(drawn, able.starts), able.held[drawn], able.dealt[drawn], drawn)
    reach, priority = waiting.reach[source] * weights, waiting.priority[source] * weights
    return stands_for, Player(entries, reach, priority, waiting.emphasis[parents])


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
        played = _a_row_for_each_hand(probabilities)
        explored = _a_row_for_each_hand(exploring(probabilities, legal))
        to_the_left = (explored > 0) & (aim_of(np.arange(explored.shape[1])) == Side.LEFT)
        values, reach_met, _ = self._try_shots(root, either_way, returners, to_the_left, played, explored)

        by_action = _a_row_for_each_holding(values)
        self.positions.append(Positions.of(inputs, legal, by_action, reach_met[: len(legal)], servers.reach))

    def reply(self, nodes: Nodes, movers: Player, waiting: Player) -> tuple[Weights, Weights]:
        nodes, movers = self._from_the_left(nodes, movers)
        observations, masks = nodes.observe(movers.range.nodes, movers.range.held)
        good = good_shots(self._rules, observations, masks)[:, : masks.shape[1] // len(Side)] > 0
        features, _ = self._network.features(torch.from_numpy(observations))
        logits = self._network.through_layers(features)[:, : good.shape[1]]
        probabilities = torch.where(torch.from_numpy(good), logits, ILLEGAL).softmax(dim=1).numpy()

        explored = exploring(probabilities, good)
        values, reach_met, of_waiting = self._try_shots(nodes, movers, waiting, good, probabilities, explored)
        own_reach = movers.priority * movers.range.each(waiting.emphasis)
        self.positions.append(Positions.of(features, good, values, reach_met, own_reach))
        return np.einsum("ij,ij->i", probabilities, values), of_waiting

    def _from_the_left(self, nodes: Nodes, movers: Player) -> tuple[Nodes, Player]:
        """Swap the mover's hands where the ball is aimed right: in its holdings, and in every shot so far."""
        renamed = aim_of(nodes.shots[:, -1]) == Side.RIGHT
        swapped = _with_swapped_hands(self._rules, nodes.depth)[np.arange(nodes.depth), nodes.shots]
        shots = np.where(renamed[:, None], swapped, nodes.shots)
        held = np.where(movers.range.each(renamed), self._holdings.swapped(movers.range.held), movers.range.held)
        return nodes._replace(shots=shots), movers._replace(range=movers.range._replace(held=held))


@cache
def _with_swapped_hands(rules: Rules, depth: int) -> Actions:
    """[earlier shot, action]: its name once the hands of the mover at this depth are swapped."""
    own, opponents = (swap_hands(rules, player).actions for player in (OWN, OPPONENT))
    return np.array([opponents if (depth - shot) % 2 else own for shot in range(depth)], np.uint8)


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


def exploring(probabilities: Floats, good: Flags) -> Floats:
    evenly = good / good.sum(axis=1, dtype=np.float32, keepdims=True)
    return (1 - _EXPLORATION) * probabilities + _EXPLORATION * evenly
