"""Which runs make up the reference results, and which were the trials behind their settings."""

from typing import NamedTuple

from .settings import KEPT, TRIED

OURS = "ours"
MEASURED_TASKS = ("small", "medium", "full")
# The CPU seconds at which an outside learner is read. The last is its budget.
MARKS = {"small": (2, 5, 15), "medium": (2, 5, 15), "full": (60, 200, 600)}
OUR_STEPS = {"small": 1_000_000, "medium": 1_000_000, "full": 5_000_000}  # about 15 seconds, and a minute
TRIAL_MARKS = (15,)
SEEDS = (1, 2, 3)
TRIAL_SEED = 0  # not among SEEDS, so no reference run is one that was picked for doing well
# Finer readings would cost more than the runs. On the full deck, only a close result gets a fine one.
_PRECISION = {"small": 0.001, "medium": 0.005, "full": 0.02}
_FINAL_PRECISION_ON_FULL = {OURS: 0.003, "ppo": 0.005, "mmd": 0.004, "maskable_ppo": 0.007}


class Run(NamedTuple):
    task: str
    learner: str
    settings: str  # an outside learner's are a key of TRIED[learner]
    seed: int
    marks: tuple[float, ...] = ()  # ours has none: it runs for OUR_STEPS

    @property
    def key(self) -> tuple[str, str, str, int]:
        return self.task, self.learner, self.settings, self.seed

    @property
    def name(self) -> str:
        return f"{self.task}, {self.learner}, {self.settings}, seed {self.seed}"

    def precision(self, final: bool) -> float:
        usual = _PRECISION[self.task]
        return _FINAL_PRECISION_ON_FULL.get(self.learner, usual) if final and self.task == "full" else usual


def reference_runs() -> list[Run]:
    runs = []
    for task in MEASURED_TASKS:
        runs += [Run(task, OURS, "default", seed) for seed in SEEDS]
        seeds = SEEDS[:1] if task == "full" else SEEDS  # there, each further seed costs 50 minutes
        runs += [
            Run(task, learner, settings, seed, MARKS[task]) for learner, settings in KEPT.items() for seed in seeds
        ]
    return runs


def trial_runs() -> list[Run]:
    return [
        Run("medium", learner, settings, TRIAL_SEED, TRIAL_MARKS) for learner in TRIED for settings in TRIED[learner]
    ]
