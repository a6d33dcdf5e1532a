"""Build the wheel, and use it as a new user would: in an empty venv, beside their own agents/ and training/.

With --all, do the same from a git URL, and train as well.
"""

import json
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PIP = ["-m", "pip", "--quiet", "--disable-pip-version-check"]


def check(source: str, work: Path, train: bool) -> None:
    venv.create(work / "venv", with_pip=True)
    scripts = work / "venv" / ("Scripts" if os.name == "nt" else "bin")
    for folder in ("agents", "training"):
        (work / folder).mkdir()
        (work / folder / "__init__.py").write_text("raise SystemExit('The wrong package was imported.')")

    def run(program: str, *arguments: str, text: str = "") -> str:
        environment = {**os.environ, "CARD_TENNIS_HOME": str(work), "LANGUAGE": "en"}
        options = {"input": text, "cwd": work, "env": environment, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.run([scripts / program, *arguments], check=True, **options).stdout

    install = [*PIP, "install", "--no-compile", "-c", str(ROOT / "constraints.txt")]
    run("python", *install, f"card-tennis @ {source}")
    installed = run("python", "-m", "pip", "show", "--files", "card-tennis")
    shipped = ("py.typed", "index.html", "default.yaml", "refill_grass.onnx", "card-tennis.mjs", "card-tennis.d.mts")
    assert all(name in installed for name in shipped)
    assert "torch" not in run("python", "-m", "pip", "list")
    assert run("card-tennis", "--version").startswith("card-tennis ")
    assert "Компьютер" in run("card-tennis", "play", "--lang", "ru", text="помощь\n")
    result = run("card-tennis", "evaluate", "champion", "--against", "random", "--precision", "0.01", "--json")
    assert json.loads(result)["point_win_rate"] > 0.7
    result = run("card-tennis", "adapt", "rival", "--matches", "16", "--no-held-out", "--json")  # reads habits/files
    assert json.loads(result)["training"] > 0
    run("python", "-c", "import gymnasium; gymnasium.make('card_tennis_env:CardTennis-v0', opponent='rival')")
    if train:
        run("python", *install, f"card-tennis[train] @ {source}")
        assert "Points won" in run("card-tennis", "train", "default", "--steps", "1e5")
    print(f"{source}: works")


with tempfile.TemporaryDirectory() as temporary:
    folder, everything = Path(temporary), "--all" in sys.argv
    subprocess.run([sys.executable, *PIP, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    check(next(folder.glob("*.whl")).as_uri(), folder / "wheel", everything)
    if everything:
        check(ROOT.as_uri().replace("file://", "git+file://localhost"), folder / "git", everything)
