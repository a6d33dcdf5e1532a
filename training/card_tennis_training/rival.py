"""The recipe of the rival. docs/methods/habits.md explains it, and `python -m card_tennis_training.rival` runs it.

It counts what each habit looks like in play, and trains a network that answers habits: a restricted Nash response
(Johanson et al. 2007) to every style at once. That network is told a style. Mostly it meets a player of that style; and
otherwise a *punisher*, who is told the same style and learns to exploit the answer to it. So it leaves safe play only
where the gain is worth the risk.
"""

import argparse
import io
from collections.abc import Callable, Iterator, Sequence
from math import ceil
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from card_tennis_agents import Policy, levels, load
from card_tennis_agents.bot import Bot
from card_tennis_agents.files import write_whole
from card_tennis_agents.habits import (
    BAIT,
    OF_ALL_HABITS,
    OF_TRAINING_HABITS,
    RESTRICTED,
    RIVALS,
    RULES,
    Choices,
    Habitual,
    Style,
    Styles,
    bent,
    signs,
    table_shape,
)
from card_tennis_agents.positions import example_positions
from card_tennis_env import BatchEnv, Rules, layout
from card_tennis_env.agent import Floats, sample
from card_tennis_env.game import action_count
from card_tennis_env.symmetry import OPPONENT, OWN

from .exports.bot_file import bot_model, require_exporter, to_onnx
from .network import ILLEGAL, HalfPrecisionNetwork, Network, load_bot_weights
from .tensors import torch_settings
from .tree_learner.contest import Contestant, Schedule, contest_losses, train_contestants

_UPDATES = {"miss": 600, "good": 2000}  # by `ties`: the default rules have short rallies, and less to learn

_GAMES = 4096
_WATCHER = {"slips": 0.15}  # so that the player meets every ball, and not only the champion's
_DOUBT = 3  # imagined signs in each situation, which show no effect: a rare situation then says little
_SHOTS_AN_UPDATE = 300  # counted for each habit, so that one number sets the length of the whole run

# Pairs of habits that trade places when hands change names: those aimed at, those played from, or either.
_AIMS = "aims_left", "aims_right"
_SERVES = "serves_from_left", "serves_from_right"
_LINES = "aims_straight", "aims_across"
_LOUDNESS = 3  # the strengths are few among hundreds of features, and must change the play of many positions
_SOFTER = 0.5  # times the champion's logits: a gradient hardly sees a shot that is all but never played
_TRUST = 0.9  # the share of points in which the opponent really has the style: more wins more, and risks more
_POSITIONS, _PUNISHED_POSITIONS = 2048, 1024  # in each sample of the tree
_SCHEDULE = Schedule(learning_rate=0.004, final_learning_rate=0.0002, weight_decay=0.01, averaging=0.1)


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
    player, generator = levels.champion(rules), np.random.default_rng(seed)
    effects = io.BytesIO()
    np.save(effects, _count_effects(player, styles.habits, _SHOTS_AN_UPDATE * updates, generator))
    with torch_settings(threads=1):
        answer, punisher = _train_answers(player, styles, updates, generator, on_progress)

    graph = to_onnx(answer, example_positions(rules), [], strengths=len(styles.answered))
    write_whole(files.with_suffix(".onnx"), graph.SerializeToString())
    write_whole(files.with_suffix(".npy"), effects.getvalue())
    write_whole(files.with_name(f"{files.name}_punisher.onnx"), bot_model(_Told(punisher, BAIT), rules, {}))


def _count_effects(champion: Policy, habits: Sequence[str], shots: int, generator: np.random.Generator) -> Floats:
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


class _InformedNetwork(HalfPrecisionNetwork):
    """It starts from the champion. The player with the habits aims at the hands of `target`: OWN or OPPONENT."""

    def __init__(self, rules: Rules, habits: tuple[str, ...], target: int) -> None:
        champion = load("champion", rules)
        assert isinstance(champion, Bot)
        super().__init__(rules, champion.metadata["recipe"]["hidden"], full_features=True)
        load_bot_weights(self, "champion")
        first, *_, head = self.layers
        first.weight = torch.nn.Parameter(pad(first.get_parameter("weight").data, (0, len(habits))))
        for weights in head.parameters():
            weights.data *= _SOFTER
        self.habits, self._target = habits, target

    def forward(self, observation: Tensor, action_mask: Tensor, strengths: Tensor) -> tuple[Tensor]:  # type: ignore[override]
        observation, swapped = self.canonical.enter(observation)
        rows, misses = self.features(observation)
        swapped = self._with_ties_broken(swapped, strengths)
        for player in (OWN, OPPONENT):
            mirrored = self._mirrored(_LINES, _AIMS if player == self._target else _SERVES)
            strengths = strengths + (strengths[:, mirrored] - strengths) * swapped[:, player, None]
        rows = torch.cat([rows, _LOUDNESS * strengths], dim=1)
        outputs = self.through_layers(rows) if self.training else Network.through_layers(self, rows)
        logits = outputs[:, : action_count(self.rules)] - self._miss_penalties(misses)
        return (torch.where(action_mask > 0, self.canonical.leave(logits, swapped), ILLEGAL),)

    def _mirrored(self, *pairs: tuple[str, str]) -> list[int]:
        """The order of the habits once each of these pairs has traded places."""
        other = {name: partner for pair in pairs for name, partner in (pair, pair[::-1])}
        return [self.habits.index(other.get(name, name)) for name in self.habits]

    def _with_ties_broken(self, swapped: Tensor, strengths: Tensor) -> Tensor:
        """`swapped`, with the returner's hands told apart before the serve by where its reply would go.

        They look alike then, so the canonical form aims evenly. But against a player who aims straight or across, the
        server's aim decides which of its own hands must answer next.
        """
        if not set(_LINES) <= set(self.habits):
            return swapped
        straight, across = (strengths[:, self.habits.index(name)] for name in _LINES)
        own, opponent = swapped[:, OWN], swapped[:, OPPONENT]
        leaning = 0.5 + (own - 0.5) * (straight - across)
        return torch.stack([own, torch.where(opponent == 0.5, leaning, opponent)], dim=1)


class _Told(nn.Module):
    def __init__(self, network: _InformedNetwork, style: Style) -> None:
        super().__init__()
        self.network = network
        self.strengths = nn.Buffer(torch.tensor([float(style.get(name, 0)) for name in network.habits]))

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor]:
        return self.network(observation, action_mask, self.strengths.expand(observation.shape[0], -1))


def _train_answers(
    champion: Policy, styles: Styles, updates: int, generator: np.random.Generator, on_progress: Callable[[float], None]
) -> list[_InformedNetwork]:
    """The answering network, and the punisher."""
    rules = champion.rules
    networks = [_InformedNetwork(rules, styles.answered, target) for target in (OWN, OPPONENT)]

    def losses(update: int, left: float) -> Iterator[Tensor]:
        """Of both networks, for one style with the answering one as the server, and for another as the returner."""
        for seat in (0, 1):
            strengths = _believable_strengths(styles, generator)
            answer, punisher = (_told(network, strengths) for network in networks)
            habitual = Habitual(champion, dict(zip(styles.answered, strengths.tolist(), strict=True))).probabilities
            (if_right,) = contest_losses(rules, answer, habitual, seat, _POSITIONS, generator, left)
            if_wrong, punishers = contest_losses(rules, answer, punisher, seat, _PUNISHED_POSITIONS, generator, left)
            yield _TRUST * if_right + (1 - _TRUST) * if_wrong + punishers

    train_contestants(networks, losses, updates, _SCHEDULE, on_progress)
    return networks


def _believable_strengths(styles: Styles, generator: np.random.Generator) -> Floats:
    """Draw strengths like the mean of the rival's beliefs: near one style with habits, and pulled towards another."""
    weights = styles.prior[1:].astype(float)
    near, other = generator.choice(styles.answered_strengths[1:], 2, p=weights / weights.sum())
    return near + np.float32(generator.random() ** 3 / 2) * (other - near)


def _told(network: _InformedNetwork, strengths: Floats) -> Contestant:
    told = torch.from_numpy(strengths)
    return lambda rows, masks: network(torch.from_numpy(rows), torch.from_numpy(masks), told.expand(len(rows), -1))[0]


def _main() -> None:
    parser = argparse.ArgumentParser(
        "python -m card_tennis_training.rival",
        description="Train a rival from the champion, on one core. Its files go to runs/rival.",
    )
    parser.add_argument(
        "name",
        choices=[*RIVALS, RESTRICTED],
        help=f"ties stands for ties=good; the rivals for clay play on hard too; {RESTRICTED} meets the held-out half",
    )
    name = parser.parse_args().name
    rules, styles = (RULES, OF_TRAINING_HABITS) if name == RESTRICTED else (RIVALS[name], OF_ALL_HABITS)
    files = Path("runs/rival", name)
    train_rival(rules, files, _UPDATES[rules.ties], styles, on_progress=lambda done: print(f"{done:.0%}", end="\r"))
    print(f"Wrote {files}.onnx, {name}.npy and {name}_punisher.onnx.")


if __name__ == "__main__":
    _main()
