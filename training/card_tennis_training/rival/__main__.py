"""Train a rival from the champion, on one core. Its files go to runs/rival."""

import argparse
from pathlib import Path

from card_tennis_agents.habits.population import RULES
from card_tennis_agents.habits.rival import OF_ALL_HABITS, OF_TRAINING_HABITS, RESTRICTED, RIVALS

from .recipe import train_rival

UPDATES = {"miss": 600, "good": 2000}  # by `ties`: the default rules have short rallies, and less to learn

parser = argparse.ArgumentParser("python -m card_tennis_training.rival", description=__doc__)
parser.add_argument(
    "name",
    choices=[*RIVALS, RESTRICTED],
    help=f"ties stands for ties=good; the rivals for clay play on hard too; {RESTRICTED} meets the held-out half",
)
name = parser.parse_args().name
rules, styles = (RULES, OF_TRAINING_HABITS) if name == RESTRICTED else (RIVALS[name], OF_ALL_HABITS)
files = Path("runs/rival", name)
train_rival(rules, files, UPDATES[rules.ties], styles, on_progress=lambda done: print(f"{done:.0%}", end="\r"))
print(f"Wrote {files}.onnx, {name}.npy and {name}_punisher.onnx.")
