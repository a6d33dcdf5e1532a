"""A run's folder: its config, checkpoints, curves and Bot."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from card_tennis_agents.files.output import write_whole
from card_tennis_agents.players.bot import SB3_ADVICE
from card_tennis_env import CardTennisError

from ..curves.table import READINGS_NAME, WIN_RATES_NAME, write_tables
from ..recipes.choice import CONFIG_NAME
from ..recipes.config import Config
from ..recipes.recipe import Recipe
from .checkpoint import Checkpoint, DamagedCheckpoint
from .lock import locked

_MAY_CHANGE = ("version", "steps", "checkpoint_every", "threads", "device", "readings", "exploitability", "precision")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config, self.checkpoints = path / CONFIG_NAME, path / "checkpoints"
        self.bot, self.picture = path / "bot.onnx", path / "curve.png"

    @contextmanager
    def claimed(self, recipe: Recipe, resume: bool) -> Iterator[Checkpoint | None]:
        """Hold the folder for this recipe. Yields the checkpoint to go on from, if there is one."""
        with locked(self.path):
            self._require_room(resume)
            saved = self.latest()
            if saved:
                self._require_same(saved.recipe, recipe)  # config.yaml may have been edited since
            elif self.config.exists():
                self._require_same(Recipe.from_config(Config.read(self.config)), recipe)
            for folder in (self.path, self.checkpoints):
                for partial in folder.glob(".*.partial"):  # left by a kill
                    partial.unlink()
            write_whole(self.config, recipe.to_yaml().encode())
            yield saved

    def latest(self) -> Checkpoint | None:
        """The newest checkpoint that is whole."""
        for path in sorted(self.checkpoints.glob("step-*.npz"), reverse=True):
            try:
                return Checkpoint.read(path)
            except DamagedCheckpoint as error:
                warnings.warn(f"{error} Going back to before it.", stacklevel=2)
        return None

    def save(self, checkpoint: Checkpoint) -> None:
        checkpoint.write(self.checkpoints / f"step-{checkpoint.steps:014}.npz")
        write_tables(self.path, checkpoint.curve)

    def _require_room(self, resume: bool) -> None:
        if self.config.exists():
            if not resume:
                raise CardTennisError(f"{self.path} holds a run already. Add --resume, or choose another --out.")
            return
        for path in (self.bot, self.checkpoints, self.picture, self.path / WIN_RATES_NAME, self.path / READINGS_NAME):
            if path.exists():
                raise CardTennisError(f"{self.path} holds {path.name}, but no {CONFIG_NAME}. Choose another --out.")

    def _require_same(self, started: Recipe, asked: Recipe) -> None:
        if differences := started.differences(asked, ignoring=_MAY_CHANGE):
            raise CardTennisError(
                f"{self.path} was started with {'; '.join(differences)}. Put that back, or choose another --out."
            )


def find_checkpoint(path: Path) -> Checkpoint:
    """The checkpoint at a path, or the newest in a run's folder."""
    if path.is_file():
        if advice := {".zip": SB3_ADVICE, ".onnx": "It is a Bot already, and can be used as it is."}.get(path.suffix):
            raise CardTennisError(f"{path} is no checkpoint. {advice}")
        return Checkpoint.read(path)
    if checkpoint := RunFolder(path).latest():
        return checkpoint
    raise CardTennisError(
        f"{path} is no checkpoint, and holds none. Name champion, a run, or a file in its checkpoints/."
    )
