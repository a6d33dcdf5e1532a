"""A run's folder: its config, checkpoints, curve and Bot."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from card_tennis_agents.files.output import write_whole
from card_tennis_agents.players.bot import SB3_ADVICE
from card_tennis_env import CardTennisError

from .checkpoint import Checkpoint, DamagedCheckpoint
from .config import Config
from .curve import CSV_NAME, write_csv
from .recipe import Recipe

_MAY_CHANGE = ("version", "steps", "checkpoint_every", "threads", "device")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder for this process alone. The system lets go of it however the process ends."""
    if folder.exists() and not folder.is_dir():
        raise CardTennisError(f"{folder} is a file. Name a folder for --out.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise CardTennisError(f"Another process is training in {folder}. Choose another --out.") from None
    with lock:
        yield


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config, self.bot, self.checkpoints = (folder / "config.yaml", folder / "bot.onnx", folder / "checkpoints")

    @contextmanager
    def claimed(self, recipe: Recipe, resume: bool) -> Iterator[None]:
        with locked(self.folder):
            self._check(recipe, resume)
            for folder in (self.folder, self.checkpoints):
                for partial in folder.glob(".*.partial"):  # left by a kill
                    partial.unlink()
            write_whole(self.config, recipe.to_yaml().encode())
            yield

    def latest(self, warn: Callable[[str], None]) -> Checkpoint | None:
        """The newest checkpoint that is whole."""
        for path in sorted(self.checkpoints.glob("step-*.npz"), reverse=True):
            try:
                return Checkpoint.read(path)
            except DamagedCheckpoint as error:
                warn(f"{error} Going back to before it.")
        return None

    def save(self, checkpoint: Checkpoint) -> None:
        checkpoint.write(self.checkpoints / f"step-{checkpoint.steps:014}.npz")
        write_csv(self.folder / CSV_NAME, checkpoint.curve)

    def _check(self, recipe: Recipe, resume: bool) -> None:
        if not any(path.exists() for path in (self.config, self.bot, self.checkpoints)):
            return
        if not resume:
            raise CardTennisError(f"{self.folder} holds a run already. Add --resume, or choose another --out.")
        if not self.config.exists():
            raise CardTennisError(f"{self.folder} has no config.yaml, so it cannot go on. Choose another --out.")
        old, new = Recipe.from_config(Config.read(self.config)).flat, recipe.flat
        if changed := [name for name in old if old[name] != new[name] and name not in _MAY_CHANGE]:
            differences = "; ".join(f"{name}={old[name]}, not {new[name]}" for name in changed)
            raise CardTennisError(f"{self.folder} was started with {differences}. Choose another --out.")


def find_checkpoint(path: Path, warn: Callable[[str], None]) -> Checkpoint:
    """The checkpoint at a path, or the newest in a run's folder."""
    if path.is_file():
        if advice := {".zip": SB3_ADVICE, ".onnx": "It is a Bot already, and can be used as it is."}.get(path.suffix):
            raise CardTennisError(f"{path} is no checkpoint. {advice}")
        return Checkpoint.read(path)
    if checkpoint := Run(path).latest(warn):
        return checkpoint
    raise CardTennisError(
        f"{path} is no checkpoint, and holds none. Name champion, a run, or a file in its checkpoints/."
    )
