"""Starting the server: on this machine alone, or with --lan on the local network too."""

import io
import sys
import webbrowser
from collections.abc import Sequence
from threading import Thread

import segno
import uvicorn

from card_tennis_agents import load
from card_tennis_env import Match, Rules
from card_tennis_env.game.umpire import Say

from ..console import note, show
from ..matches.coaching import coach_for
from ..matches.record import HUMAN
from ..matches.store import Store
from ..terminal.screen import waiting
from ..words import Refusal, chosen_language, speaker
from . import network
from .club import Club
from .server import create_app

_MOST_CONNECTIONS = 256  # with --lan: ample for a household, and a bound on what anyone there can tie up
_WHITE_ON_BLACK, _RESET = "\x1b[97;40m", "\x1b[0m"


def serve(
    store: Store, rules: Rules, named: Sequence[str], language: str | None, port: int, *, browser: bool, lan: bool
) -> None:
    say = speaker(chosen_language(language))
    with waiting(say):
        for name in set(named) - {HUMAN}:
            load(name, rules)  # a fault is better told here than on the page
    addresses = network.local_addresses() if lan else []
    listeners = network.listen([network.LOOPBACK, *addresses], port)
    app = create_app(store, rules, named, language, listeners[0].getsockname()[1], addresses)
    club: Club = app.state.club
    most = _MOST_CONNECTIONS if lan else None
    # With a logging config of its own, uvicorn would close every handler that other libraries have set up.
    server = uvicorn.Server(
        uvicorn.Config(app, log_config=None, log_level="warning", ws="none", limit_concurrency=most)
    )
    club.closing = lambda: server.should_exit

    path = _owners_path(club, say) if lan else "/"
    here = club.url(network.LOOPBACK, path)
    show(say("Card Tennis is at {}  (Ctrl-C stops it)", here))
    if lan:
        _show_links([club.url(address, path) for address in addresses], say)
    Thread(target=_warm_up, daemon=True).start()
    if browser:
        Thread(target=webbrowser.open, args=[here], daemon=True).start()
    server.run(listeners)


def _owners_path(club: Club, say: Say) -> str:
    try:
        club.links.keep()
    except Refusal as refusal:
        note(f"{refusal.worded(say)} {say('Until then, links last only until the server stops.')}")
    return club.links.owners()


def _show_links(links: Sequence[str], say: Say) -> None:
    show(say("On another device on this network, scan the code or open {}", links[0]))
    print(_qr_code(links[0]), flush=True)
    for link in links[1:]:
        show(say("On another of this machine's networks: {}", link))
    show(say("Whoever has the link can open and remove all your matches. It is plain HTTP: use a network you trust."))


def _qr_code(link: str) -> str:
    """Light blocks on a dark ground, whatever the terminal's own colours."""
    drawing, has_blocks = io.StringIO(), sys.stdout.encoding.lower().startswith("utf")
    segno.make_qr(link).terminal(drawing, border=2, compact=has_blocks)
    lines = drawing.getvalue().splitlines()
    return "\n".join(f"{_WHITE_ON_BLACK}{line}{_RESET}" if sys.stdout.isatty() else line for line in lines)


def _warm_up() -> None:
    """Load the compiled engine while the user reads the form, so that the first hint is as quick as the rest."""
    match = Match(Rules(), 0)
    coach_for(match.rules).hint(match.view(match.mover), ())
