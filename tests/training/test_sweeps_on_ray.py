import json
import os
import subprocess
import time

import psutil
import pytest

from helpers import COMMAND, run

SWEEP = """
steps: 2e5
checkpoint_every: 2e4
games: 128
hidden: [16]
batch_size: 256
sweep:
  seeds: [1, 2]
  settings:
    learning_rate: [1e-6, 1e-2]
"""


@pytest.mark.slow
def test_a_sweep_on_a_real_ray_survives_a_killed_worker_and_resumes(tmp_path):
    (tmp_path / "grid.yaml").write_text(SWEEP)
    command, out = ["sweep", "grid.yaml", "--out", "out", "--json"], tmp_path / "out"
    with subprocess.Popen([*COMMAND, *command], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        while not list(out.glob("*/checkpoints/*.npz")) and process.poll() is None:
            time.sleep(0.05)
        family = psutil.Process(process.pid).children(recursive=True)
        assert not any("dashboard.py" in " ".join(one.cmdline()) for one in family)
        peers = {link.raddr.ip for one in family for link in one.net_connections() if link.raddr}
        assert peers <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
        next(one for one in family if any(".lock" in file.path for file in one.open_files())).kill()
        first = json.loads(process.communicate()[0])
    assert [trial["settings"] for trial in first["trials"]] == [{"learning_rate": 1e-2}, {"learning_rate": 1e-6}]
    assert (out / "bot.onnx").read_bytes() in [path.read_bytes() for path in out.glob("trial-2-*/bot.onnx")]

    assert "--resume" in run(*command, cwd=tmp_path).stderr
    (out / "trial-1-seed-1/result.json").unlink()
    assert json.loads(run(*command, "--resume", cwd=tmp_path).stdout) == first
    assert run("plot", "out", cwd=tmp_path).returncode == 0


@pytest.mark.slow
def test_a_sweep_whose_workers_cannot_start_says_why(tmp_path):
    """As on a cluster's machine that lacks the package."""
    (tmp_path / "grid.yaml").write_text("sweep: {seeds: [1]}")
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\nif 'default_worker' in str(sys.orig_argv): sys.modules['card_tennis_training'] = None"
    )
    result = run("sweep", "grid.yaml", cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert "could not start a worker: ModuleNotFoundError: No module named 'card_tennis_training" in result.stderr
