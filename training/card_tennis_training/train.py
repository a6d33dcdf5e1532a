"""The training loop."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from card_tennis_agents import evaluate, load
from card_tennis_agents.files.output import write_whole
from card_tennis_env import CardTennisError

from .checkpoint import Checkpoint
from .curve import Reading, plot
from .export import checkpoint_model, load_bot_weights
from .network import Network, NetworkPolicy
from .ppo.learner import Learner
from .recipe import Recipe
from .run import Run

_READINGS, _FEWEST_STEPS_BETWEEN = 40, 500_000  # of the strength, in a run
_READING_PRECISION = 0.003


def train(
    recipe: Recipe,
    folder: Path,
    *,
    resume: bool = False,
    on_progress: Callable[[Checkpoint], None] = lambda checkpoint: None,
    warn: Callable[[str], None] = print,
) -> Path:
    """Learn, export the Bot, and return its path. If interrupted, save the last whole round first."""
    run = Run(folder)
    fresh = not any(run.checkpoints.glob("*.npz"))
    learner = make_learner(recipe, load_start=fresh and not recipe.earlier_stage)
    with run.claimed(recipe, resume):
        saved = run.latest(warn)
        if saved:
            learner.restore(saved.arrays)
        elif recipe.start_from:
            stage = recipe.earlier_stage
            start = stage and train(stage, folder / "start", resume=True, on_progress=on_progress, warn=warn)
            load_bot_weights(learner.network, str(start or recipe.start_from))
        now = Checkpoint(recipe, saved.steps if saved else 0, saved.curve if saved else (), learner.state())
        saved_steps = now.steps
        on_progress(now)
        try:
            with SummaryWriter(str(folder / "tensorboard"), purge_step=now.steps + 1) as log:
                while now.steps < recipe.steps:
                    now = _one_round(learner, now, log)
                    if now.steps // recipe.checkpoint_every > saved_steps // recipe.checkpoint_every:
                        run.save(now)
                        saved_steps = now.steps
                    on_progress(now)
        except KeyboardInterrupt:
            run.save(now)
            raise
        run.save(now)
        write_whole(run.bot, checkpoint_model(now))
        if now.curve:
            plot(folder / "curve.png", {folder.resolve().name: [now.curve]})
    return run.bot


def make_learner(recipe: Recipe, load_start: bool = True) -> Learner:
    """`load_start` is off where the Bot to start from is not made yet, or is no longer needed."""
    torch.set_num_threads(recipe.threads)
    torch.set_flush_denormal(True)  # the chance of a hopeless shot gets that small, and is then slow to add up
    network = Network(recipe.rules, recipe.hidden, recipe.seed)
    if recipe.start_from and load_start:
        load_bot_weights(network, recipe.start_from)
    return Learner(recipe, network.to(_device(recipe.device)))


def _one_round(learner: Learner, before: Checkpoint, log: SummaryWriter) -> Checkpoint:
    recipe, curve = before.recipe, before.curve
    generator = np.random.default_rng([recipe.seed, before.steps])
    learned, figures = learner.learn(before.steps / recipe.steps, generator)
    steps = before.steps + learned
    gap = max(recipe.steps // _READINGS, _FEWEST_STEPS_BETWEEN)
    if not curve or steps >= min(curve[-1].steps + gap, recipe.steps):
        rules = recipe.rules.replace(match="set")
        agents = NetworkPolicy(learner.network), load("heuristic", rules)
        strength = evaluate(*agents, rules, seed=steps, precision=_READING_PRECISION, matches=0).point_win_rate
        curve += (Reading(steps, *strength),)
        figures["point_win_rate"] = strength.value
    for name, figure in figures.items():
        log.add_scalar(name, figure, steps)
    return Checkpoint(recipe, steps, curve, learner.state())


def _device(name: str) -> str:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        return next(device for device, there in present.items() if there)
    if not present[name]:
        raise CardTennisError(f"torch finds no {name} device here. Use --device cpu, or auto.")
    return name
