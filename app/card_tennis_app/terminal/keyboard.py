"""Questions at the prompt, and the commands that may be typed at any of them."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from card_tennis_env import CardTennisError, Side, View, decode_action, encode_action
from card_tennis_env.game.notation import parse_side

from ..matches.primer import rules_in_a_minute
from ..words import LANGUAGES
from .screen import Screen

_QUIT, _HELP, _HINT = ("quit", "exit", "выход"), ("help", "помощь"), ("hint", "?", "h", "совет")
_YES, _AUTO, _OK = ("y", "yes", "д", "да"), ("auto", "авто"), ("ok", "ок")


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
