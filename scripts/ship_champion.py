"""Put a finished run into the package as the champion, with the figures measured on its export.

card-tennis train champion-clay && python scripts/ship_champion.py runs/champion-clay

Any flags after the run are for `exploit`, in the place of the usual precision.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import onnx

from card_tennis_agents.files import write_whole
from card_tennis_agents.level_graph import amend_metadata
from card_tennis_agents.levels import shipped
from card_tennis_env import Rules
from card_tennis_training import export
from card_tennis_training.run.folder import find_checkpoint

SEED = "2026"  # keep it out of tuning


def effort(rules: Rules) -> list[str]:
    """Flags for `exploit`, that take some minutes. With `refill` it measures a search, in sets."""
    if rules.refill:
        return ["--precision", "0.05"]
    if rules.ties == "good":
        return ["--precision", "0.0002"]
    return ["--precision", "0.0001" if "ranks" in rules.unusual else "0.00003"]


def measured(names: tuple[str, ...], *arguments: str | Path) -> dict[str, Any]:
    command = [sys.executable, "-m", "card_tennis_app", *arguments, "--seed", SEED, "--json"]
    result = json.loads(subprocess.check_output(command))
    print(json.dumps(result), flush=True)
    return {key: value for key, value in result.items() if key.startswith(names)}


checkpoint = find_checkpoint(Path(sys.argv[1]))
rules = checkpoint.recipe.rules
surfaces = ["grass"] if rules.surface == "grass" else ["clay", "hard"]
paths = [shipped(rules.replace(surface=surface)) for surface in surfaces]
for surface, path in zip(surfaces, paths, strict=True):
    write_whole(path, checkpoint.bot_file(surface=surface))

# Hard has the same weights as clay, upside down, and so the same figures.
with TemporaryDirectory() as folder:
    bot, _ = export("champion", folder, **rules.replace(surface=surfaces[0]).unusual)
    flags = ["--against", "heuristic", "--precision", "0.001", "--match", "set"]
    against_heuristic = measured(("point_win_rate", "match_win_rate"), "evaluate", bot, *flags)
    figures = {"on": surfaces[0], "against_heuristic": against_heuristic}
    figures |= measured(("exploitability", "unit", "method"), "exploit", bot, *(sys.argv[2:] or effort(rules)))
for path in paths:
    model = onnx.load(path)
    amend_metadata(model, measured=figures)
    write_whole(path, model.SerializeToString())
