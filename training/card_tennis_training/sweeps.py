"""Sweeps: from a `sweep:` section to a folder of runs, trained with Ray Tune, and their ranking."""

import json
import logging
import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from itertools import product
from math import exp, log, prod
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any, NamedTuple
from unittest.mock import patch

from card_tennis_agents import Estimate, evaluate, load
from card_tennis_agents.files import AnyPath, csv_bytes, user_path, write_whole
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game import one_of, suggestion, whole_number

from .curves import sets_won, with_ends
from .recipes.choice import RUNS, as_changes, checked_recipe, nothing_to_resume
from .recipes.config import CONFIG_NAME, Config, Key, as_whole, find_config
from .recipes.recipe import SETTINGS, Recipe

_MAX_RUNS = 1000
_DEFAULTS: dict[str, Any] = {"search": "grid", "samples": 8, "seeds": None, "settings": {}}
_BOT_NAME, _TABLE_NAME, _PLAN_NAME = "bot.onnx", "results.csv", "sweep.json"
_RESULT_NAME, _SETS_NAME = "result.json", "sets.json"  # a run's share of points, and of sets where those count
_RETRIES = 3  # of a killed worker: more outlast a flaky machine, and are slower to give up on a run that is too large
_PRECISION = 0.001  # of the ranking: finer tells closer trials apart, at a cost that grows as the square
_SETS = 10_000  # likewise, for ±0.01
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # on any system; or Ray swaps 127.0.0.1 for its outer address
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
}


class Trial(NamedTuple):
    """One choice of the settings."""

    settings: dict[str, Any]  # those that the sweep varies
    recipes: list[Recipe]  # one for each seed


class RankedTrial(NamedTuple):
    """A trial whose runs are finished."""

    settings: dict[str, Any]  # those that the sweep varies
    runs: dict[Path, Estimate]  # each seed's share of points against heuristic
    sets: dict[Path, Estimate]  # and of sets against the champion, if the sweep's points are not independent

    @property
    def mean(self) -> float:
        return fmean(rate.value for rate in self.runs.values())

    @property
    def merit(self) -> list[float]:
        """What it is ranked by: its mean share of any sets, and then of points."""
        return [fmean(rate.value for rate in rates.values()) for rates in (self.sets, self.runs) if rates]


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
    trials = plan(Config.read(path).updated(as_changes(rules, settings)))
    for package in ("ray", "torch"):  # said before anything is written; Ray's import must wait for its settings
        if not find_spec(package):
            raise ModuleNotFoundError(name=package)
    from .run.folder import locked

    runs_by_trial = [_runs(folder, number, trial) for number, trial in enumerate(trials, 1)]
    runs = {run: one for of_a_trial in runs_by_trial for run, one in of_a_trial.items()}

    def waiting() -> dict[Path, Recipe]:
        return {run: one for run, one in runs.items() if not _is_finished(run, one)}

    with locked(folder):
        _claim(folder, runs, resume)
        if waiting():
            with _ray_cluster(address):
                _train_all(waiting(), folder, lambda: on_progress(1 - len(waiting()) / len(runs)))
        by_sets = not any(one.rules.independent_points for one in runs.values())
        outcomes = [
            RankedTrial(
                trial.settings,
                {run: _result(run / _RESULT_NAME) for run in of_a_trial},
                {run: _result(run / _SETS_NAME) for run in of_a_trial if by_sets},
            )
            for trial, of_a_trial in zip(trials, runs_by_trial, strict=True)
        ]
        swept = Swept(folder, sorted(outcomes, key=lambda outcome: outcome.merit, reverse=True))
        _write_ranking(swept)
    return swept


def _runs(folder: Path, number: int, trial: Trial) -> dict[Path, Recipe]:
    return {folder / f"trial-{number}-seed-{recipe.seed}": recipe for recipe in trial.recipes}


def _claim(folder: Path, runs: dict[Path, Recipe], resume: bool) -> None:
    """Write the sweep's plan into its folder, or raise if that holds something else."""
    path = folder / _PLAN_NAME
    if not path.exists():
        for name in (_BOT_NAME, _TABLE_NAME, CONFIG_NAME):
            if (folder / name).exists():
                raise CardTennisError(f"{folder} holds {name} already, but no sweep. Choose another --out.")
        if resume:
            warnings.warn(f"{nothing_to_resume(folder, _PLAN_NAME)} A new sweep starts.", stacklevel=3)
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


def _is_finished(run: Path, recipe: Recipe) -> bool:
    return (run / _RESULT_NAME).exists() and (recipe.rules.independent_points or (run / _SETS_NAME).exists())


def _result(path: Path) -> Estimate:
    try:
        return Estimate(*map(float, json.loads(path.read_bytes())))
    except (TypeError, ValueError):
        raise CardTennisError(f"{path} is damaged. Delete it, and add --resume.") from None


def _write_ranking(swept: Swept) -> None:
    best = swept.trials[0]
    header = ["rank", "run", *best.settings, "point_win_rate", "ci95_low", "ci95_high"]
    if best.sets:
        header += with_ends("set_win_rate")
    rows = [
        [rank, run.name, *outcome.settings.values(), *rate, *outcome.sets.get(run, ())]
        for rank, outcome in enumerate(swept.trials, 1)
        for run, rate in outcome.runs.items()
    ]
    write_whole(swept.table, csv_bytes([header, *rows]))
    best_run = max(best.runs, key=lambda run: (best.sets.get(run, ()), best.runs[run]))
    write_whole(swept.bot, (best_run / _BOT_NAME).read_bytes())


def plan(config: Config) -> list[Trial]:
    """Return a sweep's trials. The same config always gives the same ones, which is what lets it resume."""
    section = config.values.get("sweep")
    if not isinstance(section, dict):
        raise config.error(("sweep",), "A sweep needs a sweep: section, with settings: or seeds: under it.")
    for name in section:
        if name not in _DEFAULTS:
            raise config.error(("sweep", name), f"A sweep has no {name!r}. {suggestion(name, _DEFAULTS)}")
    section = _DEFAULTS | section
    base = replace(config, values={name: value for name, value in config.values.items() if name != "sweep"})
    own_seed = Recipe.from_config(base).seed
    seeds, settings = [own_seed] if section["seeds"] is None else section["seeds"], section["settings"]
    if not isinstance(seeds, list) or not seeds or any(seeds.count(seed) > 1 for seed in seeds):
        raise config.error(("sweep", "seeds"), "seeds is a list of different numbers, such as [1, 2, 3].")
    if not isinstance(settings, dict) or "seed" in settings:
        raise config.error(("sweep", "settings"), "settings holds lines such as entropy: [0.02, 0.06], but no seed.")

    grid = _checked(config, "search", one_of, ("grid", "random"), section) == "grid"
    for name, values in settings.items():
        if not (isinstance(values, list) and values) and (grid or not _is_span(values)):
            span = "{low: 1e-4, high: 1e-2, log: true} with search: random"
            raise config.error(("sweep", "settings", name), f"{name} needs a list of values, or {span}.")
    count = prod(map(len, settings.values())) if grid else _checked(config, "samples", whole_number, 1, section)
    if count * len(seeds) > _MAX_RUNS:
        raise config.error(("sweep",), f"That is {count * len(seeds):,} runs. A sweep has {_MAX_RUNS:,} at most.")

    generator = Random(own_seed)
    drawn = ([_draw(values, generator, _counts(name)) for name, values in settings.items()] for _ in range(count))
    choices = [dict(zip(settings, row, strict=True)) for row in (product(*settings.values()) if grid else drawn)]
    return [Trial(chosen, [_recipe(base, chosen, seed) for seed in seeds]) for chosen in choices]


def _checked(config: Config, name: str, check: Any, allowed: Any, section: dict[str, Any]) -> Any:
    try:
        return check(name, as_whole(section[name]), allowed)
    except CardTennisError as error:
        raise config.error(("sweep", name), str(error)) from None


def _is_span(span: Any) -> bool:
    if not isinstance(span, dict) or span.keys() - {"log"} != {"low", "high"}:
        return False
    numbers = all(type(span[end]) in (int, float) for end in ("low", "high"))
    return numbers and span["low"] < span["high"] and (span["low"] > 0 or not span.get("log"))


def _counts(name: str) -> bool:
    """Whether a setting takes only whole numbers. Every other number in a recipe is a share, from 0 to 1."""
    setting = SETTINGS.get(name.removeprefix("first_stage."))
    return not setting or setting.annotation is not float


def _draw(values: Any, generator: Random, counts: bool) -> Any:
    share = generator.random()  # the one method that Python keeps the same between versions
    if isinstance(values, list):
        return values[int(share * len(values))]
    low, high = values["low"], values["high"]
    value = exp(log(low) + share * log(high / low)) if values.get("log") else low + share * (high - low)
    return round(value) if counts else float(f"{value:.3g}")


def _recipe(base: Config, chosen: dict[str, Any], seed: Any) -> Recipe:
    config = base.updated({**chosen, "seed": seed})
    origins: dict[Key, Key] = {tuple(name.split(".", 1)): ("sweep", "settings", name) for name in chosen}
    origins["seed",] = ("sweep", "seeds")
    config.places.update({key: base.places.get(origin, "") for key, origin in origins.items()})
    return checked_recipe(config)


@contextmanager
def _ray_cluster(address: str | None) -> Iterator[None]:
    """Join the cluster at `address`, or start one on loopback. A Ray that the caller has started is used as it is."""
    with _environment(_QUIET | ({} if address else _LOOPBACK)):
        import ray  # which reads some of those settings now

        if ray.is_initialized():
            if address:
                raise CardTennisError(
                    "This process has joined a Ray already. Leave out address, or shut that one down."
                )
            yield
            return
        try:
            if address:
                _join(address)
            else:
                _start()
            yield
        finally:
            ray.shutdown()


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


def _join(address: str) -> None:
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise CardTennisError(f"No Ray cluster answers at {address}: {error}") from None


def _start() -> None:
    import ray

    # Even with the dashboard and usage reports off, the dashboard's process starts, and asks the metadata
    # addresses of three clouds where it is. No option of Ray 2.61 stops that, and nothing here needs it. Nor does
    # an option keep a Ray on loopback that the caller imported before the environment was set.
    with (
        patch("ray._private.node.Node.start_api_server"),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
    ):
        ray.init("local", include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False)


def _train_all(runs: dict[Path, Recipe], folder: Path, report: Callable[[], None]) -> None:
    """Train the runs on the Ray that has been joined, and raise if one fails. `report` is called all along."""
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
    devices, offered = {recipe.settings.get("device") for recipe in runs.values()}, cluster_resources()
    if devices & {"cuda", "gpu"} and "GPU" not in offered:  # Ray would wait for one for ever
        raise CardTennisError("Ray finds no GPU. Set device to cpu or auto, and choose another --out.")
    needs = {"cpu": min(max(recipe.threads for recipe in runs.values()), offered.get("CPU", 1))}
    if "GPU" in offered and devices & {"cuda", "gpu", "auto"}:
        needs["gpu"] = 1
    results = tune.Tuner(
        tune.with_resources(_train_one, needs),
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
        if not result.config:  # its worker never began
            way_out = "Check that each machine has Card Tennis installed, and add --resume."
            raise CardTennisError(f"Ray could not start a worker: {_cause(result.error)} {way_out}")
        job = result.config["job"]
        if not _is_finished(run := Path(job["folder"]), Recipe.from_config(Config(job["settings"]))):
            cause = result.metrics.get("error") or _cause(result.error)
            raise CardTennisError(f"{run.name} failed: {cause} The other runs are kept: --resume goes on.")


def _cause(error: Exception | None) -> str:
    """Pick the error's own line out of Ray's text, which is a traceback with advice around it."""
    lines = [line.strip() for line in str(error).strip().splitlines()]
    raised = [line for line in lines if re.match(r"[\w.]+(Error|Exception): ", line)]
    return (raised or lines)[-1].removesuffix(".") + "."


def _train_one(config: dict[str, Any]) -> dict[str, Any]:
    """Train one run, in a worker. A worker that is killed is started again, and resumes from the run's checkpoints."""
    from .run.loop import run_recipe

    job = config["job"]
    if Path(job["cwd"]).is_dir():  # where the recipe's paths and modules are
        os.chdir(job["cwd"])
    recipe, folder = Recipe.from_config(Config(job["settings"])), Path(job["folder"])
    try:
        run_recipe(recipe, folder, resume=True)
        bot, rules = load(folder), recipe.rules
        rate = evaluate(bot, load("heuristic", rules), rules, precision=_PRECISION, matches=0).point_win_rate
        if not rules.independent_points:
            write_whole(folder / _SETS_NAME, json.dumps(sets_won(bot, rules, _SETS)).encode())
        write_whole(folder / _RESULT_NAME, json.dumps(rate).encode())
    except (CardTennisError, OSError) as error:  # trying again would not help
        return {"error": str(error)}
    return {"point_win_rate": rate.value}
