"""What the server keeps between requests: the matches, who may be played, and how much work visitors may ask for."""

import hashlib
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from threading import Lock, Semaphore

from card_tennis_agents.roster.names import bot_path
from card_tennis_agents.roster.shipped import LEVELS
from card_tennis_env import Rules

from ..matches.names import RIVAL
from ..matches.record import HUMAN, lasting_name
from ..matches.store import Store
from ..words import Refusal
from .habits import HabitsDesk
from .links import Links
from .live import LiveMatches
from .replies import TooMany

NEW_MATCHES_AN_HOUR = 120  # with --lan: more than people can play, and too few to fill a disk
_COACHES = 2  # at work at once: each keeps a core busy


class ServerState:
    """What all requests share.

    `rules` fills in the form, and the `named` agents join the levels on offer. `lan` maps the addresses that are served
    beside loopback to their interfaces.
    """

    def __init__(
        self, store: Store, rules: Rules, named: Sequence[str], language: str | None, port: int, lan: Mapping[str, str]
    ) -> None:
        self.store, self.rules, self.named, self.language = store, rules, named, language
        self.port, self.lan = port, lan
        self.links, self.live = Links(store.home), LiveMatches(store, named)
        agents = dict.fromkeys([*LEVELS, *(name for name in named if name != HUMAN), RIVAL])
        self.agents = {agent_id(name): name for name in agents}
        self.bots = {name: path for name in agents if (path := bot_path(name))}
        self.coaches = Semaphore(_COACHES)
        self.joined: set[str] = set()  # first matches, whose guest has come since the server started
        self.closing: Callable[[], bool] = lambda: False  # asked by those who wait, or they would hold it open
        self.habits = HabitsDesk(store)
        self._starts: deque[float] = deque(maxlen=NEW_MATCHES_AN_HOUR)
        self._starts_lock = Lock()

    def url(self, address: str, path: str) -> str:
        return f"http://{address}:{self.port}{path}"

    def agent(self, offered_as: str) -> str:
        """Return the name of the agent that has this id. A request never names a file or a module."""
        if not (name := self.agents.get(offered_as)):
            raise Refusal("That opponent is no longer on offer. Pick another.")
        return name

    def count_new_match(self) -> None:
        now = time.monotonic()
        with self._starts_lock:
            if self.lan and len(self._starts) == self._starts.maxlen and now - self._starts[0] < 3600:
                raise TooMany("Too many matches have been started in the last hour. Go on with one of those.")
            self._starts.append(now)


def agent_id(name: str) -> str:
    """Return an id that gives away no path, and is the same after a restart only if the agent is."""
    if name in (*LEVELS, RIVAL):
        return name
    return "agent-" + hashlib.sha256(lasting_name(name).encode(errors="backslashreplace")).hexdigest()[:12]
