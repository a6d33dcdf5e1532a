import errno
import os
import signal
import subprocess
import time

import numpy as np
import pytest

from card_tennis_env import CardTennisError
from card_tennis_training import train
from card_tennis_training.run.checkpoint import Checkpoint
from card_tennis_training.run.folder import RunFolder
from helpers import COMMAND, SAMPLES, TINY_RUN, run

TRAIN = ["train", *TINY_RUN, "--steps", "8e4", "--checkpoint-every", "4_000", "--opponent", "pool"]
STORED = Checkpoint.read(SAMPLES / "checkpoint-v1.npz")


def checkpoints(folder):
    return sorted(folder.glob("checkpoints/*.npz"))


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals to send")
def test_a_run_that_is_killed_again_and_again_ends_with_the_same_weights(tmp_path):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        wanted = len(checkpoints(broken)) + 2
        restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731  # a background job ignores it
        with subprocess.Popen(
            [*COMMAND, *TRAIN, "--out", broken, "--resume"], stderr=subprocess.PIPE, preexec_fn=restore
        ) as process:
            while len(checkpoints(broken)) < wanted and process.poll() is None:
                time.sleep(0.01)
            with (
                pytest.raises(CardTennisError, match="Another process"),
                RunFolder(broken).claimed(STORED.recipe, True),
            ):
                pass
            process.send_signal(stop)
            assert b"Traceback" not in process.communicate()[1]
        assert process.returncode != 0
    newest = checkpoints(broken)[-1]
    newest.write_bytes(newest.read_bytes()[:5000])

    assert f"{newest} is cut off" in run(*TRAIN, "--out", broken, "--resume").stderr
    assert run(*TRAIN, "--out", whole).returncode == 0
    np.testing.assert_equal(*(Checkpoint.read(checkpoints(folder)[-1]).arrays for folder in (whole, broken)))
    assert (whole / "curve.csv").read_text() == (broken / "curve.csv").read_text()


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    RunFolder(tmp_path).save(STORED)

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        RunFolder(tmp_path).save(Checkpoint(STORED.recipe, STORED.steps, 0.0, (), {}))
    assert RunFolder(tmp_path).latest().arrays.keys() == STORED.arrays.keys()
    assert len(list((tmp_path / "checkpoints").iterdir())) == 1


@pytest.mark.parametrize(("resume", "seed", "why"), [(False, 0, "holds a run already"), (True, 9, "seed=0, not 9")])
def test_a_run_is_never_overwritten_or_bent(tmp_path, resume, seed, why):
    with RunFolder(tmp_path).claimed(STORED.recipe, False):
        pass
    with (
        pytest.raises(CardTennisError, match=why),
        RunFolder(tmp_path).claimed(STORED.recipe.model_copy(update={"seed": seed}), resume),
    ):
        pass


def test_a_recipe_can_start_from_another(tmp_path):
    (tmp_path / "first.yaml").write_text("steps: 1\ngames: 8\nbatch_size: 64")
    settings = {"steps": 1, "games": 8, "hidden": [4], "seed": 3, "learning_rate": 1e-9}
    train(out=tmp_path / "run", start_from=tmp_path / "first.yaml", **settings)
    first, second = (RunFolder(tmp_path / folder).latest() for folder in ("run/start", "run"))
    assert first.recipe.seed == 3
    assert np.allclose(first.arrays["network/layers.0.weight"], second.arrays["network/layers.0.weight"], atol=1e-6)
