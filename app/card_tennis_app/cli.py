"""The `card-tennis` command: its parts, and how a failure reaches the user."""

import io
import signal
import sys
import warnings
from typing import Annotated, NoReturn

import typer

from .commands import learn, measure, play
from .commands.options import read_alike
from .console import note

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for _command in (
    *(play.play, play.replay, play.habits),
    *(learn.train, learn.export, learn.sweep, learn.plot),
    *(measure.evaluate, measure.exploit, measure.adapt, measure.strategy, measure.solve, measure.tournament),
):
    app.command()(read_alike(_command))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"card-tennis {version('card-tennis')}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """A two-player card game, scored like tennis: play it, train agents for it, and measure them."""


def main() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # not every console has every letter
    warnings.showwarning = lambda message, *_: note(str(message))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="card-tennis")
    except ModuleNotFoundError as error:
        from card_tennis_env.game import install_advice

        if not (advice := install_advice(error)):
            raise
        _fail(advice)
    except OSError as error:
        from .translation import message_of

        _fail(message_of(error))
    except MemoryError:
        _fail("There is not enough memory. Use fewer games, or a smaller batch or network.")
    except ValueError as error:
        from card_tennis_env import CardTennisError

        if not isinstance(error, CardTennisError):
            raise
        _fail(str(error))


def _fail(message: str) -> NoReturn:
    note(f"Error: {message}")
    sys.exit(1)
