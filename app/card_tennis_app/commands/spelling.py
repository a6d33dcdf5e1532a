"""Paths and numbers are read alike in every flag of every command."""

import inspect
from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from typer import BadParameter


def read_alike(command: Callable[..., None]) -> Callable[..., None]:
    """Let each of its parameters take `~/bot.onnx`, `1e6` or `2 000 000`, as its type suits."""
    parameters = inspect.signature(command).parameters.values()
    return with_parameters(command, [one.replace(annotation=_with_parser(one.annotation)) for one in parameters])


def with_parameters(command: Callable[..., None], parameters: list[inspect.Parameter]) -> Callable[..., None]:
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
    elif kind in (int, float):
        info.parser = _number_parser(kind, info.min, info.max)
        info.min = info.max = None
    return Annotated[declared, info]


def path(text: str) -> Path:
    from card_tennis_agents.files.paths import user_path

    return user_path(text)


def _number_parser(kind: type, least: float | None, most: float | None) -> Callable[[str], float]:
    def number(text: str) -> float:
        from card_tennis_agents.files.numbers import parse_number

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
