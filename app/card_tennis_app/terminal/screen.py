"""The table, drawn in the terminal."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Timer

from rich.console import Console
from rich.text import Text

from card_tennis_env import Card, Side, View
from card_tennis_env.game.umpire import Say, games_on_board, points_on_board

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
        self.umpire = self._session.umpire(self.say)
        self._names = [plain(name) for name in self.umpire.names]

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
        umpire, score, near = self.umpire, view.score, view.seat or 0
        title = ", ".join(filter(None, (self._setting(), umpire.call(score), umpire.stake(score))))
        self._console.print()
        self._console.rule(Text(plain(title), "bold"), style=_COURTS[view.rules.surface], align="left")
        for seat in (1 - near, near):
            games = "".join(f"{games[seat]} " for games in games_on_board(score))
            name, points = self._names[seat].ljust(max(map(len, self._names))), points_on_board(score)[seat]
            board = f"{name}  {games} {self.say('AD') if points == 'AD' else points:>2}   "
            self.tell("* " if seat == score.server else "  ", board, *self._holding(view, seat))
        if view.shots:
            self.tell(self.say("Rally"), ": ", self._cards(shot.card for shot in view.shots))

    def shot(self, step: PlayedShot) -> None:
        """Tell what was played and, if that ended the point, why."""
        umpire, say, (card, hand, aim), point = self.umpire, self.say, step.shot, step.point
        how = [] if hand is None else [say("from the right hand") if hand else say("from the left hand")]
        if aim is not None and not (point and point.reason == "miss"):
            how.append(say("aimed right") if aim else say("aimed left"))
        self.tell(f"{self._names[step.hitter]}: ", self._cards([card]), " ", ", ".join(how))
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

    def _holding(self, view: View, seat: int) -> list[str | Text]:
        say = self.say
        if not view.rules.classic:
            return [say("cards in the pile: {}", len(view.piles[seat]))]
        parts: list[str | Text] = []
        for side, title in zip(Side, (say("left"), say("right")), strict=True):
            cards = self._cards(sorted(view.hands[seat][side], key=lambda card: card.rank if card else 0))
            opens, closes = "[]" if seat == view.mover and side in view.playable else "  "
            parts += [f"{title} {opens}", cards, closes + " " * (4 * view.rules.hand_size + 1 - len(cards))]
        return parts

    def _cards(self, cards: Iterable[Card | None]) -> Text:
        return Text(" ").join(map(self._card, cards))

    def _card(self, card: Card | None) -> Text:
        if card is None:
            return Text("###", "blue on blue")
        face = self.umpire.rank(card.rank) + (_SUITS[card.suit] if self._unicode else card.suit.lower())
        return Text(face.rjust(3), f"{'red3' if card.suit in 'HD' else 'grey0'} on grey100")
