"""The public `sweep`: a folder of runs, and their ranking."""

import json
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from card_tennis_agents import Estimate
from card_tennis_agents.files.output import csv_bytes, write_whole
from card_tennis_agents.files.paths import AnyPath, user_path
from card_tennis_env import CardTennisError, Rules

from ..recipes.config import Config
from ..recipes.finding import CONFIG_NAME, RUNS, find_config, read_config, warn_of_a_fresh_start
from ..recipes.keywords import as_changes
from ..recipes.recipe import Recipe
from .cluster import ray_cluster
from .plan import Trial, plan
from .tune import RESULT_NAME, train_all

_BOT_NAME, _TABLE_NAME, _PLAN_NAME = "bot.onnx", "results.csv", "sweep.json"


class RankedTrial(NamedTuple):
    settings: dict[str, Any]  # those that the sweep varies
    runs: dict[Path, Estimate]  # each seed's share of points against heuristic

    @property
    def mean(self) -> float:
        return fmean(rate.value for rate in self.runs.values())


class Swept(NamedTuple):
    """A finished sweep."""

    folder: Path
    trials: list[RankedTrial]  # the best first

    @property
    def bot(self) -> Path:
        """The best trial's best run."""
        return self.folder / _BOT_NAME

    @property
    def table(self) -> Path:
        return self.folder / _TABLE_NAME


def sweep(
    recipe: AnyPath,
    rules: Rules | None = None,
    out: AnyPath | None = None,
    *,
    resume: bool = False,
    address: str | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
    **settings: Any,
) -> Swept:
    """Train each run that a recipe's `sweep:` section stands for with Ray Tune, and rank the trials.

    The arguments are `train`'s. `address` joins a Ray cluster; without it, one starts on loopback.
    """
    path = find_config(recipe)
    folder = RUNS / path.stem if out is None else user_path(out)
    trials = plan(read_config(path).updated(as_changes(rules, settings)))
    for package in ("ray", "torch"):  # said before anything is written; Ray's import must wait for its settings
        if not find_spec(package):
            raise ModuleNotFoundError(name=package)
    from ..run.lock import locked

    runs_by_trial = [_runs(folder, number, trial) for number, trial in enumerate(trials, 1)]
    runs = {run: one for of_a_trial in runs_by_trial for run, one in of_a_trial.items()}

    def waiting() -> dict[Path, Recipe]:
        return {run: one for run, one in runs.items() if not (run / RESULT_NAME).exists()}

    with locked(folder):
        _claim(folder, runs, resume)
        if waiting():
            with ray_cluster(address):
                train_all(waiting(), folder, lambda: on_progress(1 - len(waiting()) / len(runs)))
        outcomes = [
            RankedTrial(trial.settings, {run: _result(run) for run in of_a_trial})
            for trial, of_a_trial in zip(trials, runs_by_trial, strict=True)
        ]
        swept = Swept(folder, sorted(outcomes, key=lambda outcome: -outcome.mean))
        _write_ranking(swept)
    return swept


def _runs(folder: Path, number: int, trial: Trial) -> dict[Path, Recipe]:
    return {folder / f"trial-{number}-seed-{recipe.seed}": recipe for recipe in trial.recipes}


def _claim(folder: Path, runs: dict[Path, Recipe], resume: bool) -> None:
    path = folder / _PLAN_NAME
    if not path.exists():
        for name in (_BOT_NAME, _TABLE_NAME, CONFIG_NAME):
            if (folder / name).exists():
                raise CardTennisError(f"{folder} holds {name} already, but no sweep. Choose another --out.")
        if resume:
            warn_of_a_fresh_start(folder, _PLAN_NAME)
        recipes = [recipe.settings for recipe in runs.values()]
        write_whole(path, json.dumps({"version": 1, "recipes": recipes}, indent=1).encode())
    elif not resume:
        raise CardTennisError(f"{folder} holds a sweep already. Add --resume, or choose another --out.")
    else:
        _require_same(path, runs)


def _require_same(path: Path, runs: dict[Path, Recipe]) -> None:
    try:
        started = [Recipe.from_config(Config(old)) for old in json.loads(path.read_bytes())["recipes"]]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise CardTennisError(f"{path} is damaged. Delete it, and run this command again.") from None
    another = f"{path.parent} was started from another config"
    if len(started) != len(runs):
        raise CardTennisError(f"{another}, of {len(started)} runs and not {len(runs)}. Choose another --out.")
    for old, (run, new) in zip(started, runs.items(), strict=True):
        if differences := old.differences(new):
            raise CardTennisError(f"{another}: {run.name} has {'; '.join(differences)}. Choose another --out.")


def _result(run: Path) -> Estimate:
    try:
        return Estimate(*map(float, json.loads((run / RESULT_NAME).read_bytes())))
    except (TypeError, ValueError):
        raise CardTennisError(f"{run / RESULT_NAME} is damaged. Delete it, and add --resume.") from None


def _write_ranking(swept: Swept) -> None:
    best = swept.trials[0]
    header = ["rank", "run", *best.settings, "point_win_rate", "ci95_low", "ci95_high"]
    rows = [
        [rank, run.name, *outcome.settings.values(), *rate]
        for rank, outcome in enumerate(swept.trials, 1)
        for run, rate in outcome.runs.items()
    ]
    write_whole(swept.table, csv_bytes([header, *rows]))
    best_run = max(best.runs, key=lambda run: best.runs[run].value)
    write_whole(swept.bot, (best_run / _BOT_NAME).read_bytes())
