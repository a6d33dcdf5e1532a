"""A run's folder: its config, checkpoints, curves and Bot."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from card_tennis_agents.files.output import write_whole
from card_tennis_env import CardTennisError

from ..curves.table import READINGS_NAME, write_readings
from ..recipes.config import Config
from ..recipes.finding import CONFIG_NAME
from ..recipes.recipe import Recipe
from .checkpoint import PACKAGE_VERSION, Checkpoint, DamagedCheckpoint
from .lock import locked

# The settings that may change on resuming. Only the second kind can change what is learned.
_HARMLESS = ("version", "checkpoint_every", "readings", "exploitability", "precision")
_ALLOWED = (*_HARMLESS, "steps", "threads", "device")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config, self.checkpoints = path / CONFIG_NAME, path / "checkpoints"
        self.bot, self.picture = path / "bot.onnx", path / "curve.png"

    @contextmanager
    def claimed(self, recipe: Recipe, resume: bool) -> Iterator[Checkpoint | None]:
        """Hold the folder for this recipe. Yields the checkpoint to go on from, if there is one."""
        with locked(self.path):
            self.require_room(resume)
            if saved := self.latest():
                saved = self._resumed(saved, recipe)  # config.yaml may have been edited since
            elif self.config.exists():
                self._require_same(Recipe.from_config(Config.read(self.config)), recipe)
            for folder in (self.path, self.checkpoints):
                for partial in folder.glob(".*.partial"):  # left by a kill
                    partial.unlink()
            self.write_config(recipe, saved.changed_on_resuming if saved else ())
            yield saved

    def write_config(self, recipe: Recipe, changed_on_resuming: tuple[str, ...]) -> None:
        notes = [f"Written by Card Tennis {PACKAGE_VERSION}."]
        notes += [f"This file may not repeat the run exactly: {change}." for change in changed_on_resuming]
        write_whole(self.config, "".join([recipe.to_yaml(), *(f"# {note}\n" for note in notes)]).encode())

    def latest(self) -> Checkpoint | None:
        """Return the newest checkpoint that is whole."""
        for path in sorted(self.checkpoints.glob("step-*.npz"), reverse=True):
            try:
                return Checkpoint.read(path)
            except DamagedCheckpoint as error:
                warnings.warn(f"{error} Going back to before it.", stacklevel=2)
        return None

    def save(self, checkpoint: Checkpoint) -> Path:
        """Write the checkpoint and its readings, and return the checkpoint's file."""
        path = self.checkpoints / f"step-{checkpoint.steps:014}.npz"
        checkpoint.write(path)
        write_readings(self.path, checkpoint.curve)
        return path

    def require_room(self, resume: bool) -> None:
        if self.config.exists():
            if not resume:
                raise CardTennisError(f"{self.path} holds a run already. Add --resume, or choose another --out.")
            return
        for path in (self.bot, self.checkpoints, self.picture, self.path / READINGS_NAME):
            if path.exists():
                raise CardTennisError(f"{self.path} holds {path.name}, but no {CONFIG_NAME}. Choose another --out.")

    def _resumed(self, saved: Checkpoint, asked: Recipe) -> Checkpoint:
        self._require_same(saved.recipe, asked)
        changed = saved.changed_on_resuming
        if differences := saved.recipe.differences(asked, ignoring=_HARMLESS):
            change = f"up to step {saved.steps:,} it had {'; '.join(differences)}"
            warnings.warn(f"{self.config} may not repeat this run exactly: {change}.", stacklevel=2)
            changed += (change,)
        return replace(saved, recipe=asked, changed_on_resuming=changed)

    def _require_same(self, started: Recipe, asked: Recipe) -> None:
        if differences := started.differences(asked, ignoring=_ALLOWED):
            way_out = f"Put that back, or choose another --out. With no recipe named, --resume reads {CONFIG_NAME}."
            raise CardTennisError(f"{self.path} was started with {'; '.join(differences)}. {way_out}")


def find_checkpoint(path: Path) -> Checkpoint:
    """Return the checkpoint at a path, or the newest in a run's folder."""
    if checkpoint := Checkpoint.read(path) if path.is_file() else RunFolder(path).latest():
        return checkpoint
    raise CardTennisError(
        f"{path} is no checkpoint, and holds none. Name champion, a run, or a file in its checkpoints/."
    )
