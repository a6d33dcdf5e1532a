"""The network that answers habits: a restricted Nash response (Johanson et al. 2007) to every style at once.

It is told a style. Mostly it meets a player of that style; and otherwise a *punisher*, who is told the same style and
learns to exploit the answer to it. So it leaves safe play only where the gain is worth the risk.
"""

from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor

from card_tennis_agents.habits.beliefs import Styles
from card_tennis_agents.habits.model import Habitual
from card_tennis_agents.players.policy import Policy
from card_tennis_env.agent import Floats
from card_tennis_env.encoding.symmetry import OPPONENT, OWN

from ..networks.soap import Soap
from ..tree_learner.values import Positions
from .contest import Contestant, policy_loss, sample_contest
from .network import InformedNetwork

_TRUST = 0.9  # the share of points in which the opponent really has the style: more wins more, and risks more
_POSITIONS, _PUNISHED_POSITIONS, _FOCUS = 2048, 1024, 0.7  # of each sample: see `sample_contest`
_LEARNING_RATE, _FINAL_LEARNING_RATE, _WARM_UP, _WEIGHT_DECAY = 0.004, 0.0002, 20, 0.01
_AVERAGING = 0.1  # about this last share of the run counts in the weights that are kept


def train_answers(
    champion: Policy, styles: Styles, updates: int, generator: np.random.Generator, on_progress: Callable[[float], None]
) -> list[InformedNetwork]:
    """The answering network, and the punisher."""
    networks = [InformedNetwork(champion.rules, styles.answered, target) for target in (OWN, OPPONENT)]
    optimizers = [Soap(network.parameters(), 0, weight_decay=_WEIGHT_DECAY) for network in networks]
    averages = deepcopy(networks)
    for update in range(updates):
        left, warm = 1 - update / updates, min((update + 1) / _WARM_UP, 1)
        for seat in (0, 1):
            _loss(champion, styles, networks, seat, left, generator).backward()  # type: ignore[no-untyped-call]
        for network, optimizer, average in zip(networks, optimizers, averages, strict=True):
            optimizer.param_groups[0]["lr"] = warm * (_FINAL_LEARNING_RATE + _LEARNING_RATE * left)
            optimizer.step()
            optimizer.zero_grad()
            for kept, weights in zip(average.parameters(), network.parameters(), strict=True):
                kept.data.lerp_(weights.data, 1 / (_AVERAGING * update + 1))
        on_progress((update + 1) / updates)
    return [average.eval() for average in averages]


def _loss(
    champion: Policy,
    styles: Styles,
    networks: list[InformedNetwork],
    seat: int,
    left: float,
    generator: np.random.Generator,
) -> Tensor:
    """Of both networks, for one style, with the answering one as the server (seat 0) or the returner."""
    strengths = _believable_strengths(styles, generator)
    answer, punisher = (_told(network, strengths) for network in networks)
    habitual = Habitual(champion, dict(zip(styles.answered, strengths.tolist(), strict=True))).probabilities

    def losses(opponent: Contestant, size: int) -> list[Tensor]:
        """The answering network's, and then its opponent's."""
        players = (opponent, answer) if seat else (answer, opponent)
        by_seat = sample_contest(champion.rules, players, size, generator, _FOCUS)
        return [policy_loss(Positions.joined(by_seat[one]), left) for one in (seat, 1 - seat) if by_seat[one]]

    (if_right,), (if_wrong, punishers) = losses(habitual, _POSITIONS), losses(punisher, _PUNISHED_POSITIONS)
    return _TRUST * if_right + (1 - _TRUST) * if_wrong + punishers


def _believable_strengths(styles: Styles, generator: np.random.Generator) -> Floats:
    """Draw strengths like the mean of the rival's beliefs: near one style with habits, and pulled towards another."""
    weights = styles.prior[1:].astype(float)
    near, other = generator.choice(styles.answered_strengths[1:], 2, p=weights / weights.sum())
    return near + np.float32(generator.random() ** 3 / 2) * (other - near)


def _told(network: InformedNetwork, strengths: Floats) -> Contestant:
    told = torch.from_numpy(strengths)
    return lambda rows, masks: network(torch.from_numpy(rows), torch.from_numpy(masks), told.expand(len(rows), -1))
