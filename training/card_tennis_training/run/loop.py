"""The training loop."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from card_tennis_agents.files.output import write_whole
from card_tennis_env import Agent, CardTennisError

from ..curves.picture import plot
from ..curves.readings import Curve, with_any_reading_due
from ..exports.onnx_model import require_exporter
from ..exports.weights import load_bot_weights
from ..networks.network import NetworkPolicy
from ..networks.settings import torch_settings
from ..recipes.finding import FIRST_STAGE_NAME
from ..recipes.recipe import Recipe
from .autosave import Autosave
from .board import TensorBoardLog
from .checkpoint import Checkpoint
from .folder import RunFolder
from .setup import Learner, make_learner

OnRound = Callable[[float, Curve], None]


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
        if saved:
            learner.restore(saved.arrays)
        start = saved or _start(learner, run, on_progress)
        end = _learn(learner, start, run, on_progress)
        try:
            write_whole(run.bot, end.bot_file())
        except CardTennisError as error:
            raise CardTennisError(f"{error} The training is kept: card-tennis export {folder} tries again.") from error
        if end.curve:
            plot(folder, run.picture)
    return end


def _start(learner: Learner, run: RunFolder, on_progress: OnRound) -> Checkpoint:
    recipe, bot, changed = learner.recipe, learner.recipe.start_from, list[str]()
    if recipe.first_stage:
        stage = RunFolder(run.path / FIRST_STAGE_NAME)
        end = run_recipe(recipe.first_stage, stage.path, True, on_progress)
        bot, changed = str(stage.bot), [f"in its first stage, {change}" for change in end.changed_on_resuming]
        run.write_config(recipe, tuple(changed))
    if bot:
        load_bot_weights(learner.network, bot)
    return Checkpoint(recipe, 0, 0.0, (), learner.state(), tuple(changed))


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

    curve = with_any_reading_due(before.curve, NetworkPolicy(learner.network), before.recipe, steps, cpu_seconds)
    for reading in curve[len(before.curve) :]:
        figures["point_win_rate"] = reading.point_win_rate.value
        if reading.exploitability:
            figures["exploitability"] = reading.exploitability.value
    log.add(steps, figures)
    return replace(before, steps=steps, cpu_seconds=cpu_seconds, curve=curve, arrays=arrays)
