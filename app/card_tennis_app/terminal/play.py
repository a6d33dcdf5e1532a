"""A match at the keyboard: against an agent, between two people, or watched."""

import sys
import time

from card_tennis_agents.roster.champion import stand_in_note
from card_tennis_env import CardTennisError

from ..console import RANDOM_MODE, note, show
from ..matches.history import PlayedShot
from ..matches.names import stand_in_notice
from ..matches.opening import rematch, resume_command
from ..matches.rival import remark
from ..matches.session import Session
from ..matches.store import Store
from .coach import show_hint, show_reviews
from .keyboard import Keyboard, Position
from .screen import Screen, waiting

_WATCHING_PAUSE = 0.8  # seconds: enough to read a shot


class Terminal:
    def __init__(self, store: Store, session: Session, language: str) -> None:
        self._store, self._session = store, session
        self._screen = Screen(session, language)
        self._keyboard = Keyboard(self._screen)
        self._looking: int | None = None  # of two people, the one whose cards are on the screen

    def play(self) -> None:
        """Play the match, and as many rematches as are wanted."""
        self._welcome()
        try:
            self._play_to_the_end()
            while not self._session.watching and self._keyboard.yes("Play a rematch? (y/n)"):
                self._start_rematch()
                self._play_to_the_end()
        except CardTennisError as error:  # the language may have changed since the start
            raise CardTennisError(error.message.worded(self._screen.say)) from None
        except (EOFError, KeyboardInterrupt) as stop:
            print()
            if self._session.match.mover is not None:
                command = resume_command(self._session)
                show(self._screen.say("Saved. To go on: {}", command))  # unwrapped, so that it pastes
            if isinstance(stop, KeyboardInterrupt):
                raise

    def _play_to_the_end(self) -> None:
        session, screen = self._session, self._screen
        while (mover := session.match.mover) is not None:
            screen.shot(self._persons_shot(mover) if mover in session.record.people else self._agents_shot())
            if session.steps[-1].point and (line := remark(session, screen.say)):
                screen.tell(line, style="bold yellow")
        screen.tell(screen.say("The record is in {}", session.path))
        if not session.watching and self._keyboard.yes("See the review? (y/n)"):
            show_reviews(session, screen)

    def _start_rematch(self) -> None:
        with waiting(self._screen.say):
            self._session = rematch(self._store, self._session)
        self._screen.follow(self._session)

    def _welcome(self) -> None:
        session, screen = self._session, self._screen
        if not session.rules.classic:
            screen.tell(screen.say(RANDOM_MODE))
        if notice := stand_in_notice(session.record.players, session.rules, screen.say):
            note(stand_in_note(session.rules, screen.say) or notice)  # the note says how to train a missing champion
        if session.record.memory and not session.steps:
            screen.tell(screen.say("The rival remembers you from earlier matches. To start afresh, add --forget."))
        if not session.watching:
            screen.tell(screen.say("Type help for the rules, hint for advice, ru for Russian, or quit."))

    def _persons_shot(self, seat: int) -> PlayedShot:
        session = self._session
        new_point = not session.view(seat).shots  # both may be looking, to see how the last one ended
        if session.needs_cover and (self._looking != seat or new_point):
            self._hand_over(seat)
        return session.play(seat, self._keyboard.turn(Position(session.view(seat), lambda: self._hint(seat))))

    def _agents_shot(self) -> PlayedShot:
        session = self._session
        if session.watching:
            if sys.stdout.isatty():
                time.sleep(_WATCHING_PAUSE)
            if not (view := session.view(None)).shots:
                self._screen.table(view)
        with waiting(self._screen.say):
            return session.let_agent_play()

    def _hand_over(self, seat: int) -> None:
        """Wipe the last player's cards, and tell again the shots that the next one has not seen."""
        if self._looking is not None and self._screen.wipe():
            steps = self._session.steps
            own_last = max((turn for turn, step in enumerate(steps) if step.hitter == seat), default=-1)
            first_unseen = own_last if own_last == len(steps) - 1 else own_last + 1  # the wipe took the point's end
            for step in steps[first_unseen:]:
                self._screen.shot(step)
        self._keyboard.wait_for(self._screen.umpire.names[seat])
        self._looking = seat

    def _hint(self, seat: int) -> None:
        session, other = self._session, self._screen.umpire.names[1 - seat]
        if not session.hints_allowed:
            if not self._keyboard.yes("Hints are off unless both agree. Does {} agree? (y/n)", other):
                return
            for person in session.record.people:
                session.agree_to_hints(person)
        show_hint(session, self._screen, seat)
