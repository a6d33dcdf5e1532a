"""Put a finished run into the package as the champion, with the figures measured on that very file.

card-tennis train champion-clay && python scripts/ship_champion.py runs/champion-clay
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import onnx

from card_tennis_agents.files.output import write_whole
from card_tennis_agents.players.bot import METADATA_KEY
from card_tennis_agents.roster.champion import shipped
from card_tennis_training.exports.weights import checkpoint_model
from card_tennis_training.run.folder import find_checkpoint

EXPLOITER_STEPS = "32e6"  # ten minutes on one core


def measured(name: str, *arguments: str | Path) -> dict[str, Any]:
    result = json.loads(subprocess.check_output([sys.executable, "-m", "card_tennis_app", *arguments, "--json"]))
    print(json.dumps(result), flush=True)
    return {key: value for key, value in result.items() if key.startswith(name)}


checkpoint = find_checkpoint(Path(sys.argv[1]))
rules = checkpoint.recipe.rules
for surface in sys.argv[2:] or (["grass"] if rules.surface == "grass" else ["clay", "hard"]):
    path = shipped(rules.replace(surface=surface))
    write_whole(path, checkpoint_model(checkpoint, surface=surface))
    figures = {"against_heuristic": measured("point_win_rate", "evaluate", path, "--against", "heuristic")}
    if surface == rules.surface or not rules.refill:  # an opponent for the mirror image would learn the same
        figures |= measured("exploitability", "exploit", path, "--steps", EXPLOITER_STEPS)

    model = onnx.load(path)
    metadata = json.loads(next(item.value for item in model.metadata_props if item.key == METADATA_KEY))
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps({**metadata, "measured": figures})})
    write_whole(path, model.SerializeToString())
