"""Train a rival from the champion, on one core. Its files go to runs/rival."""

import argparse
from pathlib import Path

from card_tennis_agents.habits.rival import RIVALS

from .files import train_rival

UPDATES = {"rival": 600, "rival_ties": 2000}  # the default rules have short rallies, and less to learn

parser = argparse.ArgumentParser("python -m card_tennis_training.rival", description=__doc__)
parser.add_argument("name", choices=RIVALS, help="rival is for the default card rules, and rival_ties for ties=good")
name = parser.parse_args().name
train_rival(
    RIVALS[name], Path("runs/rival", name), UPDATES[name], on_progress=lambda done: print(f"{done:.0%}", end="\r")
)
print(f"Wrote runs/rival/{name}.onnx, {name}.npy and {name}_punisher.onnx.")
