"""The flags that commands share, and how their values may be spelled."""

import inspect
from collections.abc import Callable
from copy import copy
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin

from typer import BadParameter, Option

if TYPE_CHECKING:
    from card_tennis_env import Rules

AGENT = (
    "random, heuristic, easy, medium, champion, grandmaster (with --refill), rival, equilibrium, a Bot's file or run, "
    "or module:factory"
)
JsonFlag = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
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
    return _with_parameters(run, own + added)


def rules_for(options: Options, *agents: str) -> "Rules":
    """Return the options, over the card rules of the first Bot named."""
    from card_tennis_agents import registry

    return registry.rules_for(agents, options)


def _options_of(task: str) -> Options:
    """Return all its card rules, so that a Bot for others is refused, and any match format of its own."""
    from card_tennis_env import TASKS, Rules
    from card_tennis_env.game import MATCH_FORMAT, one_of

    options = TASKS[one_of("--task", task, TASKS)].options
    return {name: value for name, value in options.items() if name not in MATCH_FORMAT or value != getattr(Rules, name)}


def read_alike(command: Callable[..., None]) -> Callable[..., None]:
    """Let each of its parameters take `~/bot.onnx`, `1e6` or `2 000 000`, as its type suits."""
    parameters = inspect.signature(command).parameters.values()
    return _with_parameters(command, [one.replace(annotation=_with_parser(one.annotation)) for one in parameters])


def _with_parameters(command: Callable[..., None], parameters: list[inspect.Parameter]) -> Callable[..., None]:
    """Tell Typer that the command has these."""
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _with_parser(annotation: Any) -> Any:
    if get_origin(annotation) is not Annotated:
        return annotation
    declared, info = get_args(annotation)
    kind, info = (*get_args(declared), declared)[0], copy(info)  # the Path of `Path | None`, or of `list[Path]`
    if kind is Path:
        info.parser = path
    elif kind in (int, float) and not info.parser:
        info.parser = _number_parser(kind, info.min, info.max)
        info.min = info.max = None
    return Annotated[declared, info]


def path(text: str) -> Path:
    from card_tennis_agents.files import user_path

    return user_path(text)


def precision_option(default: str) -> Any:
    """Return the flag --precision, with these words for its default."""
    return Option(parser=share, help=f"Half the width of the 95% interval, as 0.1% or 0.001. Default: {default}.")


def share(text: str) -> float:
    """Return a precision that was written as a percentage or as a fraction."""
    from card_tennis_agents.files import parse_number

    written = text.strip()
    number = parse_number(written.removesuffix("%"))
    if number is None:
        raise BadParameter(f"{text!r} is not a percentage or a fraction, such as 0.01% or 0.0001.")
    return round(number / 100, 12) if written.endswith("%") else float(number)  # so that 0.07% is exactly 0.0007


def _number_parser(kind: type, least: float | None, most: float | None) -> Callable[[str], float]:
    def number(text: str) -> float:
        from card_tennis_agents.files import parse_number

        value = parse_number(str(text))
        if value is None or (kind is int and value != int(value)):
            examples = (
                "a whole number, such as 20, 2e6 or 2_000_000" if kind is int else "a number, such as 0.5 or 1e-3"
            )
            raise BadParameter(f"{text!r} is not {examples}.")
        if least is not None and value < least:
            raise BadParameter(f"{text} is too small. The least is {least:,.0f}.")
        if most is not None and value > most:
            raise BadParameter(f"{text} is too large. The most is {most:,.0f}.")
        return int(value) if kind is int else float(value)

    return number
