"""A checkpoint: arrays and one JSON text in an .npz file. Nothing in it is pickled."""

import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from card_tennis_agents.files.output import write_whole
from card_tennis_env import CardTennisError

from .arrays import Arrays, load_weights, within
from .config import Config
from .curve import Reading
from .network import Network
from .recipe import Recipe

FORMAT_VERSION = 1


class DamagedCheckpoint(CardTennisError):
    """Unreadable, as opposed to too new: an earlier one may stand in for it."""


@dataclass(frozen=True)
class Checkpoint:
    recipe: Recipe
    steps: int
    curve: tuple[Reading, ...]
    arrays: Arrays

    def write(self, path: Path) -> None:
        header = {"version": FORMAT_VERSION, "recipe": self.recipe.settings, "steps": self.steps, "curve": self.curve}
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
                curve = tuple(Reading(*reading) for reading in header["curve"])
                return cls(Recipe.from_config(Config(header["recipe"])), header["steps"], curve, arrays)
        except (EOFError, KeyError, NotImplementedError, OSError, TypeError, ValueError, zipfile.BadZipFile):
            raise DamagedCheckpoint(f"{path} is cut off, damaged, or not a checkpoint.") from None
        raise CardTennisError(
            f"{path} has checkpoint format {header['version']}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade Card Tennis."
        )

    def network(self, surface: str | None = None) -> Network:
        """The network, which plays clay and hard alike."""
        rules = self.recipe.rules
        wanted = rules.replace(surface=surface or rules.surface)
        if wanted != rules and "grass" in (wanted.surface, rules.surface):
            raise CardTennisError(f"A run on {rules.surface} cannot play {wanted.surface}. Only clay and hard swap.")
        network = Network(wanted, self.recipe.hidden)
        load_weights(network, within("network", self.arrays))
        return network
