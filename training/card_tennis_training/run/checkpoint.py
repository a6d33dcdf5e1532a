"""A checkpoint: arrays and one JSON text in an .npz file. Nothing in it is pickled."""

import io
import json
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np

from card_tennis_agents.files.output import write_whole
from card_tennis_agents.players.bot_file import facts_of_our_network
from card_tennis_env import CardTennisError
from card_tennis_env.agent import require_same_cards

from ..curves.readings import Curve, Reading
from ..exports.onnx_model import bot_model
from ..networks.arrays import Arrays, load_weights, within
from ..networks.network import Network
from ..recipes.config import Config
from ..recipes.recipe import Recipe

FORMAT_VERSION = 2
PACKAGE_VERSION = version("card-tennis")


class DamagedCheckpoint(CardTennisError):
    """Unreadable, as opposed to too new: an earlier one may stand in for it."""


@dataclass(frozen=True)
class Checkpoint:
    recipe: Recipe
    steps: int
    cpu_seconds: float | None  # spent on learning; None if that was not counted from the start
    curve: Curve
    arrays: Arrays
    changed_on_resuming: tuple[str, ...] = ()  # each reason why the recipe may not repeat the run

    name = "The checkpoint"  # in messages

    def write(self, path: Path) -> None:
        header = {
            "version": FORMAT_VERSION,
            **self._training(),
            "cpu_seconds": self.cpu_seconds,
            "curve": self.curve,
        }
        content = io.BytesIO()
        text = np.frombuffer(json.dumps(header).encode(), np.uint8)
        np.savez(content, allow_pickle=False, header=text, **self.arrays)
        write_whole(path, content.getvalue())

    @classmethod
    def read(cls, path: Path) -> Self:
        content = io.BytesIO(path.read_bytes())
        try:
            with np.lib.npyio.NpzFile(content, allow_pickle=False) as file:
                arrays = dict(file)
            header = json.loads(arrays.pop("header").tobytes())
            if header["version"] <= FORMAT_VERSION:
                header = _from_version_1(header) if header["version"] == 1 else header
                recipe, curve = Recipe.from_config(Config(header["recipe"])), map(Reading.from_json, header["curve"])
                changed = tuple(header.get("changed_on_resuming", ()))
                return cls(recipe, header["steps"], header["cpu_seconds"], tuple(curve), arrays, changed)
        except (AttributeError, EOFError, KeyError, NotImplementedError, OSError, TypeError, ValueError, BadZipFile):
            raise DamagedCheckpoint(f"{path} is cut off, damaged, or not a checkpoint.") from None
        raise CardTennisError(
            f"{path} has checkpoint format {header['version']}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade Card Tennis."
        )

    def network(self, **options: Any) -> Network:
        """The network, for its own rules with these options on top. It plays clay and hard alike."""
        rules, wanted = self.recipe.rules, self.recipe.rules.replace(**options)
        require_same_cards(self, rules, wanted.replace(surface=rules.surface))
        if wanted.surface != rules.surface and "grass" in (wanted.surface, rules.surface):
            raise CardTennisError(f"A run on {rules.surface} cannot play {wanted.surface}. Only clay and hard swap.")
        network = Network.of(self.recipe, wanted)
        load_weights(network, within("network", self.arrays))
        network.temperature = self.recipe.temperature
        return network

    def bot_file(self, **options: Any) -> bytes:
        """The content of its Bot's file. The options are `network`'s."""
        network = self.network(**options)
        return bot_model(network, network.rules, self._training() | facts_of_our_network(network.rules))

    def _training(self) -> dict[str, Any]:
        """What a checkpoint and a Bot both record of how they were made."""
        record = {"recipe": self.recipe.settings, "steps": self.steps}
        return record | ({"changed_on_resuming": self.changed_on_resuming} if self.changed_on_resuming else {})


def _from_version_1(header: dict[str, Any]) -> dict[str, Any]:
    """It has no times, and no exploitability."""
    curve = [[steps, None, win_rate, None] for steps, *win_rate in header["curve"]]
    return {**header, "cpu_seconds": None, "curve": curve}
