"""Rerun the reference results, and write the tables and the figure of docs/benchmark.md.

Stop it whenever you like: the same command goes on from there. Delete the folder to start again.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from card_tennis_env import CardTennisError

from . import report
from .plan import MEASURED_TASKS, TRIAL_SEED, Run, reference_runs, trial_runs
from .readings import read_csv, readings_of, write_csv
from .settings import KEPT

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
RESULTS, PAGE = HERE / "results", ROOT / "docs/benchmark.md"


def rerun(runs: Sequence[Run], folder: Path, results: Path) -> None:
    """Each run's readings take the place of its old ones in `results`, as soon as it ends."""
    planned = {run.key for run in (*reference_runs(), *trial_runs())}
    for number, run in enumerate(runs, 1):
        print(f"{number} of {len(runs)}: {run.name}", flush=True)
        new = readings_of(run, folder)
        file = results / ("trials.csv" if run.seed == TRIAL_SEED else f"{run.task}.csv")
        old = read_csv(file) if file.exists() else []
        others = [reading for reading in old if reading.run in planned - {run.key}]
        write_csv(file, sorted(others + new))


def write_docs(results: Path, page: Path) -> None:
    readings = [reading for task in MEASURED_TASKS for reading in read_csv(results / f"{task}.csv")]
    trials = report.trials_table(read_csv(results / "trials.csv"), KEPT)
    report.write_tables(page, {"results": report.results_table(readings), "trials": trials})
    report.draw(page.with_suffix(".png"), readings)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reference", description=__doc__)
    parser.add_argument("--task", choices=MEASURED_TASKS, help="only this task")
    parser.add_argument("--learner", choices=list(report.LEARNERS), help="only this learner")
    parser.add_argument("--folder", type=Path, default=ROOT / "runs/reference", help="where the work is kept")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--trials", action="store_true", help="rerun the trials of settings instead")
    what.add_argument("--docs-only", action="store_true", help="run nothing: write the docs from the CSV files")
    flags = parser.parse_args()

    runs = trial_runs() if flags.trials else reference_runs()
    runs = [run for run in runs if flags.task in (None, run.task) and flags.learner in (None, run.learner)]
    if not runs:
        parser.error("no trial fits: they are all on medium, and of the outside learners")
    try:
        if not flags.docs_only:
            rerun(runs, flags.folder.expanduser(), RESULTS)
        write_docs(RESULTS, PAGE)
    except (CardTennisError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command goes on from the run that was under way.")
    print(f"Wrote {PAGE.relative_to(ROOT)} and its figure.")


if __name__ == "__main__":
    main()
