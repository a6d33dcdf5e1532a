"""The flags that commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from .spelling import with_parameters

if TYPE_CHECKING:
    from card_tennis_env import Rules

AGENT = "random, heuristic, easy, medium, champion, rival, equilibrium, a Bot's file or run, or module:factory"
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="Fixes the deals and the agents' choices.")]
Language = Annotated[str | None, Option("--lang", help="en or ru. Default: the locale's.")]
Options = dict[str, Any]  # the rule options that were given

_RULE_FLAGS = {
    "task": Annotated[str | None, Option(help="Rules by name: small, medium, full, default or refill.")],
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
        given = {name: value for name, value in flags.items() if value is not None}
        options = _options_of(given.pop("task")) if "task" in given else {}
        command(options | given, **arguments)

    own = list(inspect.signature(command).parameters.values())[1:]
    kind = inspect.Parameter.KEYWORD_ONLY
    added = [inspect.Parameter(name, kind, default=None, annotation=flag) for name, flag in _RULE_FLAGS.items()]
    return with_parameters(run, own + added)


def rules_for(options: Options, *agents: str) -> "Rules":
    """The options, over the card rules of the first Bot named."""
    from card_tennis_agents.roster import names

    return names.rules_for(agents, options)


def _options_of(task: str) -> Options:
    """All of its card rules, so that a Bot for others is refused; and its match format, if it has one of its own."""
    from card_tennis_env import TASKS, Rules
    from card_tennis_env.game.errors import one_of
    from card_tennis_env.game.rules import MATCH_FORMAT

    options = TASKS[one_of("--task", task, TASKS)].options
    return {name: value for name, value in options.items() if name not in MATCH_FORMAT or value != getattr(Rules, name)}
