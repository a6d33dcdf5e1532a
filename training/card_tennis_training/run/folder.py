"""A run's folder: its checkpoints, which pickle nothing, when they are saved, and what may change on resuming."""

import io
import json
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from time import monotonic
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock, Timeout

from card_tennis_agents.bot import facts_of_our_network
from card_tennis_agents.files import require_writable, write_whole
from card_tennis_env import CardTennisError
from card_tennis_env.agent import require_same_cards

from ..curves import CURVE_FILE, Curve, CurvePoint, write_curve
from ..exports.bot_file import bot_model
from ..network import Network
from ..recipes.config import CONFIG_NAME, Config
from ..recipes.recipe import MAY_CHANGE, Recipe
from ..tensors import Arrays, load_weights, torch_settings, within

FORMAT_VERSION = 2
PACKAGE_VERSION = version("card-tennis")
_SECONDS_BETWEEN_SAVES = 60
_SAVES_BY_CLOCK_KEPT = 2  # the older one is used if the newer is damaged
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _DamagedCheckpoint(CardTennisError):
    """A file that is not whole. An earlier checkpoint may be used instead."""


@dataclass(frozen=True)
class Checkpoint:
    """A run after a whole round: all that it needs to go on, or to become a Bot."""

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
            "curve": [evaluation[:-1] for evaluation in self.curve],
            "set_win_rates": [evaluation.set_win_rate for evaluation in self.curve],  # apart, as older files lack them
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
        except CardTennisError as error:  # the file is sound, so no earlier one may be used instead
            raise CardTennisError(f"{path} cannot be opened by Card Tennis {PACKAGE_VERSION}. {error}") from None
        except (AttributeError, EOFError, KeyError, NotImplementedError, OSError, TypeError, ValueError, BadZipFile):
            raise _DamagedCheckpoint(f"{path} is cut off, damaged, or not a checkpoint.") from None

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
        curve = tuple(map(CurvePoint.from_json, header["curve"], header["set_win_rates"]))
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
    header = {"changed_on_resuming": [], "set_win_rates": [None] * len(header["curve"]), **header}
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


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder for this process alone. The system lets go of it however the process ends."""
    require_writable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise CardTennisError(f"Another process is training in {folder}. Choose another --out.") from None
    with lock:
        yield


class RunFolder:
    """The files of one run. The folder need not exist yet."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config, self.checkpoints = path / CONFIG_NAME, path / "checkpoints"
        self.bot, self.picture = path / "bot.onnx", path / "curve.png"

    @contextmanager
    def claimed(self, recipe: Recipe, resume: bool) -> Iterator[Checkpoint | None]:
        """Hold the folder for this recipe. Yields the checkpoint to go on from, as it was saved, if there is one."""
        with locked(self.path):
            self.require_room(resume)
            if saved := self.latest():
                self._require_same(saved.recipe, recipe)  # config.yaml may have been edited since
            else:
                if self.config.exists():
                    self._require_same(Recipe.from_config(Config.read(self.config)), recipe)
                self.write_config(recipe)
            for folder in (self.path, self.checkpoints):
                for partial in folder.glob(".*.partial"):  # left by a kill
                    partial.unlink()
            yield saved

    def write_config(self, recipe: Recipe, changed_on_resuming: tuple[str, ...] = ()) -> None:
        notes = [f"Written by Card Tennis {PACKAGE_VERSION}."]
        notes += [f"This file may not repeat the run exactly: {change}." for change in changed_on_resuming]
        write_whole(self.config, "".join([recipe.to_yaml(), *(f"# {note}\n" for note in notes)]).encode())

    def latest(self) -> Checkpoint | None:
        """Return the newest checkpoint that is whole."""
        for path in sorted(self.checkpoints.glob("step-*.npz"), reverse=True):
            try:
                return Checkpoint.read(path)
            except _DamagedCheckpoint as error:
                warnings.warn(f"{error} Going back to before it.", stacklevel=2)
        return None

    def save(self, checkpoint: Checkpoint) -> Path:
        """Write the checkpoint and its evaluations, and return the checkpoint's file."""
        path = self.checkpoints / f"step-{checkpoint.steps:014}.npz"
        checkpoint.write(path)
        write_curve(self.path, checkpoint.curve)
        return path

    def require_room(self, resume: bool) -> None:
        """Raise if training here would write over a run that is not resumed, or over a file of the user's."""
        if self.config.exists():
            if not resume:
                raise CardTennisError(f"{self.path} holds a run already. Add --resume, or choose another --out.")
            return
        for path in (self.bot, self.checkpoints, self.picture, self.path / CURVE_FILE):
            if path.exists():
                raise CardTennisError(f"{self.path} holds {path.name}, but no {CONFIG_NAME}. Choose another --out.")

    def _require_same(self, started: Recipe, asked: Recipe) -> None:
        if differences := started.differences(asked, ignoring=MAY_CHANGE):
            way_out = f"Put that back, or choose another --out. With no recipe named, --resume reads {CONFIG_NAME}."
            raise CardTennisError(f"{self.path} was started with {'; '.join(differences)}. {way_out}")


def find_checkpoint(path: Path) -> Checkpoint:
    """Return the checkpoint at a path, or the newest in a run's folder."""
    if checkpoint := Checkpoint.read(path) if path.is_file() else RunFolder(path).latest():
        return checkpoint
    raise CardTennisError(
        f"{path} is no checkpoint, and holds none. Name champion, a run, or a file in its checkpoints/."
    )


class Autosave:
    """Saves the latest round whenever that is due, and on leaving the `with` block in any way.

    On a signal to stop it saves first, and then lets the signal do what it would have done. The save needs no
    terminal, which is gone by the time of a SIGHUP.
    """

    def __init__(self, run: RunFolder, start: Checkpoint) -> None:
        self._run, self._latest = run, start
        self._saved_at = monotonic()
        self._saved_by_clock: list[Path] = []
        self._handlers: dict[int, Any] = {}  # the caller's own

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():  # no other may set a handler
            handlers = {number: signal.getsignal(number) for number in _STOP_SIGNALS}
            # One that is ignored, as under nohup, stays so. None is a handler that Python could not put back.
            self._handlers = {number: old for number, old in handlers.items() if old not in (signal.SIG_IGN, None)}
        self._handle_signals_with(self._stop)
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._save()
        finally:
            self._restore_handlers()
        if self._finished:
            self._prune(kept=0)

    def update(self, checkpoint: Checkpoint) -> None:
        """Take the state after another round, and save it if that is due."""
        before, self._latest = self._latest, checkpoint
        every = checkpoint.recipe.checkpoint_every
        if checkpoint.steps // every > before.steps // every:
            self._save()
        elif monotonic() - self._saved_at >= _SECONDS_BETWEEN_SAVES and not self._finished:
            self._saved_by_clock.append(self._save())
            self._prune(kept=_SAVES_BY_CLOCK_KEPT)

    @property
    def _finished(self) -> bool:
        return self._latest.steps >= self._latest.recipe.steps

    def _save(self) -> Path:
        self._saved_at = monotonic()
        return self._run.save(self._latest)

    def _prune(self, kept: int) -> None:
        while len(self._saved_by_clock) > kept:
            self._saved_by_clock.pop(0).unlink(missing_ok=True)

    def _stop(self, number: int, _frame: object) -> None:
        self._handle_signals_with(signal.SIG_IGN)  # a closing terminal often sends two
        try:
            self._save()
        finally:
            self._restore_handlers()
            signal.raise_signal(number)

    def _handle_signals_with(self, handler: Any) -> None:
        for number in self._handlers:
            signal.signal(number, handler)

    def _restore_handlers(self) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
