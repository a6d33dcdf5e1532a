"""The training loop: starting or resuming a learner, logging each round, and fitting the steps to the time."""

import io
import os
import time
import warnings
from collections.abc import Callable, Container
from dataclasses import replace
from pathlib import Path
from time import monotonic

import torch
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from card_tennis_agents.files import write_whole
from card_tennis_env import Agent, CardTennisError

from ..actor_critic import ActorCriticLearner
from ..curves import MEASURES, Curve, with_any_evaluation_due
from ..exports.bot_file import require_exporter
from ..network import Network, NetworkPolicy, load_bot_weights
from ..plots import plot
from ..ppo.learner import OPPONENTS_PLAY, PPOLearner
from ..recipes.config import FIRST_STAGE_NAME
from ..recipes.recipe import HARMLESS, OWN_OPPONENTS, Recipe
from ..tensors import torch_settings
from ..tree_learner.learner import TreeLearner
from .folder import Autosave, Checkpoint, RunFolder

Learner = PPOLearner | TreeLearner | ActorCriticLearner
OnRound = Callable[[float, Curve], None]
_TRIAL_SHARE, _LONGEST_TRIAL = 0.03, 15  # of the time, and in seconds: a longer trial is truer, and leaves less


class TensorBoardLog:
    """An event file, written at once. `SummaryWriter` writes from a thread, where a full disk is a traceback."""

    def __init__(self, folder: Path, first_step: int) -> None:
        folder.mkdir(exist_ok=True)
        self._path = folder / f"events.out.tfevents.{time.time():.6f}.{os.getpid()}"
        # A new start hides what an earlier try logged from that step on.
        start = Event(step=first_step, session_log=SessionLog(status=SessionLog.START))
        self._append(Event(file_version="brain.Event:2"), start)

    def add(self, step: int, figures: dict[str, float]) -> None:
        values = [Summary.Value(tag=name, simple_value=figure) for name, figure in figures.items()]
        self._append(Event(step=step, summary=Summary(value=values)))

    def _append(self, *events: Event) -> None:
        records = io.BytesIO()
        for event in events:
            event.wall_time = time.time()
            RecordWriter(records).write(event.SerializeToString())
        try:
            with self._path.open("ab") as file:
                file.write(records.getvalue())
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from error


def run_recipe(
    recipe: Recipe, folder: Path, resume: bool, on_progress: OnRound = lambda *_: None, opponent: Agent | None = None
) -> Checkpoint:
    """Learn, and export the Bot. However the learning stops, its last whole round is saved."""
    require_exporter()
    run = RunFolder(folder)
    # A faulty start is refused before anything is written. A run that goes on has no more need of it.
    fresh = not any(run.checkpoints.glob("*.npz"))
    if fresh and recipe.first_stage and not (folder / FIRST_STAGE_NAME).exists():
        make_learner(recipe.first_stage)
    learner = make_learner(recipe, load_start=fresh, opponent=opponent)
    with run.claimed(recipe, resume) as saved, torch_settings(recipe.threads):
        start = _resume(learner, saved, run) if saved else _start(learner, run, on_progress)
        run.write_config(recipe, start.changed_on_resuming)
        end = _learn(learner, start, run, on_progress)
        try:
            write_whole(run.bot, end.bot_file())
        except CardTennisError as error:
            raise CardTennisError(f"{error} The training is kept: card-tennis export {folder} tries again.") from error
        if end.curve:
            plot(folder, run.picture)
    return end


def _start(learner: Learner, run: RunFolder, on_progress: OnRound) -> Checkpoint:
    """Train any first stage, and return the checkpoint of step 0."""
    recipe, bot, changed = learner.recipe, learner.recipe.start_from, list[str]()
    if recipe.first_stage:
        stage = RunFolder(run.path / FIRST_STAGE_NAME)
        end = run_recipe(recipe.first_stage, stage.path, True, on_progress)
        bot, changed = str(stage.bot), [f"in its first stage, {change}" for change in end.changed_on_resuming]
    if bot:
        load_bot_weights(learner.network, bot)
    return Checkpoint(recipe, 0, 0.0, (), learner.state(), tuple(changed))


def _resume(learner: Learner, saved: Checkpoint, run: RunFolder) -> Checkpoint:
    """Restore the learner. Return the checkpoint, with each new reason why its recipe may not repeat the run."""
    learner.restore(saved.arrays)
    recipe, changes = learner.recipe, []
    if differences := saved.recipe.differences(recipe, ignoring=HARMLESS):
        changes.append(f"up to step {saved.steps:,} it had {'; '.join(differences)}")
    if isinstance(learner, PPOLearner) and saved.steps < recipe.steps:
        if not learner.resumes_exactly:
            changes.append(f"at step {saved.steps:,} its matches began anew, as its opponent cannot be saved")
        elif recipe.opponent not in OWN_OPPONENTS and OPPONENTS_PLAY not in saved.arrays:
            changes.append(f"up to step {saved.steps:,} it met an earlier version's {recipe.opponent}")
    for change in changes:
        warnings.warn(f"{run.config} may not repeat this run exactly: {change}.", stacklevel=2)
    return replace(saved, recipe=recipe, changed_on_resuming=(*saved.changed_on_resuming, *changes))


def _learn(learner: Learner, now: Checkpoint, run: RunFolder, on_progress: OnRound) -> Checkpoint:
    total, log = now.recipe.steps, TensorBoardLog(run.path / "tensorboard", now.steps + 1)
    with Autosave(run, now) as autosave:
        on_progress(min(now.steps / total, 1), now.curve)
        while now.steps < total:
            now = _one_round(learner, now, log)
            autosave.update(now)
            on_progress(min(now.steps / total, 1), now.curve)
    return now


def _one_round(learner: Learner, before: Checkpoint, log: TensorBoardLog) -> Checkpoint:
    started = time.process_time()
    steps, figures = learner.learn(before.steps)
    arrays = learner.state()
    cpu_seconds = None if before.cpu_seconds is None else before.cpu_seconds + time.process_time() - started

    curve = with_any_evaluation_due(before.curve, NetworkPolicy(learner.network), before.recipe, steps, cpu_seconds)
    for evaluation in curve[len(before.curve) :]:
        figures |= {measure: found.value for measure in MEASURES if (found := getattr(evaluation, measure))}
    log.add(steps, figures)
    return replace(before, steps=steps, cpu_seconds=cpu_seconds, curve=curve, arrays=arrays)


def make_learner(recipe: Recipe, load_start: bool = True, opponent: Agent | None = None) -> Learner:
    """Make the recipe's learner. `load_start` gives it the weights of the Bot to start from, if that exists yet."""
    with torch_settings(recipe.threads):  # the first weights depend on the number of threads
        network = Network.of(recipe)
        if recipe.start_from and load_start and not recipe.first_stage:
            load_bot_weights(network, recipe.start_from)
        if recipe.learner == "tree":
            return TreeLearner(recipe, network)
        network.to(_device(recipe.device))
        if recipe.learner == "actor_critic":
            return ActorCriticLearner(recipe, network)
        return PPOLearner(recipe, network, opponent)


def _device(name: str) -> str:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    for device in {"auto": ("cuda", "mps", "cpu"), "gpu": ("cuda", "mps")}.get(name, (name,)):
        if present[device]:
            return device
    raise CardTennisError(f"torch finds no {name} device here. Use --device cpu, or auto.")


def fitted(recipe: Recipe, minutes: float, given: Container[str], opponent: Agent | None) -> Recipe:
    """Return the recipe, stretched or shrunk so that this call and its learning take about that long.

    The lengths in `given`, such as "first_stage.steps", are the user's, and stay. The learners that are timed are
    thrown away: the run starts afresh, so that the steps alone repeat it.
    """
    started, first = monotonic(), recipe.first_stage
    trial = min(_TRIAL_SHARE * 60 * minutes, _LONGEST_TRIAL) / (2 if first else 1)
    for_the_first = first.steps * _seconds_for_a_step(first, trial) if first else 0
    for_the_rest = recipe.steps * _seconds_for_a_step(recipe, trial, opponent)
    left = max(60 * minutes - (monotonic() - started), 0)

    if "first_stage.steps" not in given or not first:
        factor = left / (for_the_first + for_the_rest)
        first = first and _stretched(first, factor, keep_fine_tuning="first_stage.fine_tune_steps" in given)
    elif for_the_first < left:
        factor = (left - for_the_first) / for_the_rest
    else:
        problem = f"The first stage's {first.steps:,} steps take about {for_the_first / 60:.2g} minutes here"
        raise CardTennisError(f"{problem}, which leaves the second none. Give more minutes, or shorten it.")
    second = _stretched(recipe, factor, keep_fine_tuning="fine_tune_steps" in given)
    return second.model_copy(update={"first_stage": first})


def _stretched(stage: Recipe, factor: float, keep_fine_tuning: bool) -> Recipe:
    """Return one stage, this many times as long, in whole rounds."""
    rounds = max(round(stage.steps * factor / stage.round_steps), 1)
    fine_tune_steps = stage.fine_tune_steps if keep_fine_tuning else round(stage.fine_tune_steps * factor)
    return stage.model_copy(update={"steps": rounds * stage.round_steps, "fine_tune_steps": fine_tune_steps})


def _seconds_for_a_step(recipe: Recipe, trial_seconds: float, opponent: Agent | None = None) -> float:
    learner, halfway, steps = make_learner(recipe, opponent=opponent), recipe.steps // 2, 0
    with torch_settings(recipe.threads):
        learner.learn(0)  # which is slow, as it loads compiled code
        started = monotonic()
        while not steps or monotonic() - started < trial_seconds:
            steps += learner.learn(halfway)[0] - halfway
    return (monotonic() - started) / steps
