"""Learning against another player: samples of the tree of a point between the two, the loss, and the updates."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from card_tennis_agents.baselines import good_shots
from card_tennis_agents.tree import Nodes, Weights
from card_tennis_env import Rules
from card_tennis_env.agent import Floats, Masks

from ..annealing import warm_up
from ..network import ILLEGAL
from ..soap import Soap
from .values import Player, Positions, Sample, exploring

# From observations and masks: a learner's logits, or the probabilities of a player who does not learn.
# A learner may not miss with a good card in hand.
Contestant = Callable[[Floats, Masks], Tensor | Floats]
_ENTROPY, _FINAL_ENTROPY, _EXPLORATION = 0.006, 0.001, 0.003  # as the tree learner has them
_FOCUS = 0.7  # see `sample_positions`


class Schedule(NamedTuple):
    """How `train_contestants` moves the weights."""

    learning_rate: float  # on top of the final one, and falling evenly to nothing
    final_learning_rate: float = 0
    weight_decay: float = 0
    averaging: float = 0  # about this last share of the run counts in the weights that are kept


def train_contestants(
    networks: Sequence[nn.Module],
    losses: Callable[[int, float], Iterable[Tensor]],
    updates: int,
    schedule: Schedule,
    on_progress: Callable[[float], None],
) -> None:
    """Train the networks on `losses`, which is given each update's number and the share of the run that is left."""
    optimizers = [Soap(network.parameters(), 0, weight_decay=schedule.weight_decay) for network in networks]
    averages = deepcopy(networks)
    for update in range(updates):
        left, warm = 1 - update / updates, warm_up(update)
        for loss in losses(update, left):
            loss.backward()  # type: ignore[no-untyped-call]
        for network, optimizer, average in zip(networks, optimizers, averages, strict=True):
            optimizer.param_groups[0]["lr"] = warm * (schedule.final_learning_rate + schedule.learning_rate * left)
            optimizer.step()
            optimizer.zero_grad()
            for kept, weights in zip(average.parameters(), network.parameters(), strict=True):
                kept.data.lerp_(weights.data, 1 / (schedule.averaging * update + 1))
        on_progress((update + 1) / updates)
    for network, average in zip(networks, averages, strict=True):
        network.load_state_dict(average.state_dict())
        network.eval()


def contest_losses(
    rules: Rules,
    learner: Contestant,
    opponent: Contestant,
    seat: int,
    size: int,
    generator: np.random.Generator,
    left: float,
) -> list[Tensor]:
    """The loss of the learner as the server (seat 0) or the returner, and then the opponent's if that learns too."""
    by_seat = sample_contest(rules, (opponent, learner) if seat else (learner, opponent), size, generator, _FOCUS)
    return [_policy_loss(Positions.joined(by_seat[one]), left) for one in (seat, 1 - seat) if by_seat[one]]


def _policy_loss(positions: Positions, left: float) -> Tensor:
    """The loss of a learner's positions, with this share of the run left."""
    log_probabilities = torch.where(positions.good, positions.inputs, ILLEGAL).log_softmax(dim=1)
    entropy_weight = _FINAL_ENTROPY + _ENTROPY * left**2
    gain = (log_probabilities.exp() * (positions.wins - entropy_weight * log_probabilities)).sum(dim=1)
    mean_log_probability = (positions.good * log_probabilities).sum(dim=1) / positions.good.sum(dim=1)
    return -(gain + _EXPLORATION * left**2 * mean_log_probability) @ positions.frequency


def sample_contest(
    rules: Rules, players: Sequence[Contestant], size: int, generator: np.random.Generator, focus: float = 1
) -> list[list[Positions]]:
    """About `size` positions: the server's and the returner's, if they learn. Their `inputs` are the logits."""
    contest = _Contest(rules, players, size, generator, focus)
    contest.reply(Nodes.root(rules), *contest.deal())
    return contest.by_player


class _Contest(Sample):
    """Left and right keep their names, since a habit may tell them apart."""

    def __init__(
        self, rules: Rules, players: Sequence[Contestant], size: int, generator: np.random.Generator, focus: float
    ) -> None:
        super().__init__(rules, size, generator, focus)
        self._players, self.by_player = players, [list[Positions]() for _ in players]

    def reply(self, nodes: Nodes, movers: Player, waiting: Player) -> tuple[Weights, Weights]:
        observations, masks = nodes.observe(movers.range.nodes, movers.range.held)
        good = good_shots(self._rules, observations, masks) > 0
        answer = self._players[nodes.depth % 2](observations, masks)
        if isinstance(answer, Tensor):
            probabilities = answer.detach().softmax(dim=1).numpy()
            explored = exploring(probabilities, good)
        else:
            probabilities = explored = answer

        values, reach_met, of_waiting = self._try_shots(nodes, movers, waiting, good, probabilities, explored)
        if isinstance(answer, Tensor):
            self.by_player[nodes.depth % 2].append(Positions.of(answer, good, values, reach_met, movers.priority))
        elif (missed := (probabilities * ~good).sum(axis=1)).any():
            of_waiting += self._holdings.reach_met(waiting.range, movers.range, movers.reach * missed)
        return np.einsum("ij,ij->i", probabilities, values), of_waiting
