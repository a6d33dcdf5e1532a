"""The lower bounds in pyproject.toml really work. The venv is kept, as its torch is a large download on Linux."""

import os
import re
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest

from helpers import ROOT

FOLDER = ROOT / ".venv/lowest"
TOOLS = ["httpx", "hypothesis", "playwright", "pytest"]
# Between them, these use every dependency.
TESTS = [
    "tests/env",
    *(f"tests/agents/test_{name}.py" for name in ("baselines", "bot", "onnx_session", "policy", "recurrent_bot")),
    "tests/agents/measure/test_exploitability.py",
    "tests/agents/solvers/test_minimax.py",
    "tests/training/test_config.py",
    "tests/training/test_resuming.py",
    "tests/training/test_runs.py",
    "tests/training/test_saving.py",
    "tests/training/test_sb3_models.py",
    "tests/training/test_users_models.py",
    "tests/app/test_commands.py",
    "tests/app/matches",
    "tests/app/terminal",
    "tests/app/web/test_server.py",
]


def lowest_versions():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    requirements = project["dependencies"] + extras["train"] + extras["openspiel"] + extras["jax"]
    requirements = [text for text in requirements if ";" not in text]
    return ["{}=={}".format(*re.match(r"([\w.-]+)>=([\d.]+)", text).groups()) for text in requirements]


def test_the_listed_tests_exist():
    assert [path for path in TESTS if not (ROOT / path).exists()] == []


@pytest.mark.slow
@pytest.mark.skipif(sys.version_info >= (3, 12), reason="the oldest releases are built for the oldest Python")
def test_the_lowest_versions_pass():
    python = FOLDER / Path(sys.executable).parent.name / "python"
    if not FOLDER.exists():
        venv.create(FOLDER, with_pip=True)
    install = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*install, *lowest_versions(), *TOOLS, "-e", ROOT], check=True)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(FOLDER / "numba")}  # or two Numbas would fight over one
    tests = [python, "-m", "pytest", "-q", "--tb=short", "-m", "not slow", "-p", "no:cacheprovider", *TESTS]
    subprocess.run(tests, check=True, cwd=ROOT, env=environment)
