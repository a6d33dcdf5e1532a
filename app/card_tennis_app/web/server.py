"""The app that serves the page, and how its server starts and stops."""

import asyncio
import html
import io
import os
import socket
import sys
import tempfile
import webbrowser
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from threading import Thread, Timer
from types import FrameType

import segno
import uvicorn
from fastapi import FastAPI, Response

from card_tennis_agents import load
from card_tennis_agents.levels import fallback_note
from card_tennis_env import Match, Rules
from card_tennis_env.game import Say

from ..console import note, show
from ..matches.record import HUMAN
from ..matches.review import coach_for
from ..matches.store import Store, latest_meeting
from ..terminal.screen import waiting
from ..translation import Refusal, chosen_language, speaker, translations
from . import court, lobby
from .access import LOOPBACK, Guard, listen, local_addresses
from .court import TheVisitor
from .replies import EXPECTED, NotFound, refuse, reply
from .state import ServerState

_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_MOST_CONNECTIONS = 256  # with --lan: ample for a household, and a bound on what anyone there can tie up
_WHITE_ON_BLACK, _RESET = "\x1b[97;40m", "\x1b[0m"
_INTERRUPTED = 130  # the exit status
_BROWSER_STARTS_WITHIN = 60  # seconds


def create_app(server: ServerState) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.server = server
    app.add_middleware(Guard, links=server.links, lan=server.lan)
    for kind in (*EXPECTED, Exception):  # any other is still raised, and so logged
        app.add_exception_handler(kind, refuse)
    app.include_router(lobby.router)
    app.include_router(court.router)
    folder = Path(__file__).with_name("static")
    files = {path.name: (path.read_bytes(), _TYPES[path.suffix]) for path in folder.iterdir() if path.suffix in _TYPES}

    @app.get("/api/setup")
    def setup(visitor: TheVisitor) -> Response:
        words = {"language": server.language, "ru": translations("ru")}
        if visitor.friend_in:
            return reply(words | {"guestOf": latest_meeting(server.store, visitor.friend_in)})
        return reply(words | lobby.form(server))

    @app.get("/")
    @app.get("/{name}")
    async def page(name: str = "index.html") -> Response:
        if name not in files:
            raise NotFound("There is no such page.")
        return Response(files[name][0], media_type=files[name][1])

    return app


class PromptServer(uvicorn.Server):
    """A server that stops when told to, whatever its clients are doing. The page asks again, and shots are saved."""

    def __init__(self, server: ServerState) -> None:
        app = create_app(server)
        server.closing = lambda: self.should_exit
        most = _MOST_CONNECTIONS if server.lan else None
        # With a logging config of its own, uvicorn would close every handler that other libraries have set up.
        super().__init__(uvicorn.Config(app, log_config=None, log_level="warning", ws="none", limit_concurrency=most))

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        closing = asyncio.create_task(super().shutdown(sockets))
        while not closing.done():  # a connection that has just been accepted is listed only a moment later
            for connection in list(self.server_state.connections):
                connection.transport.abort()  # or half a request would be waited for without end
            await asyncio.wait([closing], timeout=0.05)
        await closing

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self.should_exit:  # a second Ctrl-C does not wait for the coach either
            os._exit(_INTERRUPTED)
        super().handle_exit(sig, frame)


def serve(
    store: Store,
    rules: Rules,
    named: Sequence[str],
    language: str | None,
    port: int,
    *,
    browser: bool,
    lan: bool,
    address: str | None = None,
) -> None:
    say = speaker(chosen_language(language))
    with waiting(say):
        for name in set(named) - {HUMAN}:
            load(name, rules)  # a fault is better told here than on the page
    if no_champion := fallback_note(rules, say):
        note(no_champion)  # the page says who plays instead, but not how to train one
    interfaces = local_addresses(address) if lan else {}
    loopback = listen(LOOPBACK, port)
    port = loopback.getsockname()[1]
    listeners = _listen_where_possible(interfaces, port, say)
    server = ServerState(store, rules, named, language, port, {one: interfaces[one] for one in listeners})

    path = _owners_path(server, say)
    here = server.url(LOOPBACK, path)
    show(say("Card Tennis is at {}  (Ctrl-C stops it)", here))
    if lan:
        _show_links(server, path, say)
    Thread(target=_warm_up, daemon=True).start()
    with _opened_in_browser(here, say) if browser else nullcontext():
        PromptServer(server).run([loopback, *listeners.values()])


@contextmanager
def _opened_in_browser(link: str, say: Say) -> Iterator[None]:
    """Open the link by way of a short-lived private file, since every account can read a browser's arguments.

    The file lies in the home folder: a browser from a snap, as on Ubuntu, can read neither hidden folders nor /tmp.
    """
    with ExitStack() as cleanup:
        try:
            descriptor, name = tempfile.mkstemp(".html", "card-tennis-", Path.home())
            remove = partial(Path(name).unlink, missing_ok=True)
            cleanup.callback(remove)
            with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                file.write(f'<!doctype html><meta http-equiv="refresh" content="0; url={html.escape(link)}">')
        except OSError:
            note(say("The browser cannot be opened from here. Open that link in it."))
        else:
            timer = Timer(_BROWSER_STARTS_WITHIN, remove)
            cleanup.callback(timer.cancel)
            timer.start()
            Thread(target=webbrowser.open, args=[Path(name).as_uri()], daemon=True).start()
        yield


def _listen_where_possible(interfaces: Mapping[str, str], port: int, say: Say) -> dict[str, socket.socket]:
    listeners = {}
    for address, interface in interfaces.items():
        try:
            listeners[address] = listen(address, port)
        except Refusal as refusal:
            note(say("{} ({}) is left out. {}", address, interface, refusal.worded(say)))
    if interfaces and not listeners:
        raise Refusal("No local network can be served. Mend one of those, or leave out --lan.")
    return listeners


def _owners_path(server: ServerState, say: Say) -> str:
    try:
        server.links.keep()
    except Refusal as refusal:
        note(f"{refusal.worded(say)} {say('Until then, links last only until the server stops.')}")
    return server.links.owners()


def _show_links(server: ServerState, path: str, say: Say) -> None:
    (address, interface), *others = server.lan.items()
    link = server.url(address, path)
    show("", say("For your own phone or tablet, on the network of {}: {}", interface, link))
    print(_qr_code(link), flush=True)
    show(say("This code is not for a friend: whoever has it can open and remove all your matches."))
    show(say("To invite someone, start a match against “a friend” on the page. That shows another code, for them."))
    if others:
        show("", say("On this machine's other networks (--address picks one for the code):"))
        show(*(f"  {interface}: {server.url(address, path)}" for address, interface in others))
    show("", say("It is plain HTTP: use a network you trust."))


def _qr_code(link: str) -> str:
    """Draw the code in light blocks on a dark ground, whatever the terminal's own colours."""
    drawing, has_blocks = io.StringIO(), sys.stdout.encoding.lower().startswith("utf")
    segno.make_qr(link).terminal(drawing, border=2, compact=has_blocks)
    lines = drawing.getvalue().splitlines()
    return "\n".join(f"{_WHITE_ON_BLACK}{line}{_RESET}" if sys.stdout.isatty() else line for line in lines)


def _warm_up() -> None:
    """Load the compiled engine while the user reads the form, so that the first hint is as quick as the rest."""
    match = Match(Rules(match="set"), 0)
    coach_for(match.rules).hint(match.view(match.mover), ())
