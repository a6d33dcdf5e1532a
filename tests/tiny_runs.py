"""What the tests of training runs share."""

from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from card_tennis_training.run.folder import Checkpoint
from helpers import SAMPLES

STORED = Checkpoint.read(SAMPLES / "checkpoint-v1.npz")
TINY = {"games": 64, "rollout": 8, "batch_size": 256, "hidden": [16]}


def stop_at(end):
    def on_progress(share, curve):
        if share >= end:
            raise KeyboardInterrupt

    return on_progress


def checkpoints(folder):
    return sorted(folder.glob("checkpoints/*.npz"))


def assert_same_end(*folders):
    np.testing.assert_equal(*(Checkpoint.read(checkpoints(Path(folder))[-1]).arrays for folder in folders))


@contextmanager
def float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
