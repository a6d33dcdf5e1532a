"""Training a sweep's runs with Ray Tune, on a Ray that talks to nobody outside this machine."""

import json
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from card_tennis_agents import evaluate, load
from card_tennis_agents.files import write_whole
from card_tennis_env import CardTennisError

from ..recipes.config import Config
from ..recipes.recipe import Recipe

_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # on any system; or Ray swaps 127.0.0.1 for its outer address
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
}


@contextmanager
def ray_cluster(address: str | None = None, cpus: int | None = None) -> Iterator[None]:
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
                _start(cpus)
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


def _start(cpus: int | None) -> None:
    import ray

    # Even with the dashboard and usage reports off, the dashboard's process starts, and asks the metadata
    # addresses of three clouds where it is. No option stops that, and nothing here needs it. Nor does an
    # option keep a Ray on loopback that the caller imported before the environment was set.
    with (
        patch("ray._private.node.Node.start_api_server"),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
    ):
        ray.init("local", num_cpus=cpus, include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False)


RESULT_NAME = "result.json"  # a run that has one is finished
_RETRIES = 3  # of a killed worker: more outlast a flaky machine, and are slower to give up on a run that is too large
_PRECISION = 0.001  # of the ranking: finer tells closer trials apart, at a cost that grows as the square


def train_all(runs: dict[Path, Recipe], folder: Path, report: Callable[[], None]) -> None:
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
        if not result.config:  # its worker never began
            way_out = "Check that each machine has Card Tennis installed, and add --resume."
            raise CardTennisError(f"Ray could not start a worker: {_cause(result.error)} {way_out}")
        if not ((run := Path(result.config["job"]["folder"])) / RESULT_NAME).exists():
            cause = result.metrics.get("error") or _cause(result.error)
            raise CardTennisError(f"{run.name} failed: {cause} The other runs are kept: --resume goes on.")


def _cause(error: Exception | None) -> str:
    """Pick the error's own line out of Ray's text, which is a traceback with advice around it."""
    lines = [line.strip() for line in str(error).strip().splitlines()]
    raised = [line for line in lines if re.match(r"[\w.]+(Error|Exception): ", line)]
    return (raised or lines)[-1].removesuffix(".") + "."


def _trial(config: dict[str, Any]) -> dict[str, Any]:
    """Train one run, in a worker. A worker that is killed is started again, and resumes from the run's checkpoints."""
    from ..run.loop import run_recipe

    job = config["job"]
    if Path(job["cwd"]).is_dir():  # where the recipe's paths and modules are
        os.chdir(job["cwd"])
    recipe, folder = Recipe.from_config(Config(job["settings"])), Path(job["folder"])
    try:
        run_recipe(recipe, folder, resume=True)
        bot, rules = load(folder), recipe.rules
        rate = evaluate(bot, load("heuristic", rules), rules, precision=_PRECISION, matches=0).point_win_rate
        write_whole(folder / RESULT_NAME, json.dumps(rate).encode())
    except (CardTennisError, OSError) as error:  # trying again would not help
        return {"error": str(error)}
    return {"point_win_rate": rate.value}
