"""From a champion to the files of its rival."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from card_tennis_agents.files.output import write_whole
from card_tennis_agents.habits.beliefs import OF_ALL_HABITS, Styles
from card_tennis_agents.habits.model import Style
from card_tennis_agents.habits.population import BAIT
from card_tennis_agents.measure.positions import example_positions
from card_tennis_agents.roster.champion import champion
from card_tennis_env import Rules

from ..exports.onnx_model import bot_model, require_exporter, to_onnx
from ..networks.settings import torch_settings
from .answers import train_answers
from .counts import count_effects
from .network import InformedNetwork

_SHOTS_AN_UPDATE = 300  # counted for each habit, so that one number sets the length of the whole run


def train_rival(
    rules: Rules,
    files: Path,
    updates: int,
    styles: Styles = OF_ALL_HABITS,
    seed: int = 0,
    on_progress: Callable[[float], None] = lambda share: None,
) -> None:
    """Write the two `files` of a `Rival`, and a Bot that punishes its answer to the bait of the task `adapt`."""
    require_exporter()
    files.parent.mkdir(parents=True, exist_ok=True)
    player, generator = champion(rules), np.random.default_rng(seed)
    effects = io.BytesIO()
    np.save(effects, count_effects(player, styles.habits, _SHOTS_AN_UPDATE * updates, generator))
    with torch_settings(threads=1):
        answer, punisher = train_answers(player, styles, updates, generator, on_progress)

    observations, masks = map(torch.tensor, example_positions(rules))
    strengths = torch.zeros(len(masks), len(styles.answered))
    graph = to_onnx(_Answers(answer).eval(), (observations, masks, strengths), [])
    write_whole(files.with_suffix(".onnx"), graph.SerializeToString())
    write_whole(files.with_suffix(".npy"), effects.getvalue())
    write_whole(files.with_name(f"{files.name}_punisher.onnx"), bot_model(_Told(punisher, BAIT), rules, {}))


class _Answers(nn.Module):
    def __init__(self, network: InformedNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, observation: Tensor, action_mask: Tensor, strengths: Tensor) -> tuple[Tensor]:
        return (self.network(observation, action_mask.float(), strengths).softmax(dim=1),)


class _Told(nn.Module):
    def __init__(self, network: InformedNetwork, style: Style) -> None:
        super().__init__()
        self.network = network
        self.strengths = nn.Buffer(torch.tensor([float(style.get(name, 0)) for name in network.habits]))

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor]:
        return (self.network(observation, action_mask, self.strengths.expand(observation.shape[0], -1)),)
