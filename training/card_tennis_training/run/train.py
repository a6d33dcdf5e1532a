"""The public `train`, and what it returns."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from card_tennis_agents.bot import Bot
from card_tennis_agents.files import AnyPath, require_writable
from card_tennis_env import Rules

from ..curves import Curve
from ..recipes.choice import as_changes, choose, nothing_to_resume
from ..recipes.config import CONFIG_NAME


@dataclass(frozen=True)
class Trained:
    """A finished run.

    `folder` holds its files, and `rules` are those that it was trained under. `steps` is how many it learned from.
    `cpu_seconds` counts the learning alone, without evaluations, files or the export. `curve` has its evaluations in
    order, each with `steps`, `cpu_seconds`, `point_win_rate` and `exploitability`.
    """

    folder: Path
    rules: Rules
    steps: int
    cpu_seconds: float | None
    curve: Curve

    @property
    def bot(self) -> Path:
        """The Bot's file."""
        return self.folder / "bot.onnx"

    @cached_property
    def agent(self) -> Bot:
        """The Bot, ready to play."""
        return Bot.read(self.bot)


def train(
    recipe: AnyPath | None = None,
    rules: Rules | None = None,
    out: AnyPath | None = None,
    *,
    resume: bool = False,
    minutes: float | None = None,
    on_progress: Callable[[float, Curve], None] = lambda share, curve: None,
    on_remark: Callable[[str], None] = lambda remark: None,
    **settings: Any,
) -> Trained:
    """Train a Bot into the folder `out`, which is by default runs/ and the recipe's name.

    `recipe` is a YAML file, the name of a shipped one, or "best", which picks the learner and its settings for the
    rules and the time. Without it, self-play PPO learns; or, with `resume`, the run's own settings hold. `rules`
    replaces the recipe's. Any setting or rule option is a keyword, and goes on top. `opponent` also takes an agent
    itself, which must then be given again to resume.

    `minutes` takes the place of `steps`: the learner is timed, and gets as many steps as fit.

    `on_progress` is called after each round, with the share that is done and the evaluations so far. `on_remark` is
    called with a sentence for each thing that was decided for you, such as which learner and why.
    """
    opponent = settings["opponent"] if hasattr(settings.get("opponent"), "act") else None
    changes = as_changes(rules, settings)
    chosen, folder, minutes, remark = choose(recipe, out, resume, changes, minutes)
    require_writable(folder)
    if not chosen.rules.classic:
        warnings.warn("Random mode is luck alone: there is nothing to learn, and every Bot plays alike.", stacklevel=2)

    from .folder import RunFolder  # torch takes seconds to load, so faulty settings are refused first
    from .loop import fitted, run_recipe

    RunFolder(folder).require_room(resume)
    if resume and not (folder / CONFIG_NAME).exists():
        warnings.warn(f"{nothing_to_resume(folder, CONFIG_NAME)} A new run starts.", stacklevel=2)
    if remark:
        on_remark(remark)
    if minutes:
        chosen = fitted(chosen, minutes, changes, opponent)
        first = f", after a first stage of {chosen.first_stage.steps:,}" if chosen.first_stage else ""
        on_remark(f"On this machine there is time for {chosen.steps:,} steps{first}.")
    end = run_recipe(chosen, folder, resume, on_progress, opponent)
    return Trained(folder, chosen.rules, end.steps, end.cpu_seconds, end.curve)
