"""Starting the server, on this machine alone."""

import errno
import socket
import webbrowser
from collections.abc import Sequence
from threading import Thread

import uvicorn

from card_tennis_agents import load
from card_tennis_env import CardTennisError, Match, Rules

from ..console import show
from ..matches.review import coach_for
from ..matches.store import Store
from .server import create_app


def serve(store: Store, rules: Rules, named: Sequence[str], language: str | None, port: int, browser: bool) -> None:
    for name in named:
        load(name, rules)  # a fault is better told here than on the page
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else "is not open to this user"
        raise CardTennisError(f"Port {port} {cause}. Choose another with --port, or --port 0 for any.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits for an ACK
    port = listener.getsockname()[1]
    config = uvicorn.Config(create_app(store, rules, named, language, port), log_level="warning", ws="none")
    show(f"Card Tennis is at http://127.0.0.1:{port}/  (Ctrl-C stops it)")
    Thread(target=_warm_up, daemon=True).start()
    if browser:
        Thread(target=webbrowser.open, args=[f"http://127.0.0.1:{port}/"], daemon=True).start()
    uvicorn.Server(config).run([listener])


def _warm_up() -> None:
    """Load the compiled engine while the user reads the form, so that the first hint is as quick as the rest."""
    match = Match(Rules(), 0)
    coach_for(match.rules).hint(match.view(match.mover), ())
