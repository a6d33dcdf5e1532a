"""What the environments share: players' names, an opponent, a reset's options, and what an illegal action does."""

import warnings
from collections.abc import Mapping, Sequence
from importlib.metadata import entry_points
from os import PathLike
from typing import Any, NamedTuple

from .agent import Agent, checked_agent
from .game.chance import parse_decks
from .game.errors import CardTennisError, one_of, suggestion
from .game.rules import Rules

AgentOrName = Agent | str | PathLike[str]  # an agent, its name, or a Bot's path
PLAYERS = ("player_0", "player_1")
_PETTINGZOOS_PROBE = "options"  # its api_test passes this key, to see that an unknown one is no error


class ResetOptions(NamedTuple):
    server: int | None = None
    decks: Sequence[str] = ()


NO_OPTIONS = ResetOptions()


def seat_of(name: str, player: object) -> int:
    return PLAYERS.index(one_of(name, player, PLAYERS))


def checked_opponent(opponent: AgentOrName | None, rules: Rules) -> Agent | None:
    """Names and paths are read by `card_tennis_agents.load`. That package lies above this one, hence an entry point."""
    if not isinstance(opponent, str | PathLike):
        return None if opponent is None else checked_agent(opponent, rules)
    for loader in entry_points(group="card_tennis.agents", name="load"):
        return checked_agent(loader.load()(opponent, rules), rules)
    raise CardTennisError(
        f"This install of card-tennis has no entry point with which to load the opponent {str(opponent)!r}. "
        "Install it again with pip, or pass opponent=card_tennis_agents.load(name, rules)."
    )


def reset_options(options: Mapping[str, Any] | None, rules: Rules) -> ResetOptions:
    if options is None:
        return NO_OPTIONS
    if not isinstance(options, Mapping):
        raise CardTennisError(f'options must be a dict, such as {{"server": "player_1"}}, not {options!r}.')
    for name in options.keys() - {*ResetOptions._fields, _PETTINGZOOS_PROBE}:
        warnings.warn(f"reset() ignores the option {name!r}. {suggestion(name, ResetOptions._fields)}", stacklevel=3)
    server, decks = options.get("server"), options.get("decks", ())
    parse_decks(decks, rules)  # so that a bad one is refused before anything is reset
    return ResetOptions(None if server is None else seat_of("server", server), tuple(decks))


class IllegalActionRule:
    """Gymnasium's tools ignore masks, so an illegal action may forfeit the match rather than raise."""

    def __init__(self, on_illegal: str) -> None:
        self.forfeits = one_of("on_illegal", on_illegal, ("forfeit", "raise")) == "forfeit"
        self._warned = False

    def warn_once(self, cause: str) -> None:
        if not self._warned:
            advice = 'Choose from action_masks(), or pass on_illegal="raise".'
            warnings.warn(f"An illegal action forfeits the match. {cause} {advice}", stacklevel=4)
        self._warned = True
