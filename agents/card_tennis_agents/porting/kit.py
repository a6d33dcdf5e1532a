"""The file of tests that goes with an exported Bot. docs/porting.md describes it."""

import json
from typing import Any

import numpy as np

from card_tennis_env import View, layout, observe
from card_tennis_env.agent import Floats

from ..players.bot import RecurrentBot
from ..players.policy import Policy
from ..players.recurrent import turn_by_turn
from .games import ScriptedShot
from .positions import described, described_last_point, telling_positions
from .scripts import script, scripted_matches

PLAIN_VERSION, RECURRENT_VERSION = 1, 2
_PLAYED_BY_THE_BOT = ("game", "tiebreak")  # long enough to test its memory, and short enough for the file


def porting_tests(bot: Policy | RecurrentBot) -> bytes:
    """Return the content of the file of tests for this Bot."""
    recurrent = isinstance(bot, RecurrentBot)
    plan = layout(bot.rules, recurrent)
    content = {
        "version": RECURRENT_VERSION if recurrent else PLAIN_VERSION,
        "rules": bot.rules.card_rules,
        "layout": [{"start": plan.start[name], **piece._asdict()} for name, piece in plan.pieces.items()],
        "positions": [_position(bot, view) for view in telling_positions(bot.rules, recurrent)],
        "matches": [_match(bot, steps) for steps in scripted_matches(bot.rules)],
    }
    return json.dumps(content).encode()


def _position(bot: Policy | RecurrentBot, view: View) -> dict[str, Any]:
    position, observation = described(view), observe(view, isinstance(bot, RecurrentBot))
    vector, mask = observation["observation"], observation["action_mask"]
    if isinstance(bot, RecurrentBot):
        position["last_point"] = described_last_point(view)
        (probabilities,) = _in_turn(bot, [view])
    else:
        probabilities = bot.probabilities(vector[None], mask[None])[0]
    arrays = {"observation": vector, "action_mask": mask, "probabilities": probabilities}
    return {"position": position, **{name: _rounded(array) for name, array in arrays.items()}}


def _match(bot: Policy | RecurrentBot, steps: list[ScriptedShot]) -> dict[str, Any]:
    if not isinstance(bot, RecurrentBot) or steps[0].seen.rules.match not in _PLAYED_BY_THE_BOT:
        return script(steps)
    turns = [step.seen for step in steps if step.seen.seat == 0]
    return {**script(steps), "probabilities": _rounded(_in_turn(bot, turns))}


def _in_turn(bot: RecurrentBot, views: list[View]) -> Floats:
    """Return its probabilities at each of these turns, from the start of a match."""
    seen = [observe(view, last_point=True) for view in views]
    observations = np.stack([one["observation"] for one in seen])
    masks = np.stack([one["action_mask"] for one in seen])
    return turn_by_turn(bot, observations[:, None], masks[:, None])[:, 0]


def _rounded(array: Any) -> Any:
    return np.round(array.astype(float), 7).tolist()
