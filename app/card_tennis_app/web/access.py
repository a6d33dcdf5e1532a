"""Who can reach the server, by which secret link, and whose cards they may see."""

import base64
import errno
import hmac
import re
import secrets
import socket
from collections.abc import Iterable
from ipaddress import IPv4Address
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import psutil
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from card_tennis_agents.files import write_whole
from card_tennis_env import View
from card_tennis_env.game import covered

from ..matches.record import saving
from ..matches.session import Session, Viewer
from ..translation import Refusal
from .replies import Forbidden, TooLarge, refuse

LOOPBACK = "127.0.0.1"
# How Linux, macOS and Windows name real interfaces. Virtual ones go by too many names to list.
_WIFI, _WIRED = ("wl", "wi-fi", "wifi", "wireless"), ("en", "eth")

KEY_FILE, _START_FILE = "links.key", "start.key"
_KEY_BYTES = 32
_SECRET_BYTES = 15  # 120 bits: beyond guessing, and short enough for a QR code that a phone reads at once
_LINK = re.compile(r"/(?:k|seat/(?P<match>[^/]+))/(?P<secret>[\w-]+)(?P<rest>/.*)?", re.ASCII | re.DOTALL)

MAX_REQUEST = 4096  # bytes
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # the address holds a secret
    "Cache-Control": "no-store",
}
_INVITERS_SEAT, _FRIENDS_SEAT = 0, 1


def local_addresses(only: str | None = None) -> dict[str, str]:
    """Return each private address and its interface, the likeliest to reach a phone first.

    A public one is never served. `only` picks one address, or one interface's.
    """
    states, found = psutil.net_if_stats(), []
    for interface, addresses in psutil.net_if_addrs().items():
        if interface not in states or not states[interface].isup:
            continue
        for address in (IPv4Address(one.address) for one in addresses if one.family == socket.AF_INET):
            if not (address.is_global or address.is_loopback):
                found.append((_doubts(interface, address), interface, str(address)))
    if not found:
        raise Refusal("This machine is on no local network. Join one, or leave out --lan.")
    everything = {address: interface for _, interface, address in sorted(found)}
    if picked := {address: name for address, name in everything.items() if only in (None, address, name)}:
        return picked
    choices = ", ".join(f"{address} ({interface})" for address, interface in everything.items())
    raise Refusal("{} is no private address or interface of this machine. Choose from {}.", only, choices)


def listen(address: str, port: int) -> socket.socket:
    """Return a listening socket. Port 0 takes any that is free."""
    try:
        listener = socket.create_server((address, port))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refusal("Port {} is in use. Choose another with --port, or --port 0 for any.", port) from None
        if error.errno == errno.EADDRNOTAVAIL:
            raise Refusal("The address is not ready for use. Check the connection.") from None
        raise Refusal(
            "Port {} is not open to this user. Choose another with --port, or --port 0 for any.", port
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits for an ACK
    return listener


def _doubts(interface: str, address: IPv4Address) -> tuple[bool, ...]:
    """Return reasons to think that no phone is on this network, the weightiest first."""
    wifi, wired = interface.lower().startswith(_WIFI), interface.lower().startswith(_WIRED)
    own_network = address.packed[-1] == 1 and not wifi  # a router's number: this machine made it, for virtual ones
    return address.is_link_local, own_network, not wifi, not wired


class Visitor(NamedTuple):
    friend_in: str | None = None  # the id of the match that they may open, with its rematches; None for the owner


class Links:
    """The secret links, all derived from one key in the data folder, so that no record holds a secret.

    A tab that outlives the server sends its link to whatever takes the port next. So a plain start gives the owner a
    new link, and takes no other. With `lan` the owner has a lasting link, for their phone, and that of the latest
    plain start works too, so that its tab can go on to invite a friend. A friend's link always lasts.
    """

    def __init__(self, home: Path, lan: bool) -> None:
        self._home = home
        self._unsaved: dict[str, bytes] = {}
        self._key = self._stored(KEY_FILE) or self._new(KEY_FILE)
        start = (lan and self._stored(_START_FILE)) or self._new(_START_FILE)
        latest = self._secret(f"owner since {start.hex()}")
        self._owners_secrets = [self._secret("owner"), latest] if lan else [latest]

    def owners(self) -> str:
        return f"/k/{self._owners_secrets[0]}/"

    def friends(self, match: str) -> str:
        return f"/seat/{quote(match, safe='')}/{self._friends_secret(match)}/"

    def visitor(self, path: str) -> tuple[Visitor, str] | None:
        """Return whose link a path starts with, and the rest of the path."""
        if not (link := _LINK.fullmatch(path)):
            return None
        valid = [self._friends_secret(link["match"])] if link["match"] else self._owners_secrets
        if any(hmac.compare_digest(link["secret"], secret) for secret in valid):
            return Visitor(link["match"]), link["rest"] or ""
        return None

    def keep(self) -> None:
        """Store what is new. Where that fails, links still work until the server stops."""
        with saving():
            for name, content in self._unsaved.items():
                write_whole(self._home / name, content, private=True)

    def _friends_secret(self, match: str) -> str:
        return self._secret(f"guest of {match}")  # these words are part of every link that has been sent

    def _secret(self, purpose: str) -> str:
        digest = hmac.digest(self._key, purpose.encode(errors="backslashreplace"), "sha256")
        return base64.urlsafe_b64encode(digest[:_SECRET_BYTES]).decode()

    def _stored(self, name: str) -> bytes | None:
        try:
            key = (self._home / name).read_bytes()
        except OSError:
            return None
        return key if len(key) == _KEY_BYTES else None

    def _new(self, name: str) -> bytes:
        self._unsaved[name] = secrets.token_bytes(_KEY_BYTES)
        return self._unsaved[name]


class Guard:
    """Lets through only the page's own requests, since any account on the computer, and any site, can reach the port.

    A link's secret is the start of the path: a cookie would also go to every other port of the same host.
    The routes get the rest of the path, and the `Visitor` whose link it is.
    """

    def __init__(self, app: ASGIApp, links: Links, lan: Iterable[str]) -> None:
        self._app, self._links = app, links
        self._hosts = {LOOPBACK, "[::1]", "localhost", *lan}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] == "http":
            try:
                visitor, path = self._admit(Headers(scope=scope), scope["path"])
            except Refusal as refusal:
                app = await refuse(Request(scope), refusal)
            else:
                if not path:  # the link has lost its last slash, which the page's own addresses need
                    app = RedirectResponse(f"{scope['path']}/")
                scope = {**scope, "path": path, "visitor": visitor}
        await app(scope, receive, send_guarded)

    def _admit(self, headers: Headers, path: str) -> tuple[Visitor, str]:
        """Return whose link it is and the rest of the path, or raise."""
        if not (linked := self._links.visitor(path)):
            if path.startswith("/seat/"):
                raise Forbidden("This needs the whole link. Scan the code again, or ask for a new one.")
            raise Forbidden("This link is old or incomplete. Open the one that the server printed in its terminal.")
        visitor, path = linked
        if self._is_foreign(headers, path):
            raise Forbidden("This server answers only its own page.")
        length = headers.get("content-length", "0")
        length_fits = length.isdecimal() and len(length) < 9 and int(length) <= MAX_REQUEST
        if "transfer-encoding" in headers or not length_fits:
            raise TooLarge("A request states its length, which is {} bytes at most.", MAX_REQUEST)
        return visitor, path

    def _is_foreign(self, headers: Headers, path: str) -> bool:
        host = headers.get("host", "").lower()
        if re.sub(r":\d+$", "", host) not in self._hosts:  # any port will do, as it may be a forwarded one
            return True
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return True
        return path.startswith("/api/") and headers.get("sec-fetch-site") in ("cross-site", "same-site")


class Viewpoint(NamedTuple):
    viewer: Viewer
    covered: bool = False  # the screen is being passed to the viewer, who has not yet asked for their cards

    def shown(self, view: View) -> View:
        """Return one of the viewer's views, as the screen may have it."""
        return covered(view) if self.covered else view


def beyond_the_link() -> Forbidden:
    return Forbidden("Your link opens one seat of one match, and nothing else.")


def is_remote(session: Session) -> bool:
    return session.two_people and session.record.screens == 2


def seat_for(session: Session, visitor: Visitor, asked: int | None) -> Viewpoint:
    """Return the visitor's seat. `asked` counts only on a shared screen, where the mover alone can see their cards."""
    if visitor.friend_in is not None:
        if not is_remote(session):
            raise beyond_the_link()
        return Viewpoint(_FRIENDS_SEAT)
    if is_remote(session):
        return Viewpoint(_INVITERS_SEAT)
    if not session.two_people:
        return Viewpoint(session.owner)
    if (mover := session.match.mover) is None:
        return Viewpoint(asked or 0)
    return Viewpoint(mover, covered=session.needs_cover and asked != mover)
