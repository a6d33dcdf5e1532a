"""Train a run and read its snapshots, unless that has been done; and the CSV files that hold the readings."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from card_tennis_agents import Estimate, exploit
from card_tennis_agents.files.output import csv_bytes, write_whole
from card_tennis_env import TASKS
from card_tennis_training import as_agent, train

from . import snapshots
from .plan import OUR_STEPS, OURS, Run
from .settings import TRIED

OUR_READINGS = 3


class Reading(NamedTuple):
    """A row of a CSV file, with the columns that `card-tennis plot` takes."""

    task: str
    learner: str
    settings: str
    seed: int
    cpu_seconds: float
    exploitability: float
    exploitability_ci95_low: float
    exploitability_ci95_high: float

    @property
    def run(self) -> tuple[str, str, str, int]:
        return self.task, self.learner, self.settings, self.seed


def readings_of(run: Run, folder: Path) -> list[Reading]:
    """The folder keeps each stage of the work, so a stop loses one stage of one run at most."""
    results = folder / f"{run.name}.csv"
    if not results.exists():
        measure = _measure_ours if run.learner == OURS else _measure_another
        rows = [
            Reading(run.task, run.learner, run.settings, run.seed, round(seconds, 1), *(round(x, 6) for x in estimate))
            for seconds, estimate in measure(run, folder)
        ]
        write_csv(results, rows)
    return read_csv(results)


def _measure_another(run: Run, folder: Path) -> Iterator[tuple[float, Estimate]]:
    learner, rules, weights = TRIED[run.learner][run.settings], TASKS[run.task], folder / f"{run.name}.pt"
    if not weights.exists():
        snapshots.save(list(snapshots.take_snapshots(learner, rules, run.marks, run.seed)), weights)
    network, taken = learner.network(rules), snapshots.load(weights)
    for snapshot in taken:
        network.load_state_dict(snapshot.weights)
        precision = run.precision(final=snapshot is taken[-1])
        yield snapshot.seconds, exploit(as_agent(network, rules), rules, precision=precision).value


def _measure_ours(run: Run, folder: Path) -> Iterator[tuple[float, Estimate]]:
    """`train` keeps its own clock and curve."""
    out = folder / run.name
    trained = train(
        rules=TASKS[run.task],
        out=out,
        resume=out.exists(),
        seed=run.seed,
        steps=OUR_STEPS[run.task],
        readings=OUR_READINGS,
        exploitability=True,
        precision=run.precision(final=False),
    )
    for reading in trained.curve[:-1]:
        yield reading.cpu_seconds, reading.exploitability
    yield trained.cpu_seconds, exploit(trained.agent, trained.rules, precision=run.precision(final=True)).value


def write_csv(path: Path, readings: Iterable[Reading]) -> None:
    write_whole(path, csv_bytes([Reading._fields, *readings]).replace(b"\r\n", b"\n"))


def read_csv(path: Path) -> list[Reading]:
    with path.open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    return [
        Reading(task, learner, settings, int(seed), *map(float, figures))
        for task, learner, settings, seed, *figures in rows
    ]
