"""A best response as a Bot: a network that learns it from samples of the tree, as the tree learner does."""

from collections.abc import Callable
from functools import partial
from math import ceil

import numpy as np
import torch
from torch import Tensor, nn

from card_tennis_agents import Estimate, Exploitability, evaluate
from card_tennis_agents.files.output import write_whole
from card_tennis_agents.files.paths import AnyPath, output_file
from card_tennis_agents.measure.exploit import TRAINED_PRECISION, require_best_response
from card_tennis_agents.measure.scores import AtScores, drawn_scores
from card_tennis_agents.methods import Method, method_for
from card_tennis_agents.players.bot import Bot
from card_tennis_env import Agent, CardTennisError, Rules, layout
from card_tennis_env.agent import Floats, Masks, checked_probabilities, name_of
from card_tennis_env.game.actions import action_count
from card_tennis_env.game.errors import whole_number

from .exploiter import train_exploiter
from .exports.onnx_model import bot_model, require_exporter
from .networks.network import Network, linear_layer
from .networks.settings import torch_settings
from .networks.soap import Soap
from .rival.contest import policy_loss, sample_contest
from .tree_learner.values import Positions

_HIDDEN, _LOPSIDED_HIDDEN = (192, 128), 96
_POSITIONS, _FOCUS = 2048, 0.7  # of each sample: see `sample_contest`
_LEARNING_RATE, _WARM_UP = 0.006, 20
_MATCHES = 64  # pairs of them, to draw the agent's scores from
_LEARNING = 0.9  # about its share of the time


class _ResponseNetwork(nn.Module):
    """The usual network, which treats left and right alike, and a small one beside it for an agent that does not."""

    def __init__(self, rules: Rules, seed: int) -> None:
        super().__init__()
        self.symmetric = Network(rules, _HIDDEN, seed, full_features=True)
        self._card_columns = int(layout(rules).score_columns[0])  # the score comes last
        generator = torch.Generator().manual_seed(seed)
        self.lopsided = nn.Sequential(
            linear_layer(self._card_columns, _LOPSIDED_HIDDEN, 1.0, generator),
            nn.ReLU(),
            linear_layer(_LOPSIDED_HIDDEN, action_count(rules), 0.01, generator),
        )

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor]:
        logits, _ = self.symmetric(observation, action_mask)
        return (logits + self.lopsided(observation[:, : self._card_columns]),)

    def logits(self, observations: Floats, masks: Masks) -> Tensor:
        return self(torch.from_numpy(observations), torch.from_numpy(masks))[0]


def export_best_response(
    agent: Agent,
    rules: Rules,
    path: AnyPath,
    steps: float = 6_000_000,
    *,
    seed: int = 0,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Exploitability:
    """Write a Bot that has studied the agent for so many positions, and measure what it wins above half the points.

    A network only comes near `card_tennis_agents.best_response`, and plays alike at every score. With open hands it
    is the opponent that `train_exploiter` trains.
    """
    require_best_response(agent, rules)
    if method_for(rules) is Method.LUCK:
        raise CardTennisError("Random mode is luck alone, so there is no best response to save.")
    if method_for(rules) is Method.SEARCH:
        return train_exploiter(agent, rules, steps, seed=seed, save=path, on_progress=on_progress)
    if not 1 <= steps <= 1e12:
        raise CardTennisError(f"steps must be from 1 to 1e12, not {steps!r}.")
    file, seed, updates = output_file(path), whole_number("seed", seed, 0), ceil(steps / 2 / _POSITIONS)
    require_exporter()
    with torch_settings(threads=1):
        network = _learn(agent, rules, updates, seed, lambda share: on_progress(_LEARNING * share))
        model = bot_model(network, rules, {"response_to": name_of(agent), "ignores_score": True})
    write_whole(file, model)

    result = evaluate(
        Bot(model, str(file)),
        agent,
        rules,
        seed=seed,
        precision=TRAINED_PRECISION["point"],
        matches=0,
        on_progress=lambda share: on_progress(_LEARNING + (1 - _LEARNING) * share),
    )
    method = f"a network that learned from {2 * _POSITIONS * updates:,} positions, judged over {result.points:,} points"
    return Exploitability(Estimate(*(rate - 0.5 for rate in result.point_win_rate)), method, lower_bound=True)


def _learn(agent: Agent, rules: Rules, updates: int, seed: int, on_progress: Callable[[float], None]) -> nn.Module:
    """Each update has the network serve and return, against the agent at a score from its matches."""
    network, generator = _ResponseNetwork(rules, seed), np.random.default_rng(seed)
    optimizer = Soap(network.parameters(), 0)
    scores = drawn_scores(agent, rules, _MATCHES, generator)
    for update in range(updates):
        left, warm = 1 - update / updates, min((update + 1) / _WARM_UP, 1)
        opponent = partial(checked_probabilities, AtScores(agent, rules, scores[update % len(scores)]), rules)
        as_server, _ = sample_contest(rules, (network.logits, opponent), _POSITIONS, generator, _FOCUS)
        _, as_returner = sample_contest(rules, (opponent, network.logits), _POSITIONS, generator, _FOCUS)
        policy_loss(Positions.joined(as_server + as_returner), left).backward()  # type: ignore[no-untyped-call]
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * warm * left
        optimizer.step()
        optimizer.zero_grad()
        on_progress((update + 1) / updates)
    return network
