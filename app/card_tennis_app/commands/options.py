"""The flags that commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from card_tennis_env import Rules

AGENT = "random, heuristic, easy, medium, champion, equilibrium, a Bot's file or run, or module:factory"
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="Fixes the deals and the agents' choices.")]
Language = Annotated[str | None, Option("--lang", help="en or ru. Default: the locale's.")]
Options = dict[str, Any]  # the rule options that were given

_RULE_FLAGS = {
    "mode": Annotated[str | None, Option(help="classic or random.")],
    "surface": Annotated[str | None, Option(help="clay, hard or grass.")],
    "match": Annotated[str | None, Option(help="best_of_3, best_of_5, set, tiebreak, game or point.")],
    "final_set": Annotated[str | None, Option(help="tiebreak, tiebreak_10 or advantage.")],
    "no_ad": Annotated[bool | None, Option("--no-ad/--ad", help="The point at 40-40 decides the game.")],
    "ties": Annotated[str | None, Option(help="miss or good: a card of the ball's own rank.")],
    "ranks": Annotated[int | None, Option(help="Ranks in the deck, 3 to 13.")],
    "hand_size": Annotated[int | None, Option(help="Cards in each hand, 1 to 6.")],
    "open_hands": Annotated[bool | None, Option(help="Both players see all four hands.")],
    "refill": Annotated[bool | None, Option(help="Draw after every shot; hands carry over.")],
}


def with_rule_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each rule option, in the place of its first parameter, which receives them."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        flags = {name: arguments.pop(name) for name in _RULE_FLAGS}
        command({name: value for name, value in flags.items() if value is not None}, **arguments)

    own = list(inspect.signature(command).parameters.values())[1:]
    kind = inspect.Parameter.KEYWORD_ONLY
    added = [inspect.Parameter(name, kind, default=None, annotation=flag) for name, flag in _RULE_FLAGS.items()]
    run.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
    return run


def rules_for(options: Options, *agents: str) -> "Rules":
    """The options, over the card rules of the first Bot named."""
    from card_tennis_agents.players.bot import Bot
    from card_tennis_agents.roster.names import bot_path
    from card_tennis_env import Rules

    paths = [path for name in agents if (path := bot_path(name))]
    return (Bot.read(paths[0]).rules if paths else Rules()).replace(**options)
