"""Which torch `make` takes. A server on loopback stands in for PyTorch's index, and nothing else is asked."""

import os
import re
import shutil
import subprocess
import sys
import threading
import zipfile
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from helpers import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a choice")]
CPU_BUILD = re.search(r"^torch==(\S+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[1] + "+cpu"


@pytest.fixture
def index(tmp_path):
    """It has one empty torch, and lists the paths that it is `asked` for."""
    (folder := tmp_path / "index/torch").mkdir(parents=True)
    with zipfile.ZipFile(folder / f"torch-{CPU_BUILD}-py3-none-any.whl", "w") as wheel:
        info = f"torch-{CPU_BUILD}.dist-info"
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: torch\nVersion: {CPU_BUILD}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder.parent)

        def log_request(self, *_):
            server.asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture
def make(tmp_path, index):
    """In a fresh folder, for a user whose pip has only the settings given."""
    for name in ("Makefile", "constraints.txt", "pyproject.toml", "package.json", "package-lock.json"):
        shutil.copy(ROOT / name, tmp_path)

    def run(*arguments, **settings):
        environment = {"PATH": os.environ["PATH"], "PIP_CONFIG_FILE": os.devnull, "PIP_NO_CACHE_DIR": "1"} | settings
        command = ["make", f"PYTHON={sys.executable}", f"TORCH_INDEX={index.url}", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


def test_make_takes_the_cpu_build(make, tmp_path):
    assert make(".venv/.torch").returncode == 0
    assert list(tmp_path.glob(f".venv/lib/*/site-packages/torch-{CPU_BUILD}.dist-info"))


@pytest.mark.parametrize("target", ["train", "test", "test-all", "bench", "examples"])
def test_it_does_so_before_any_extra_is_installed(make, index, target):
    commands = make("--dry-run", target).stdout
    assert commands.index(index.url) < commands.index('-e ".[')


def test_playing_needs_no_torch(make, index):
    assert index.url not in make("--dry-run", "play").stdout


def test_a_gpu_can_be_asked_for(make, index):
    assert (make(".venv/.torch", "GPU=1").returncode, index.asked) == (0, [])


@pytest.mark.parametrize("setting", ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL"])
def test_with_an_index_of_the_users_own_no_other_is_tried(make, index, setting):
    assert (make(".venv/.torch", **{setting: f"{index.url}/own"}).returncode, index.asked) == (0, [])


def test_nor_with_one_in_pips_file(make, index, tmp_path):
    (file := tmp_path / "pip.conf").write_text(f"[global]\nindex-url = {index.url}/own\n")
    assert (make(".venv/.torch", PIP_CONFIG_FILE=str(file)).returncode, index.asked) == (0, [])


def test_an_index_without_torch_gets_a_way_out(make, index, tmp_path):
    done = make(".venv/.torch", f"TORCH_INDEX={index.url}/empty")
    assert done.returncode
    assert "GPU=1" in done.stdout
    assert not (tmp_path / ".venv/.torch").exists()
