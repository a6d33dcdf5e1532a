"""Agents by name."""

from os import PathLike
from pathlib import Path

from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game.errors import hint

from .bot import Bot
from .policy import Policy
from .yardsticks import Heuristic, Uniform

_NAMED = {"random": Uniform, "heuristic": Heuristic}
NAMES = tuple(_NAMED)


def load(name: str | PathLike[str], rules: Rules | None = None, seed: int | None = None) -> Policy:
    """The agent called `random` or `heuristic`, or the Bot at a path: its file, or its run's folder.

    Without `rules`, a Bot plays by its own and the others by the defaults.
    """
    if isinstance(name, str) and name in NAMES:
        return _NAMED[name](rules or Rules(), seed)
    path = Path(name).expanduser()
    if path.is_dir():
        path /= "bot.onnx"
    if not path.is_file():
        way_out = "Check the path." if path.suffix or len(path.parts) > 1 else hint(name, NAMES)
        raise CardTennisError(f"There is no agent or Bot file called {str(path)!r}. {way_out}")
    bot = Bot.read(path, seed)
    if rules:
        bot.require(rules)
    return bot
