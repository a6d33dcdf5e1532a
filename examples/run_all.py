"""Run every example, or those named, each in an empty folder. Those with needs of their own get a venv of their own."""

import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
NEEDS = {
    "tianshou_dqn": "tianshou==2.0.1",
    "rllib_ppo": "ray[rllib]==2.61.0",
    "torchrl_ppo": "torchrl==0.15.0",
    "language_model": "transformers==5.27.1",
}


def python_for(name: str) -> Path | str:
    if name not in NEEDS:
        return sys.executable
    folder = ROOT / ".venv" / name
    python = folder / Path(sys.executable).parent.name / "python"
    if not folder.exists():
        venv.create(folder, with_pip=True)
    torch = next(line for line in (ROOT / "constraints.txt").read_text().split() if line.startswith("torch=="))
    subprocess.run([python, "-m", "pip", "install", "--quiet", torch, NEEDS[name], "-e", ROOT], check=True)
    return python


def commands(name: str, folder: Path) -> list[list[Path | str]]:
    if name != "javascript":
        return [[python_for(name), HERE / f"{name}.py"]]
    shutil.copytree(HERE / name, folder, dirs_exist_ok=True)
    return [
        [sys.executable, "-m", "card_tennis_app", "export", "champion", "--surface", "grass", "--out", "bot.onnx"],
        [shutil.which("npm") or "npm", "install", "--silent", "--ignore-scripts"],
        ["node", "play.mjs"],
    ]


for name in sys.argv[1:] or [*sorted(path.stem for path in HERE.glob("*.py") if path.stem != "run_all"), "javascript"]:
    print(f"== {name}", flush=True)
    with tempfile.TemporaryDirectory() as temporary:
        for command in commands(name, Path(temporary)):
            subprocess.run(command, cwd=temporary, check=True)
