"""Tune and run every learner, measure the baselines, and write the tables and figure of docs/results/benchmark.md.

Stop it whenever you like: the same command goes on from there. Delete the folder to start again.
"""

import argparse
import sys
from collections.abc import Collection
from functools import partial
from itertools import product
from pathlib import Path

from card_tennis_env import CardTennisError

from . import baselines, report
from .curves import curve_of
from .plan import LEARNERS, SEEDS, TRIAL_SEED, TRIAL_TASK, Run, trials
from .rows import Bracket, CurvePoint, best_trial, kept, publish, read

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
RESULTS, PAGE = HERE / "results", ROOT / "docs/results/benchmark.md"


def run_learner(learner: str, tasks: Collection[str], seed: int | None, folder: Path, results: Path) -> None:
    """Its trials, if they are among the runs asked for; and then the runs with the best trial's settings."""

    def curve(run: Run) -> list[CurvePoint]:
        return kept(folder / f"{run}.csv", CurvePoint, partial(curve_of, run))

    if TRIAL_TASK in tasks and seed in (None, TRIAL_SEED):
        publish(results / "trials.csv", [row for run in trials(learner) for row in curve(run)])
    settings = best_trial(read(results / "trials.csv", CurvePoint), learner).settings
    for task in tasks:
        for own_seed in SEEDS[task]:
            if seed in (None, own_seed):
                publish(results / f"{task}.csv", curve(Run(task, learner, settings, own_seed)))


def run_baselines(folder: Path, results: Path) -> None:
    tasks = (*baselines.SOLVED, *baselines.UNSOLVED)
    for name, task in (*product(baselines.FLOORS, tasks), *product(["champion"], baselines.UNSOLVED)):
        measure = partial(baselines.curve_of, name, task)
        publish(results / "baselines.csv", kept(folder / f"{task}, {name}.csv", CurvePoint, measure))
    for task in tasks:
        measure = partial(baselines.solved if task in baselines.SOLVED else baselines.bracketed, task)
        publish(results / "values.csv", kept(folder / f"{task}, value.csv", Bracket, measure))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reference", description=__doc__)
    parser.add_argument("--task", choices=list(SEEDS), help="only the runs on this task")
    parser.add_argument("--learner", choices=list(LEARNERS), help="only this learner's runs")
    parser.add_argument("--seed", type=int, help=f"only the runs with this seed; the trials have {TRIAL_SEED}")
    parser.add_argument("--folder", type=Path, default=ROOT / "runs/reference", help="where the work is kept")
    parser.add_argument("--docs-only", action="store_true", help="run nothing: write the docs from the CSV files")
    flags = parser.parse_args()

    folder, tasks = flags.folder.expanduser(), [flags.task] if flags.task else list(SEEDS)
    seeds = {seed for task in tasks for seed in SEEDS[task]} | ({TRIAL_SEED} if TRIAL_TASK in tasks else set())
    if flags.seed not in (None, *seeds):
        parser.error(f"no run has that seed. Choose from {', '.join(map(str, sorted(seeds)))}.")
    try:
        if not flags.docs_only:
            for learner in [flags.learner] if flags.learner else LEARNERS:
                run_learner(learner, tasks, flags.seed, folder, RESULTS)
            if (flags.task, flags.learner, flags.seed) == (None, None, None):
                run_baselines(folder, RESULTS)
        report.write_docs(RESULTS, PAGE)
    except (CardTennisError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command starts this run again, and goes on from there.")
    print(f"Wrote {PAGE.relative_to(ROOT)} and its figure.")


if __name__ == "__main__":
    main()
