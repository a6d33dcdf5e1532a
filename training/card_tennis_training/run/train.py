"""The public `train`."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from card_tennis_agents.files.paths import AnyPath, require_writable
from card_tennis_agents.players.bot import Bot
from card_tennis_env import Rules

from ..curves.readings import Curve
from ..recipes.choice import as_changes, choose


@dataclass(frozen=True)
class Trained:
    """A finished run."""

    folder: Path
    rules: Rules
    steps: int
    cpu_seconds: float | None  # of learning alone: readings, files and the export are left out
    curve: Curve

    @property
    def bot(self) -> Path:
        return self.folder / "bot.onnx"

    @cached_property
    def agent(self) -> Bot:
        return Bot.read(self.bot)


def train(
    recipe: AnyPath | None = None,
    rules: Rules | None = None,
    out: AnyPath | None = None,
    *,
    resume: bool = False,
    on_progress: Callable[[float, Curve], None] = lambda share, curve: None,
    **settings: Any,
) -> Trained:
    """Train a Bot into the folder `out`, which is by default runs/ and the recipe's name.

    `recipe` is a YAML file or the name of a shipped one. Without it, the rules choose; or, with `resume`, the run's
    own settings hold. `rules` replaces the recipe's. Any setting or rule option is a keyword, and goes on top.
    """
    chosen, folder = choose(recipe, out, resume, as_changes(rules, settings))
    require_writable(folder)
    if not chosen.rules.classic:
        warnings.warn("Random mode is luck alone: there is nothing to learn, and every Bot plays alike.", stacklevel=2)

    from .loop import run_recipe  # torch takes seconds to load, so faulty settings are refused first

    end = run_recipe(chosen, folder, resume, on_progress)
    return Trained(folder, chosen.rules, end.steps, end.cpu_seconds, end.curve)
