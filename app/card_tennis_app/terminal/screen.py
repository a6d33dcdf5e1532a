"""The table as the terminal draws it, and what a player types."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from threading import Timer
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from card_tennis_env import Card, CardTennisError, Side, View, decode_action, encode_action
from card_tennis_env.game import Say, parse_side
from card_tennis_env.text import CardLine, heading, holding_lines, rally_line, shot_line

from ..console import note, plain
from ..matches.session import PlayedShot, Session
from ..matches.wording import rules_in_a_minute, titles
from ..translation import LANGUAGES, speaker

_SUITS = dict(zip("SHDC", "♠♥♦♣", strict=True))
_COURTS = {"clay": "dark_orange3", "hard": "dodger_blue2", "grass": "green4"}
_PATIENCE = 0.5  # seconds: a shorter wait is over before a word about it could be read
_WIPE_SCROLLBACK = "\x1b[3J"
_QUIT, _HELP, _HINT = ("quit", "exit", "выход"), ("help", "помощь"), ("hint", "?", "h", "совет")
_YES, _AUTO, _OK = ("y", "yes", "д", "да"), ("auto", "авто"), ("ok", "ок")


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
        if ranks := [self.umpire.rank(card.rank) for card in sorted(view.discards)]:
            self.tell(self.say("Discards: {}", " ".join(ranks)))
        for miss in self.umpire.last_misses(view):
            self.tell(miss)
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
        """Return the surface, and which agent the computer is."""
        record, surface = self._session.record, self.say(self.rules.surface)
        if len(record.people) != 1:
            return surface
        return f"{surface}, {titles(record, self.say)[record.agents[0]]}"

    def _style_for(self, winner: int) -> str:
        people = self._session.record.people
        if len(people) != 1:
            return "bold"
        return "bold green" if winner in people else "bold red"

    def _draw(self, line: CardLine) -> None:
        self.tell(*(part if isinstance(part, str) else self._card(part) for part in line))

    def _card(self, card: Card | None) -> Text:
        if card is None:
            return Text("###", "blue on blue")
        face = self.umpire.rank(card.rank) + (_SUITS[card.suit] if self._unicode else card.suit.lower())
        return Text(face.rjust(3), f"{'red3' if card.suit in 'HD' else 'grey0'} on grey100")


class Position(NamedTuple):
    """What a question is about: the one in play, or one being tried again."""

    view: View
    show_hint: Callable[[], None]


class Keyboard:
    """Asks the player's shots and answers. `quit` raises EOFError, as the end of the input does."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._plays_forced_misses = False

    def turn(self, position: Position) -> int:
        """Show the mover the table, and take their action."""
        screen, view = self._screen, position.view
        screen.position(view)
        if not view.rules.classic:
            return self._place_in_pile(position)
        if view.forced_miss:
            screen.tell(screen.say("No card will do."))
            if view.rules.independent_points:
                if not self._plays_forced_misses:
                    answer = self.ask("Press Enter to go on, or type auto to skip such turns", position)
                    self._plays_forced_misses = answer in _AUTO
                hand = view.playable[0]
                lowest = min(card.rank for card in view.hands[view.mover or 0][hand] if card)
                return encode_action(view.rules, hand, lowest, Side.LEFT)
        return self._shot(position)

    def wait_for(self, name: str) -> None:
        """Wait until the next player types a word. No key that is held or pressed twice may show their cards."""
        while self.ask("Pass to {}, who types ok to see their cards", None, name) not in _OK:
            pass

    def yes(self, question: str, *values: object) -> bool:
        return self.ask(question, None, *values) in _YES

    def ask(self, question: str, position: Position | None = None, *values: object) -> str:
        """Return the next line that is no command. The question comes in English, since the language may change."""
        screen = self._screen
        while True:
            text = input(f"{screen.say(question, *values)} > ").strip().lower()
            if not sys.stdin.isatty():
                print()
            if text in _QUIT:
                raise EOFError
            if text in LANGUAGES:
                screen.speak(text)
                if position:
                    screen.position(position.view)
            elif text in _HELP:
                screen.tell("\n".join(rules_in_a_minute(screen.rules, screen.say)))
            elif text in _HINT and position:
                position.show_hint()
            else:
                return text

    def _place_in_pile(self, position: Position) -> int:
        view = position.view
        while True:
            text = self.ask("Pick a card, 1 to {}, or press Enter", position, len(view.piles[view.mover or 0]))
            with suppress(CardTennisError):
                return view.read_shot(text or "1")

    def _shot(self, position: Position) -> int:
        screen, view = self._screen, position.view
        while True:
            if view.forced_miss:
                text = self.ask("Which card to shed?", position)
            else:
                text = self.ask("Card and aim (K l, 10 r)", position)
            if screen.language == "ru" and text.startswith("t"):  # a Latin T is a ten, but looks like the Russian ace
                screen.tell(screen.say("Type a rank (2 to 10, J, Q, K, A), then l or r to aim."))
                continue
            try:
                action = view.read_shot(text, partial(self._side, position))
            except CardTennisError as error:
                screen.tell(error.message.worded(screen.say))
                continue
            hand, rank, _ = decode_action(view.rules, action)
            if view.is_good(rank):
                return action
            if view.forced_miss or self.yes("{} will miss. Play it anyway? (y/n)", screen.umpire.rank(rank)):
                return encode_action(view.rules, hand, rank, Side.LEFT)

    def _side(self, position: Position, wanted: str) -> Side:
        """Ask for the aim or the hand, which a typed shot has left open."""
        while True:
            if wanted == "aim":
                answer = self.ask("Aim left or right? (l/r)", position)
            else:
                answer = self.ask("From which hand? (l/r)", position)
            if (side := parse_side(answer)) is not None:
                return side
