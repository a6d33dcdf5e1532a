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
from ..networks.settings import torch_settings
from ..recipes.config import Config
from ..recipes.recipe import Recipe

FORMAT_VERSION = 2
PACKAGE_VERSION = version("card-tennis")


class DamagedCheckpoint(CardTennisError):
    """A file that is not whole. An earlier checkpoint may stand in for it."""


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
            "package_version": PACKAGE_VERSION,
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
            return cls._from_header(json.loads(arrays.pop("header").tobytes()), arrays)
        except CardTennisError as error:  # the file is sound, so no earlier one may stand in for it
            raise CardTennisError(f"{path} cannot be opened by Card Tennis {PACKAGE_VERSION}. {error}") from None
        except (AttributeError, EOFError, KeyError, NotImplementedError, OSError, TypeError, ValueError, BadZipFile):
            raise DamagedCheckpoint(f"{path} is cut off, damaged, or not a checkpoint.") from None

    @classmethod
    def _from_header(cls, header: dict[str, Any], arrays: Arrays) -> Self:
        if header["version"] > FORMAT_VERSION:
            problem = f"It has checkpoint format {header['version']}, and this release reads up to {FORMAT_VERSION}."
            raise CardTennisError(f"{problem} Upgrade Card Tennis.")
        header = _migrated(header)
        try:
            recipe = Recipe.from_config(Config(header["recipe"]))
        except CardTennisError as error:
            writer = header.get("package_version", "unknown")
            raise CardTennisError(f"Use the release that wrote it ({writer}). Its recipe fails here: {error}") from None
        curve = tuple(map(Reading.from_json, header["curve"]))
        return cls(recipe, header["steps"], header["cpu_seconds"], curve, arrays, tuple(header["changed_on_resuming"]))

    def network(self, **options: Any) -> Network:
        """Return the network, for its own rules with these options on top. It plays clay and hard alike."""
        rules, wanted = self.recipe.rules, self.recipe.rules.replace(**options)
        require_same_cards(self, rules, wanted.replace(surface=rules.surface))
        if wanted.surface != rules.surface and "grass" in (wanted.surface, rules.surface):
            raise CardTennisError(f"A run on {rules.surface} cannot play {wanted.surface}. Only clay and hard swap.")
        network = Network.of(self.recipe, wanted)
        load_weights(network, within("network", self.arrays))
        network.temperature = self.recipe.temperature
        return network

    def bot_file(self, **options: Any) -> bytes:
        """Return the content of its Bot's file. The options are `network`'s."""
        with torch_settings(threads=1):
            network = self.network(**options)
            return bot_model(network, network.rules, self._training() | facts_of_our_network(network.rules))

    def _training(self) -> dict[str, Any]:
        """Return what a checkpoint and a Bot both record of how they were made."""
        record = {"recipe": self.recipe.settings, "steps": self.steps}
        return record | ({"changed_on_resuming": self.changed_on_resuming} if self.changed_on_resuming else {})


def _migrated(header: dict[str, Any]) -> dict[str, Any]:
    """Return the header of any release as this one would have written it."""
    header = {"changed_on_resuming": [], **header}
    if header["version"] == 1:  # it has no times, and no exploitability
        header["cpu_seconds"] = None
        header["curve"] = [[steps, None, win_rate, None] for steps, *win_rate in header["curve"]]
    # A recipe opens without its lessons, and then no longer repeats the run.
    recipe, changes = header["recipe"], header["changed_on_resuming"]
    if lessons := (recipe.get("first_stage") or {}).get("lessons"):
        changes.append(f"in its first stage, it had lessons={lessons}")
    if lessons := recipe.get("lessons"):
        changes.append(f"up to step {header['steps']:,} it had lessons={lessons}")
    return header
