"""Run every example, or those named, each in an empty folder. Those with needs of their own get a venv of their own."""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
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
    venv.create(folder, symlinks=sys.platform != "win32")
    # It sees this venv's packages after its own, so that torch, which may be gigabytes, is not fetched again.
    ours = sysconfig.get_path("purelib")
    own = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    (own / "ours.pth").write_text(f"import site; site.addsitedir({ours!r})", encoding="utf-8")
    install = [python, "-m", "pip", "install", "--quiet", "--no-compile", "--no-warn-conflicts"]
    subprocess.run([*install, NEEDS[name], "-e", ROOT], check=True)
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


def runs(name: str) -> bool:
    print(f"== {name}", flush=True)
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        try:
            for command in commands(name, Path(folder)):
                subprocess.run(command, cwd=folder, check=True)
        except subprocess.CalledProcessError:
            return False
    print(f"That took {time.monotonic() - started:.0f} s.", flush=True)
    return True


names = sys.argv[1:] or [*sorted(path.stem for path in HERE.glob("*.py") if path.stem != "run_all"), "javascript"]
if failed := [name for name in names if not runs(name)]:
    sys.exit(f"These failed: {', '.join(failed)}")
