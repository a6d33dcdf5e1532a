"""The table, drawn in the terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer

from rich.console import Console
from rich.text import Text

from card_tennis_env import Card, View
from card_tennis_env.game.umpire import Say
from card_tennis_env.render.description import Line, heading, holding_lines, rally_line, shot_line

from ..console import note, plain
from ..matches.history import PlayedShot
from ..matches.names import titles
from ..matches.session import Session
from ..words import speaker

_SUITS = dict(zip("SHDC", "♠♥♦♣", strict=True))
_COURTS = {"clay": "dark_orange3", "hard": "dodger_blue2", "grass": "green4"}
_PATIENCE = 0.5  # seconds: a shorter wait is over before a word about it could be read
_WIPE_SCROLLBACK = "\x1b[3J"


@contextmanager
def waiting(say: Say) -> Iterator[None]:
    """Say so, if what is inside takes a while."""
    timer = Timer(_PATIENCE, note, [say("One moment…")])
    timer.daemon = True
    if sys.stderr.isatty():
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


class Screen:
    def __init__(self, session: Session, language: str) -> None:
        self._session, self.rules, self._console = session, session.rules, Console(highlight=False)
        self._unicode = self._console.encoding.startswith("utf")
        self.speak(language)

    def follow(self, rematch: Session) -> None:
        """Show this match from now on."""
        self._session = rematch
        self.speak(self.language)

    def speak(self, language: str) -> None:
        self.language, self.say = language, speaker(language)
        umpire = self._session.umpire(self.say)
        self.umpire = umpire._replace(names=[plain(name) for name in umpire.names])

    def tell(self, *parts: str | Text, style: str = "") -> None:
        safe = (plain(part) if isinstance(part, str) else part for part in parts)
        self._console.print(Text.assemble(*safe, style=style))

    def wipe(self) -> bool:
        """Clear the screen and what has scrolled off it. False if this is no terminal."""
        if not self._console.is_terminal:
            return False
        self._console.clear()
        print(_WIPE_SCROLLBACK, end="", flush=True)
        return True

    def position(self, view: View) -> None:
        self.table(view)
        self.tell(self.umpire.duty(view))
        if wrap := self.umpire.wrap_ahead(view):
            self.tell(wrap)

    def table(self, view: View) -> None:
        """Draw the score and both players' cards, the viewer's below. The hand that must play is in brackets."""
        title = heading(view, self.umpire, self._setting())
        self._console.print()
        self._console.rule(Text(plain(title), "bold"), style=_COURTS[view.rules.surface], align="left")
        for line in holding_lines(view, self.umpire):
            self._draw(line)
        if view.shots:
            self._draw(rally_line(view, self.umpire))

    def shot(self, step: PlayedShot) -> None:
        """Tell what was played and, if that ended the point, why."""
        umpire, point = self.umpire, step.point
        self._draw(shot_line(step.shot, step.hitter, umpire, missed=bool(point and point.reason == "miss")))
        if point:
            reason, wrap = f"{umpire.explain(point, self.rules)}.", umpire.wrap(point, self.rules)
            call = f"{umpire.announce(step.score, point.winner)}."
            self.tell(" ".join(filter(None, (reason, wrap, call))), style=self._style_for(point.winner))

    def _setting(self) -> str:
        """Return the surface, and who the Bot is."""
        record, surface = self._session.record, self.say(self.rules.surface)
        if len(record.people) != 1:
            return surface
        return f"{surface}, {titles(record, self.say)[1 - record.people[0]]}"

    def _style_for(self, winner: int) -> str:
        people = self._session.record.people
        if len(people) != 1:
            return "bold"
        return "bold green" if winner in people else "bold red"

    def _draw(self, line: Line) -> None:
        self.tell(*(part if isinstance(part, str) else self._card(part) for part in line))

    def _card(self, card: Card | None) -> Text:
        if card is None:
            return Text("###", "blue on blue")
        face = self.umpire.rank(card.rank) + (_SUITS[card.suit] if self._unicode else card.suit.lower())
        return Text(face.rjust(3), f"{'red3' if card.suit in 'HD' else 'grey0'} on grey100")
