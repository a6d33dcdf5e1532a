"""Card Tennis: the game, and its PettingZoo, Gymnasium and batch environments.

The names exported here are the public interface. See docs/train/environment.md.
"""

from typing import Any

import gymnasium
import pettingzoo

from .aec import CardTennisEnv, ParallelCardTennisEnv
from .agent import Agent
from .engine.batch import BatchEnv
from .engine.stepping import BatchStep
from .game.actions import decode_action, encode_action
from .game.cards import Card, Point, Shot, Side
from .game.errors import CardTennisError, IllegalAction
from .game.match import Match
from .game.rules import TASKS, Rules
from .game.score import Score
from .game.view import View, covered
from .gym import SingleSeatEnv
from .observation import Observation, layout, observe, state_layout, view_of
from .spaces import ActionSpace
from .text import NAMES, describe
from .vector import SingleSeatVectorEnv

__all__ = [
    "TASKS",
    "ActionSpace",
    "Agent",
    "BatchEnv",
    "BatchStep",
    "Card",
    "CardTennisError",
    "IllegalAction",
    "Match",
    "Observation",
    "Point",
    "Rules",
    "Score",
    "Shot",
    "Side",
    "SingleSeatEnv",
    "SingleSeatVectorEnv",
    "View",
    "decode_action",
    "describe",
    "encode_action",
    "env",
    "layout",
    "observe",
    "parallel_env",
    "state_layout",
    "view_of",
]


def env(**options: Any) -> CardTennisEnv:
    """The PettingZoo AEC environment.

    Keywords: every option of `Rules`, and `reward`, `max_cycles`, `info`, `last_point`, `render_mode` and
    `render_view`.
    """
    return CardTennisEnv(**options)


def parallel_env(**options: Any) -> ParallelCardTennisEnv:
    """The PettingZoo parallel environment, with the keywords of `env`. Only the mover's action is played."""
    return ParallelCardTennisEnv(env(**options))


def _notebook_picture(shown: Match | View) -> bytes:
    """A view's picture as a PNG. A match shows only what both players see."""
    from .picture import png  # Pillow loads only for those who ask for pictures

    return png(covered(shown.view(0)) if isinstance(shown, Match) else shown, NAMES)


# Notebooks look for this method. It is added from here, since the game itself imports no display library.
Match._repr_png_ = View._repr_png_ = _notebook_picture  # type: ignore[attr-defined]

pettingzoo.register("parallel", "card_tennis/card_tennis-v0", entry_point="card_tennis_env:parallel_env")
pettingzoo.register("aec", "card_tennis/card_tennis-v0", entry_point="card_tennis_env:env")
# Stored specs hold these entry points. Gymnasium's default wrappers would hide action_masks().
gymnasium.register(
    "CardTennis-v0",
    "card_tennis_env:SingleSeatEnv",
    vector_entry_point="card_tennis_env:SingleSeatVectorEnv",
    order_enforce=False,
    disable_env_checker=True,
)
