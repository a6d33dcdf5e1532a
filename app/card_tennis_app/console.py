"""Text on the terminal. Results go to standard output; notes and progress to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

RANDOM_MODE = "Random mode is luck alone: no choice is better than another."


def plain(text: object) -> str:
    """Return users' text with its control characters spelled out, so that it cannot steer the terminal."""
    if str(text).isprintable():
        return str(text)
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in str(text))


def show(*lines: str) -> None:
    print(*map(plain, lines), sep="\n", flush=True)


def note(message: str) -> None:
    print(plain(message), file=sys.stderr, flush=True)


def show_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))


def table(rows: Iterable[Sequence[object]], left: int = 1) -> list[str]:
    """Return lines with the first `left` columns flush left, and the others flush right."""
    cells = [[plain(cell).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(f"{cell:{'<' if at < left else '>'}{widths[at]}}" for at, cell in enumerate(row)).rstrip()
        for row in cells
    ]


@contextmanager
def progress(title: str) -> Iterator[Callable[..., None]]:
    """Show a bar, and yield update(share, remark). Off a terminal there is no bar, and each new remark gets a line."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console, said = Console(stderr=True), ""
    remarks = TextColumn("{task.fields[remark]}", markup=False)
    bar = Progress(
        *(TextColumn(title), BarColumn(20), TaskProgressColumn(), TimeElapsedColumn(), remarks),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=False,
    )
    task = bar.add_task(title, total=1, remark="")

    def update(share: float, remark: str = "") -> None:
        nonlocal said
        bar.update(task, completed=share, remark=remark)
        if remark != said and not console.is_terminal:
            note(f"{title} {min(share, 1):4.0%}  {remark}")
        said = remark

    with bar:
        yield update
