"""From a champion to the files of its rival: what each habit looks like in play, and the trained answers."""

import io
from collections.abc import Callable, Sequence
from math import ceil
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from card_tennis_agents.files import write_whole
from card_tennis_agents.habits.model import Choices, Style, bent
from card_tennis_agents.habits.population import BAIT
from card_tennis_agents.habits.rival import OF_ALL_HABITS, Styles, signs, table_shape
from card_tennis_agents.levels import champion
from card_tennis_agents.policy import Policy
from card_tennis_agents.positions import example_positions
from card_tennis_env import BatchEnv, Rules, layout
from card_tennis_env.agent import Floats, sample

from ..exports.bot_file import bot_model, require_exporter, to_onnx
from ..tensors import torch_settings
from .answers import InformedNetwork, train_answers

_GAMES = 4096
_WATCHER = {"slips": 0.15}  # so that the player meets every ball, and not only the champion's
_DOUBT = 3  # imagined signs in each situation, which show no effect: a rare situation then says little
_SHOTS_AN_UPDATE = 300  # counted for each habit, so that one number sets the length of the whole run


def count_effects(champion: Policy, habits: Sequence[str], shots: int, generator: np.random.Generator) -> Floats:
    """The `effects` of `Styles.updated`, from so many shots with each habit."""
    usual = _counts(champion, {}, 2 * shots, generator) + 0.1
    usual /= usual.sum(axis=1, keepdims=True)
    counts = np.array([_counts(champion, {name: 1}, shots, generator) + _DOUBT * usual for name in habits])
    effects = counts / counts.sum(axis=2, keepdims=True) / usual - 1
    return np.ascontiguousarray(np.moveaxis(effects, 0, -1), np.float32)


def _counts(champion: Policy, style: Style, shots: int, generator: np.random.Generator) -> np.ndarray:
    """[situation, outcome]: the signs that seat 0 sees, with a player of this style in seat 1."""
    rules, counts = champion.rules, np.zeros(table_shape(champion.rules))
    env = BatchEnv(_GAMES, int(generator.integers(2**31)), last_point=True, **rules.options)
    step = env.reset()
    for _ in range(ceil(shots / _GAMES)):
        watching, positions = step.player == 0, step.observation[:, : layout(rules).size]
        found = signs(rules, step.observation[watching])
        np.add.at(counts, (found.situation, found.outcome), 1)
        by_seat = {
            name: np.where(watching[:, None], _WATCHER.get(name, 0), style.get(name, 0)).astype(np.float32)
            for name in (*style, *_WATCHER)
        }
        choices = Choices(rules, positions, step.action_mask)
        probabilities = bent(champion.probabilities(positions, step.action_mask), choices, by_seat)
        step = env.step(sample(probabilities, generator.random(_GAMES, np.float32)))
    return counts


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

    graph = to_onnx(answer, example_positions(rules), [], strengths=len(styles.answered))
    write_whole(files.with_suffix(".onnx"), graph.SerializeToString())
    write_whole(files.with_suffix(".npy"), effects.getvalue())
    write_whole(files.with_name(f"{files.name}_punisher.onnx"), bot_model(_Told(punisher, BAIT), rules, {}))


class _Told(nn.Module):
    def __init__(self, network: InformedNetwork, style: Style) -> None:
        super().__init__()
        self.network = network
        self.strengths = nn.Buffer(torch.tensor([float(style.get(name, 0)) for name in network.habits]))

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor]:
        return self.network(observation, action_mask, self.strengths.expand(observation.shape[0], -1))
