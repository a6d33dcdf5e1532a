"""Train a rival from the champion, on one core. Its files go to runs/rival."""

import argparse
from pathlib import Path

from card_tennis_agents.habits.rival import RIVALS

from .files import train_rival

UPDATES = {"miss": 600, "good": 2000}  # by `ties`: the default rules have short rallies, and less to learn

parser = argparse.ArgumentParser("python -m card_tennis_training.rival", description=__doc__)
parser.add_argument("name", choices=RIVALS, help="ties stands for ties=good; the rivals for clay play on hard too")
name = parser.parse_args().name
rules = RIVALS[name]
train_rival(
    rules, Path("runs/rival", name), UPDATES[rules.ties], on_progress=lambda done: print(f"{done:.0%}", end="\r")
)
print(f"Wrote runs/rival/{name}.onnx, {name}.npy and {name}_punisher.onnx.")
