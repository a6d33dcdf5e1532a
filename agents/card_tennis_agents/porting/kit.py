"""The file of tests that goes with an exported Bot. docs/porting.md describes it."""

import json
from typing import Any

import numpy as np

from card_tennis_env import View, layout, observe
from card_tennis_env.game.rules import MATCH_FORMAT

from ..players.bot import Bot
from .positions import described, telling_positions
from .scripts import scripted_matches

FORMAT_VERSION = 1


def porting_tests(bot: Bot) -> bytes:
    plan = layout(bot.rules)
    content = {
        "version": FORMAT_VERSION,
        "rules": {name: value for name, value in bot.rules.options.items() if name not in MATCH_FORMAT},
        "layout": [{"start": plan.start[name], **piece._asdict()} for name, piece in plan.pieces.items()],
        "positions": [_position(bot, view) for view in telling_positions(bot.rules)],
        "matches": scripted_matches(bot.rules),
    }
    return json.dumps(content).encode()


def _position(bot: Bot, view: View) -> dict[str, Any]:
    observation = observe(view)
    vector, mask = observation["observation"], observation["action_mask"]
    arrays = {
        "observation": vector,
        "action_mask": mask,
        "probabilities": bot.probabilities(vector[None], mask[None])[0],
    }
    numbers = {name: np.round(array.astype(float), 7).tolist() for name, array in arrays.items()}
    return {"position": described(view), **numbers}
