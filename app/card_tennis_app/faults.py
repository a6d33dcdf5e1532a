"""What keeps a match from starting, in the player's language.

The other packages word their errors in English alone. Those that a player may meet are known here by their pattern.
"""

import re

from card_tennis_env.game.umpire import Say

from .console import fault_in_words
from .words import Refusal

PATTERNS = (
    "{} cannot be opened, and is left as it is: {}",
    "it is cut off or not JSON, at line {}.",
    "it is not JSON.",
    "it is not a match record.",
    "this release reads records up to version {}. Upgrade Card Tennis.",
    "point {}: {}",
    "the seed deals {} there, not {}.",
    "its line does not hold one whole point.",
    "This match would run the code of {}. To allow that, name it after play.",
    "There is no agent or Bot file called {}. {}",
    "Check the path.",
    "Did you mean {}?",
    "Choose from {}.",
    "{} is damaged, or is not an ONNX file. A Bot is the bot.onnx that card-tennis train leaves.",
    "{} is empty. A Bot is the bot.onnx that card-tennis train leaves.",
    "{} is an ONNX model, but not a Card Tennis Bot. Make one with card-tennis train.",
    "{} was made for {}. Play it by its own rules, or load or train an agent for these.",
    "That game is too large to solve. These fit, where each point has a new deal: {}.",
    "No method solves that game. These fit, where each point has a new deal: {}.",
    "{} is for classic mode only. Leave it out in random mode.",
    "{} must be a whole number from {} to {}, not {}.",
    "{} cannot be {}. {}",
    "{} is a folder. Name a file in it.",
    "{} is not a folder, so nothing can be written in it. Choose another place.",
    "{} is read-only. Choose another place.",
    "{} does not end in .gif. Choose another name.",
    "{}: No such file or directory.",
    "{}: Permission denied.",
    "{}: Is a directory.",
    "{}; {}",
    "{}={}, not {}",
    "--hand-size {} with --ranks up to {}",
    "--hand-size {} with up to {}, or {} with --ties good",
    "--hand-size {} with up to {}, and ties that miss",
)


def worded(error: Exception, say: Say) -> str:
    return error.worded(say) if isinstance(error, Refusal) else _translated(fault_in_words(error), say)


def _translated(text: str, say: Say) -> str:
    """The parts of a message may be messages too. Any other text stays as it is."""
    for pattern in PATTERNS:
        if found := re.fullmatch(re.escape(pattern).replace(r"\{\}", "(.+?)"), text, re.DOTALL):
            return say(pattern, *(_translated(part, say) for part in found.groups()))
    return text
