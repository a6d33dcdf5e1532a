"""Running a sweep with Ray Tune, and ranking what it trained."""

import json
import logging
import os
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from card_tennis_agents import Estimate, evaluate, load
from card_tennis_agents.files.output import csv_bytes, write_whole
from card_tennis_env import CardTennisError

from ..config import Config
from ..recipe import Recipe
from ..run import locked
from .cluster import ray_cluster
from .plan import Trial

_RESULT, _RETRIES, _PRECISION = "result.json", 3, 0.001


class Outcome(NamedTuple):
    settings: dict[str, Any]
    runs: dict[Path, Estimate]  # each seed's share of points against heuristic

    @property
    def mean(self) -> float:
        return fmean(rate.value for rate in self.runs.values())


def sweep(
    trials: list[Trial], folder: Path, *, resume: bool, address: str | None, on_progress: Callable[[float], None]
) -> list[Outcome]:
    """Train what is not trained yet. Leave results.csv and the best Bot, and return the trials, best first."""
    runs = {path: recipe for number, trial in enumerate(trials) for path, recipe in _runs(folder, number, trial)}
    with locked(folder):
        _claim(folder, [recipe.settings for recipe in runs.values()], resume)
        if waiting := {path: recipe for path, recipe in runs.items() if not (path / _RESULT).exists()}:
            with ray_cluster(address):
                _tune(waiting, folder, lambda: on_progress(fmean((path / _RESULT).exists() for path in runs)))
        outcomes = [
            Outcome(trial.settings, {path: _result(path) for path, _ in _runs(folder, number, trial)})
            for number, trial in enumerate(trials)
        ]
        outcomes.sort(key=lambda outcome: -outcome.mean)
        header = ["rank", "run", *trials[0].settings, "point_win_rate", "ci95_low", "ci95_high"]
        rows = [
            [rank, path.name, *outcome.settings.values(), *rate]
            for rank, outcome in enumerate(outcomes, 1)
            for path, rate in outcome.runs.items()
        ]
        write_whole(folder / "results.csv", csv_bytes([header, *rows]))
        best = max(outcomes[0].runs.items(), key=lambda run: run[1].value)[0]
        write_whole(folder / "bot.onnx", (best / "bot.onnx").read_bytes())
    return outcomes


def _runs(folder: Path, number: int, trial: Trial) -> list[tuple[Path, Recipe]]:
    return [(folder / f"trial-{number + 1}-seed-{recipe.seed}", recipe) for recipe in trial.recipes]


def _claim(folder: Path, recipes: list[dict[str, Any]], resume: bool) -> None:
    path = folder / "sweep.json"
    if not path.exists():
        if (folder / "bot.onnx").exists() or (folder / "config.yaml").exists():
            raise CardTennisError(f"{folder} holds a run already. Choose another --out.")
        return write_whole(path, json.dumps({"version": 1, "recipes": recipes}, indent=1).encode())
    if not resume:
        raise CardTennisError(f"{folder} holds a sweep already. Add --resume, or choose another --out.")
    try:
        before = [Recipe.from_config(Config(old)).settings for old in json.loads(path.read_bytes())["recipes"]]
    except (KeyError, TypeError, ValueError):
        raise CardTennisError(f"{path} is damaged. Delete it, and run this command again.") from None
    if before != recipes:
        raise CardTennisError(f"{folder} was started from another config. Choose another --out.")
    return None


def _tune(runs: dict[Path, Recipe], folder: Path, report: Callable[[], None]) -> None:
    from ray import cluster_resources, tune

    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)  # it prints a traceback for each worker that it restarts

    class Progress(tune.Callback):  # type: ignore[misc]
        def __init__(self, tell: Callable[[], None]) -> None:
            self._tell = tell

        def on_step_end(self, *_: Any, **__: Any) -> None:
            self._tell()

        def __getstate__(self) -> None:
            """Tune pickles its callbacks, and a progress bar cannot be pickled."""

    here = Path.cwd()
    jobs = [
        {"folder": str(here / path), "settings": recipe.settings, "cwd": str(here)} for path, recipe in runs.items()
    ]
    devices, offered = {recipe.device for recipe in runs.values()}, cluster_resources()
    if "cuda" in devices and "GPU" not in offered:  # Ray would wait for one for ever
        raise CardTennisError("Ray finds no GPU. Set device to cpu or auto, and choose another --out.")
    needs = {"cpu": min(max(recipe.threads for recipe in runs.values()), offered.get("CPU", 1))}
    needs["gpu"] = int("GPU" in offered and bool(devices & {"cuda", "auto"}))
    results = tune.Tuner(
        tune.with_resources(_trial, needs),
        param_space={"job": tune.grid_search(jobs)},
        tune_config=tune.TuneConfig(trial_dirname_creator=lambda trial: trial.trial_id),
        run_config=tune.RunConfig(
            storage_path=str(here / folder / "ray"),
            failure_config=tune.FailureConfig(max_failures=_RETRIES),
            callbacks=[Progress(report)],
            verbose=0,
        ),
    ).fit()
    for result in results:
        if not (Path(result.config["job"]["folder"]) / _RESULT).exists():
            cause = result.metrics.get("error") or str(result.error).strip().splitlines()[-1]
            name = Path(result.config["job"]["folder"]).name
            raise CardTennisError(f"{name} failed: {cause} The other runs are kept: --resume goes on.")


def _trial(config: dict[str, Any]) -> dict[str, Any]:
    """One run, in a worker. A worker that is killed is started again, and resumes from the run's checkpoints."""
    from ..train import train

    job = config["job"]
    if Path(job["cwd"]).is_dir():  # where the recipe's paths and modules are
        os.chdir(job["cwd"])
    recipe, folder = Recipe.from_config(Config(job["settings"])), Path(job["folder"])
    try:
        bot, rules = load(train(recipe, folder, resume=True)), recipe.rules
        rate = evaluate(bot, load("heuristic", rules), rules, precision=_PRECISION, matches=0).point_win_rate
        write_whole(folder / _RESULT, json.dumps(rate).encode())
    except (CardTennisError, OSError) as error:  # trying again would not help
        return {"error": str(error)}
    return {"point_win_rate": rate.value}


def _result(folder: Path) -> Estimate:
    try:
        return Estimate(*map(float, json.loads((folder / _RESULT).read_bytes())))
    except (TypeError, ValueError):
        raise CardTennisError(f"{folder / _RESULT} is damaged. Delete it, and add --resume.") from None
