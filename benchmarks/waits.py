"""How long learning and measuring take, beside an earlier release on the same machine. Run it in a clone.

The earlier release trains its own champions' recipes. This one trains its recipes for fewer steps than they ask for,
and then measures the Bots of both. It all takes about forty minutes.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from card_tennis_agents import exploit, load
from card_tennis_env import TASKS
from card_tennis_training import as_agent

RELEASE, HERE = "fca9f36", Path(__file__).resolve().parents[1]
# A recipe, our flags for each run of it, and the precision to which its Bots are measured.
LEARNING = {
    "champion-clay": (["--steps 12e6", "--steps 20e6"], 0.00005),
    "champion-ties-clay": (["--steps 18e6 --set batch_size=8192"], 0.0003),
}


def run(source: Path, *arguments: object) -> str:
    """Python, with the packages of this source tree."""
    path = os.pathsep.join(str(source / folder) for folder in (".", "agents", "training", "app"))
    command = [sys.executable, "-P", *map(str, arguments)]
    return subprocess.check_output(command, env=os.environ | {"PYTHONPATH": path}, stderr=subprocess.DEVNULL, text=True)


def time_training(source: Path, recipe: str, flags: str, precision: float) -> tuple[float, str]:
    """The wall seconds of one run, and the exploitability of its Bot."""
    train = ["-m", "card_tennis_app", "train", source / "configs" / f"{recipe}.yaml", "--set", "readings=0"]
    with TemporaryDirectory() as folder:
        run(source, *train, "--steps", 1, "--out", f"{folder}/compiling")
        started = time.perf_counter()
        run(source, *train, *flags.split(), "--out", f"{folder}/run")
        seconds = time.perf_counter() - started
        bot = load(f"{folder}/run")
    found = exploit(bot, bot.rules, precision=precision, seed=2026).value
    return seconds, f"{100 * found.value:.3f} ±{100 * found.margin:.3f}"


def learning(release: Path) -> None:
    print("| Recipe | Version | Wall seconds | Exploitability | Time, to the release's |\n|---|---|--:|--:|--:|")
    for recipe, (our_runs, precision) in LEARNING.items():
        theirs, found = time_training(release, recipe, "", precision)
        print(f"| `{recipe}` | `{RELEASE}` | {theirs:.0f} | {found} | 1 |", flush=True)
        for flags in our_runs:
            ours, found = time_training(HERE, recipe, flags, precision)
            print(f"| `{recipe}` | now, with `{flags}` | {ours:.0f} | {found} | {ours / theirs:.2f} |", flush=True)


def measuring(release: Path) -> None:
    sys.path.insert(0, str(HERE / "examples"))
    from self_play_ppo import MMD, PPO, learn

    torch.set_num_threads(1)
    networks = {"The example's PPO, after one update": next(learn(TASKS["full"], PPO, 15, 0))[2].actor}
    for name, settings in (("PPO", PPO), ("MMD", MMD)):
        *_, (_, _, network) = learn(TASKS["full"], settings, 15, 0)
        networks[f"The example's {name}, after 15 seconds"] = network.actor
    print("\n| `exploit` on `full`, at 0.02 | The release's CPU seconds | Ours | Ratio |\n|---|--:|--:|--:|")
    for name, network in networks.items():
        torch.save(network, saved := release / "network.pt")
        theirs, ours = (json.loads(run(source, __file__, "--time-exploit", saved)) for source in (release, HERE))
        print(f"| {name} | {theirs:.1f} | {ours:.1f} | {ours / theirs:.2f} |", flush=True)


def time_exploit(saved: Path) -> None:
    """Print the CPU seconds. This runs in each version."""
    torch.set_num_threads(1)
    agent = as_agent(torch.load(saved, weights_only=False), TASKS["full"])
    exploit(agent, agent.rules, precision=0.5)  # which compiles
    started = time.process_time()
    exploit(agent, agent.rules, precision=0.02, seed=0)
    print(time.process_time() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=["learning", "measuring"])
    parser.add_argument("--time-exploit", type=Path, help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if flags.time_exploit:
        time_exploit(flags.time_exploit)
        return
    with TemporaryDirectory() as release:
        archive = subprocess.check_output(["git", "-C", HERE, "archive", RELEASE])
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(release, filter="data")
        for part in (learning, measuring):
            if flags.only in (None, part.__name__):
                part(Path(release))


if __name__ == "__main__":
    main()
