import errno
import json
import os
import signal
import subprocess
import time
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

from card_tennis_env import CardTennisError
from card_tennis_training import export, train
from card_tennis_training.run.folder import Checkpoint, RunFolder
from card_tennis_training.run.loop import TensorBoardLog
from helpers import COMMAND, TINY_RUN, run
from tiny_runs import STORED, TINY, assert_same_end, checkpoints

pytestmark = pytest.mark.usefixtures("rough_evaluations")
TRAIN = ["train", *TINY_RUN, "--steps", "8e4", "--checkpoint-every", "4_000", "--opponent", "pool"]
posix_only = pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals to send")


@pytest.mark.slow
@posix_only
def test_closing_the_terminal_saves_the_last_round(tmp_path):
    terminal, its_other_end = os.openpty()

    def take_the_terminal():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # nohup would have it ignored
        os.login_tty(its_other_end)

    endless = ["train", *TINY_RUN, "--steps", "1e9", "--checkpoint-every", "1e9", "--set", "evaluations=0"]
    with subprocess.Popen([*COMMAND, *endless, "--out", tmp_path], preexec_fn=take_the_terminal) as process:
        os.close(its_other_end)
        while sum(log.stat().st_size for log in tmp_path.glob("tensorboard/*")) < 1000:  # some rounds
            os.read(terminal, 4096)  # the progress bar
        os.close(terminal)
    assert process.returncode != 0
    assert RunFolder(tmp_path).latest().steps >= 1024


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_finds_the_run_saved_and_then_goes_to_the_callers_handler(no_export, name):
    number, saved_by_then = getattr(signal, name), []

    def handler(*_):
        saved_by_then.append(RunFolder(Path("run")).latest().steps)

    def on_progress(share, curve):
        if share == 0.5:
            signal.raise_signal(number)

    before = signal.signal(number, handler)
    try:
        train(out="run", steps=1024, evaluations=0, on_progress=on_progress, **TINY)
    finally:
        assert signal.signal(number, before) is handler
    assert saved_by_then == [512]


def test_a_fault_in_the_callers_code_loses_no_round(no_export):
    with pytest.raises(ZeroDivisionError):
        train(out="run", steps=2048, evaluations=0, on_progress=lambda share, _: 1 / (share - 0.5), **TINY)
    assert RunFolder(Path("run")).latest().steps == 1024


def test_a_run_is_saved_each_minute_and_those_saves_do_not_pile_up(no_export, monkeypatch):
    saved = []  # after each round, which takes half a minute
    monkeypatch.setattr("card_tennis_training.run.folder.monotonic", lambda: 30 * len(saved))

    def rounds_saved():
        return [int(path.stem.removeprefix("step-")) // 512 for path in checkpoints(Path("run"))]

    settings = {"steps": 10 * 512, "checkpoint_every": 7 * 512, "evaluations": 0, **TINY}
    train(out="run", on_progress=lambda *_: saved.append(rounds_saved()), **settings)
    assert saved[1:10] == [[], [2], [2], [2, 4], [2, 4], [4, 6], [4, 6, 7], [4, 6, 7], [6, 7, 9]]
    assert rounds_saved() == [7, 10]


@pytest.mark.slow
@posix_only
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
    assert_same_end(whole, broken)
    curves = [RunFolder(folder).latest().curve for folder in (whole, broken)]
    np.testing.assert_equal(*([evaluation._replace(cpu_seconds=None) for evaluation in curve] for curve in curves))


def test_a_damaged_checkpoint_gives_way_to_the_one_before(tmp_path):
    RunFolder(tmp_path).save(replace(STORED, steps=1))
    newest = RunFolder(tmp_path).save(STORED)
    newest.write_bytes(newest.read_bytes()[:5000])
    with pytest.warns(UserWarning, match="is cut off"):
        assert RunFolder(tmp_path).latest().steps == 1


def test_a_checkpoint_with_an_unknown_setting_is_not_taken_for_a_damaged_one(tmp_path):
    RunFolder(tmp_path).save(replace(STORED, steps=1))
    newest = RunFolder(tmp_path).save(STORED)
    arrays = dict(np.load(newest))
    header = json.loads(arrays["header"].tobytes())
    assert header["package_version"] == version("card-tennis")
    header["recipe"]["momentum"], header["package_version"] = 0.9, "7.0"
    np.savez(newest, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with pytest.raises(CardTennisError, match=r"wrote it \(7\.0\).*no setting 'momentum'"):
        export(tmp_path, tmp_path / "mine.onnx")


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    RunFolder(tmp_path).save(STORED)

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        RunFolder(tmp_path).save(Checkpoint(STORED.recipe, STORED.steps, 0.0, (), {}))
    assert RunFolder(tmp_path).latest().arrays.keys() == STORED.arrays.keys()
    assert len(list((tmp_path / "checkpoints").iterdir())) == 1


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a disk that is always full")
def test_a_full_disk_under_the_log_is_an_error_that_names_the_file(tmp_path):
    board = TensorBoardLog(tmp_path, 1)
    (log,) = tmp_path.glob("events.*")
    log.unlink()
    log.symlink_to("/dev/full")
    with pytest.raises(OSError, match=r"No space left.*tfevents"):
        board.add(1, {"value_loss": 0.5})


def test_a_failed_export_names_its_cause_and_keeps_the_training(tmp_path, monkeypatch):
    def broken(*_, **__):
        raise RuntimeError("Pages\nof advice") from ModuleNotFoundError("No module named 'onnx.old'", name="onnx.old")

    monkeypatch.setattr("torch.onnx.export", broken)
    with pytest.raises(CardTennisError, match=r"No module named 'onnx.old'\. The training is kept"):
        train(out=tmp_path, steps=1, evaluations=0, **TINY)
    assert RunFolder(tmp_path).latest().steps == 512


@pytest.mark.parametrize("name", ["bot.onnx", "readings.csv"])
def test_a_run_replaces_no_file_of_the_users(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(CardTennisError, match=f"holds {name}"):
        train(out=tmp_path, resume=True, **TINY)
    with pytest.raises(CardTennisError, match="not a folder"):
        train(out=tmp_path / name / "run")
    assert (tmp_path / name).read_text() == "mine"
