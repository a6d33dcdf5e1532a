"""Which learners are compared, and what each one is given."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

from torch import nn

from .learners import deep_cfr, maskable_ppo, nfsp, single_file

STEPS = {"small": 2_000_000, "medium": 4_000_000, "full": 10_000_000}
SEEDS = {"small": (1, 2, 3, 4, 5), "medium": (1, 2, 3, 4, 5), "full": (1, 2, 3)}
EVALUATIONS = 10
TRIAL_TASK, TRIAL_SEED = "medium", 0  # not among SEEDS, so no reported run is one that was picked for doing well
TRIAL_STEPS = 2_000_000
TRIAL_FACTORS = (0.5, 1, 2)


class Learner(NamedTuple):
    title: str
    knows_the_game: bool  # or walks its tree
    learn: Callable[..., Iterator[tuple[int, nn.Module]]] | str  # a function of learners/, or a recipe for `train`
    guess: dict[str, float]  # the middle of the grid of trials


LEARNERS = {
    "ppo": Learner("Single-file PPO", False, single_file.learn, {"learning_rate": 0.003, "entropy": 0.04}),
    "mmd": Learner(
        "Single-file MMD", False, partial(single_file.learn, mmd=True), {"learning_rate": 0.003, "entropy": 0.1}
    ),
    "maskable_ppo": Learner("MaskablePPO", False, maskable_ppo.learn, {"learning_rate": 0.003, "entropy": 0.05}),
    "nfsp": Learner("NFSP", False, nfsp.learn, {"learning_rate": 0.003, "anticipation": 0.25}),
    "deep_cfr": Learner("Deep CFR", True, deep_cfr.learn, {"learning_rate": 0.003, "traversals": 256}),
    "our_ppo": Learner("Our PPO", True, "default", {"learning_rate": 0.008, "entropy": 0.02}),
    "tree": Learner("Our tree learner", True, "best", {"learning_rate": 0.008, "entropy": 0.02}),
}


class Run(NamedTuple):
    task: str
    learner: str
    settings: str  # such as "learning_rate=0.003 entropy=0.04"
    seed: int

    @property
    def budget(self) -> int:
        return TRIAL_STEPS if self.seed == TRIAL_SEED else STEPS[self.task]

    def __str__(self) -> str:
        return f"{self.task}, {self.learner}, {self.settings}, seed {self.seed}"


def trials(learner: str) -> list[Run]:
    guess = LEARNERS[learner].guess
    grid = product(*([f"{name}={value * factor:g}" for factor in TRIAL_FACTORS] for name, value in guess.items()))
    return [Run(TRIAL_TASK, learner, " ".join(settings), TRIAL_SEED) for settings in grid]


def keywords(settings: str) -> dict[str, float]:
    pairs = (setting.split("=") for setting in settings.split())
    return {name: int(value) if value.isdigit() else float(value) for name, value in pairs}
