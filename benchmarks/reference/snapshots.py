"""Run a learner against the CPU clock, and keep its weights at set times, to be read afterwards."""

import io
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import nn

from card_tennis_agents.files.output import write_whole
from card_tennis_env import BatchEnv, Rules

from .learners.base import Learner


class Snapshot(NamedTuple):
    seconds: float  # of CPU time: what it took to get this policy, had the run ended here
    weights: dict[str, torch.Tensor]


def take_snapshots(learner: Learner, rules: Rules, marks: Sequence[float], seed: int) -> Iterator[Snapshot]:
    """One at the first chance after each mark, or at the learner's own end. A long step may pass several marks."""
    _warm_up(rules)
    waiting, spent, taken = list(marks), 0.0, False
    started = time.process_time()
    for finish in learner.learn(rules, marks[-1], seed):
        spent += time.process_time() - started
        taken = spent >= waiting[0]
        if taken:
            waiting = [mark for mark in waiting if mark > spent]
            yield _snapshot(finish, spent)
        if not waiting:
            return
        started = time.process_time()
    if not taken:
        yield _snapshot(finish, spent)


def save(snapshots: list[Snapshot], path: Path) -> None:
    content = io.BytesIO()
    torch.save([tuple(snapshot) for snapshot in snapshots], content)
    write_whole(path, content.getvalue())


def load(path: Path) -> list[Snapshot]:
    return [Snapshot(*fields) for fields in torch.load(path, weights_only=True)]


def _snapshot(finish, spent: float) -> Snapshot:
    started = time.process_time()
    weights = {name: tensor.clone() for name, tensor in finish().state_dict().items()}
    return Snapshot(spent + time.process_time() - started, weights)


def _warm_up(rules: Rules) -> None:
    """Loading the engine and torch's optimisers takes seconds, which only a process's first run would pay."""
    torch.set_num_threads(1)
    BatchEnv(1, **rules.options).reset()
    torch.optim.Adam(nn.Linear(1, 1).parameters()).step()
