"""Train a run, and measure its exploitability as it goes."""

import time
from collections.abc import Iterator
from tempfile import TemporaryDirectory

import torch

from card_tennis_agents import Estimate, exploit
from card_tennis_env import TASKS, BatchEnv
from card_tennis_training import as_agent, train

from .plan import EVALUATIONS, LEARNERS, TRIAL_SEED, Run, keywords
from .rows import CurvePoint

EXACT = 1e-5  # so fine that `small` and `medium` are walked whole
# The precision along a curve, and at its end. Our Bots are several times quicker to measure, and need it finer.
_PRECISION = {"small": (EXACT, EXACT), "medium": (0.002, EXACT), "full": (0.008, 0.0025)}
_OUR_PRECISION = _PRECISION | {"full": (0.003, 0.0007)}

Curve = Iterator[tuple[int, float, Estimate]]  # steps, CPU seconds and exploitability


def curve_of(run: Run) -> Iterator[CurvePoint]:
    """Train the run, and yield its learning curve. A trial is evaluated only at its end."""
    torch.set_num_threads(1)
    curve = _through_train if isinstance(LEARNERS[run.learner].learn, str) else _from_outside
    count = 1 if run.seed == TRIAL_SEED else EVALUATIONS
    for steps, seconds, estimate in curve(run, count):
        yield CurvePoint(*run, steps, round(seconds, 1), *estimate)


def _from_outside(run: Run, count: int) -> Curve:
    rules, budget, (along, at_end) = TASKS[run.task], run.budget, _PRECISION[run.task]
    # Loading the engine and torch's optimisers takes seconds, which only a process's first run would pay.
    BatchEnv(1, **rules.options).reset()
    torch.optim.Adam(torch.nn.Linear(1, 1).parameters()).step()

    taken, spent, started = 0, 0.0, time.process_time()
    for steps, network in LEARNERS[run.learner].learn(rules, budget, run.seed, **keywords(run.settings)):
        if steps * count >= (taken + 1) * budget:
            taken, spent = taken + 1, spent + time.process_time() - started
            precision = along if steps < budget else at_end
            agent = as_agent(network, rules)
            yield steps, spent, exploit(agent, rules, precision=precision, seed=steps + run.seed).value
            started = time.process_time()


def _through_train(run: Run, count: int) -> Curve:
    """`train` keeps its own clock and curve. The last evaluation is of the Bot that it exports."""
    rules, (along, at_end) = TASKS[run.task], _OUR_PRECISION[run.task]
    settings = keywords(run.settings) | {"steps": run.budget, "seed": run.seed, "threads": 1}
    with TemporaryDirectory() as out:
        recipe = LEARNERS[run.learner].learn
        trained = train(recipe, rules, out, evaluations=count, exploitability=True, precision=along, **settings)
        bot = trained.agent
    for evaluation in trained.curve[:-1]:
        yield evaluation.steps, evaluation.cpu_seconds, evaluation.exploitability
    bot.thread_safe = False  # so that the benchmark keeps to one core
    yield trained.steps, trained.cpu_seconds, exploit(bot, rules, precision=at_end, seed=run.seed).value
