"""Questions at the prompt, and the commands that may be typed at any of them."""

import sys
from collections.abc import Callable
from typing import NamedTuple

from card_tennis_env import Side, View, encode_action

from ..matches.primer import rules_in_a_minute
from ..words import LANGUAGES
from .screen import Screen
from .typed import parse_shot, parse_side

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
                return encode_action(view.rules, hand, min(_ranks(view, hand)), Side.LEFT)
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
        left = list(view.piles[view.mover or 0])
        while True:
            text = self.ask("Pick a card, 1 to {}, or press Enter", position, len(left)) or "1"
            if text in map(str, range(1, len(left) + 1)):
                return left[int(text) - 1]

    def _shot(self, position: Position) -> int:
        screen, view = self._screen, position.view
        while True:
            if view.forced_miss:
                text = self.ask("Which card to shed?", position)
            else:
                text = self.ask("Card and aim (K l, 10 r)", position)
            if not (typed := parse_shot(text, screen.language)):
                screen.tell(screen.say("Type a rank (2 to 10, J, Q, K, A), then l or r to aim."))
                continue
            rank, aim = typed
            hands = [side for side in view.playable if rank in _ranks(view, side)]
            if not hands:
                screen.tell(screen.say("You have no {} to play here.", screen.umpire.rank(rank)))
            elif view.is_good(rank):
                aim = self._ask_side("Aim left or right? (l/r)", position) if aim is None else aim
                hand = hands[0] if len(hands) == 1 else self._ask_side("From which hand? (l/r)", position)
                return encode_action(view.rules, hand, rank, aim)
            elif view.forced_miss or self.yes("{} will miss. Play it anyway? (y/n)", screen.umpire.rank(rank)):
                return encode_action(view.rules, hands[0], rank, Side.LEFT)

    def _ask_side(self, question: str, position: Position) -> Side:
        while (side := parse_side(self.ask(question, position))) is None:
            pass
        return side


def _ranks(view: View, side: Side) -> list[int]:
    """Return the ranks in one of the mover's hands."""
    return [card.rank for card in view.hands[view.mover or 0][side] if card]
