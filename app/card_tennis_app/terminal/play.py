"""A match at the keyboard, with its hints and its review."""

import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from threading import Event

from card_tennis_agents.coach import Advice
from card_tennis_agents.levels import fallback_note
from card_tennis_env import CardTennisError, View

from ..console import RANDOM_MODE, note, progress, show, table
from ..matches.habits import keep_review
from ..matches.opening import rematch, resume_command
from ..matches.review import (
    Mistake,
    Review,
    Reviews,
    advice_on,
    coach_for,
    decimals_for,
    legend,
    match_chance_in_words,
    shot_in_words,
    verdict_in_words,
)
from ..matches.rival import knows_the_person, remark
from ..matches.session import PlayedShot, Session
from ..matches.store import Store
from ..matches.wording import fallback_notice, titles
from ..translation import decimal, percent
from .screen import Keyboard, Position, Screen, waiting

_ADVICE_SHOWN = 12  # shots: all of a serve from two hands of three
_GRAPH_WIDTH, _GRAPH_ROWS = 70, 4
_BARS = " ▁▂▃▄▅▆▇█"
_WATCHING_PAUSE = 0.8  # seconds: enough to read a shot


class Terminal:
    def __init__(self, store: Store, session: Session, language: str) -> None:
        self._store, self._session = store, session
        self._reviews = Reviews(session)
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
        with _in_the_background(self._reviews) as catch_up:
            while (mover := session.match.mover) is not None:
                screen.shot(self._persons_shot(mover) if mover in session.record.people else self._agents_shot())
                if not session.steps[-1].point:
                    continue
                if line := remark(session, screen.say):
                    screen.tell(line, style="bold yellow")
                if sys.stdin.isatty() and not session.watching:  # a person leaves time to spare between shots
                    catch_up()
        screen.tell(screen.say("The record is in {}", session.path))
        if not session.watching and self._keyboard.yes("See the review? (y/n)"):
            show_reviews(session, screen, self._reviews)

    def _start_rematch(self) -> None:
        with waiting(self._screen.say):
            self._session = rematch(self._store, self._session)
        self._reviews = Reviews(self._session)
        self._screen.follow(self._session)

    def _welcome(self) -> None:
        session, screen = self._session, self._screen
        if not session.rules.classic:
            screen.tell(screen.say(RANDOM_MODE))
        if notice := fallback_notice(session.record.players, session.rules, screen.say):
            note(fallback_note(session.rules, screen.say) or notice)  # the note says how to train a missing champion
        if knows_the_person(session.record) and not session.steps:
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
        _show_hint(session, self._screen, self._reviews.of(seat))


@contextmanager
def _in_the_background(reviews: Reviews) -> Iterator[Callable[[], object]]:
    """Yield a function that has a thread bring the reviews up to date. A fault there comes again in the review."""
    stop = Event()
    with ThreadPoolExecutor(1) as pool:
        try:
            yield partial(pool.submit, reviews.catch_up, stop.is_set)
        finally:
            stop.set()


def _show_hint(session: Session, screen: Screen, review: Review) -> None:
    view, say = session.view(review.seat), screen.say
    if session.rules.classic:
        with waiting(say):
            advice = review.hint(len(session.steps))
        return _show_advice(screen, view, advice, decimals_for(advice))
    with waiting(say):
        chance = coach_for(session.rules).match_chance(view.score, review.seat)
    screen.tell(say(RANDOM_MODE))
    return screen.tell(say("Chance of winning the match"), f" {'#' * round(20 * chance):.<20} {percent(chance)}")


def show_reviews(session: Session, screen: Screen, begun: Reviews | None = None) -> None:
    """Show a review for each person."""
    for review in (begun or Reviews(session)).for_each_person():
        _show_review(session, screen, review)


def _show_advice(screen: Screen, view: View, advice: list[Advice], decimals: int) -> None:
    say, rows = screen.say, [["", screen.say("Shot"), screen.say("Wins the point"), screen.say("Wins the match")]]
    for shot in advice[:_ADVICE_SHOWN]:
        mark, words = "*" if shot.starred else "", shot_in_words(view, shot.action, screen.umpire)
        rows.append([mark, words, percent(shot.chance, shot.certain), match_chance_in_words(shot, decimals, say)])
    screen.tell("\n".join(table(rows, left=2)))
    screen.tell("\n".join([say("A star marks the best shots."), *legend(view.rules, say)]), style="dim")


def _show_review(session: Session, screen: Screen, review: Review) -> None:
    say, tell = screen.say, screen.tell
    with progress(say("Reviewing")) as update:
        for share in review.work():
            update(share)
    keep_review(Store(), session, review)
    names = titles(session.record, say)
    statistics = table([("", *names), *review.statistics(say)])
    breakdown = table((title, decimal(points, 1, say, signed=True)) for title, points in review.breakdown(say))
    tell("\n", say("Review: {}", names[review.seat]), style="bold")
    tell("\n".join([*statistics, "", *breakdown, ""]))
    tell("\n".join([say("Chance of winning the match"), *_graph(review.match_chances)]))
    if review.decisions:
        tell(say("Decisions: {}. Mistakes: {}", review.decisions, len(review.mistakes)), style="bold")
    for mistake in review.mistakes:
        _show_mistake(session.steps[mistake.turn].views[review.seat], screen, mistake, review.decimals)


def _graph(chances: list[float]) -> list[str]:
    """Return lines that draw a bar for each point, or for evenly spaced ones, under a scale."""
    columns = min(len(chances), _GRAPH_WIDTH)
    shown = [chances[round(column * (len(chances) - 1) / max(columns - 1, 1))] for column in range(columns)]
    eighths = [round(8 * _GRAPH_ROWS * chance) for chance in shown]
    lines = []
    for row in reversed(range(_GRAPH_ROWS)):
        bars = "".join(_BARS[min(max(height - 8 * row, 0), 8)] for height in eighths)
        lines.append(f"{(row + 1) / _GRAPH_ROWS:4.0%} |{bars}")
    return lines


def _show_mistake(view: View, screen: Screen, mistake: Mistake, decimals: int) -> None:
    keyboard = Keyboard(screen)
    screen.table(view)
    played = screen.say("You played {}.", shot_in_words(view, mistake.played.action, screen.umpire))
    cost = verdict_in_words(mistake.played, mistake.advice[0], decimals, screen.say)
    screen.tell(f"{screen.say('Point {}', mistake.point)}. {played} {cost}")
    if sys.stdin.isatty() and keyboard.yes("Try again? (y/n)"):
        action = keyboard.turn(Position(view, partial(_show_advice, screen, view, mistake.advice, decimals)))
        tried, say = advice_on(action, mistake.advice), screen.say
        words, chance = shot_in_words(view, action, screen.umpire), percent(tried.chance, tried.certain)
        screen.tell(say("{}: wins the point {} of the time.", words, chance))
        screen.tell(verdict_in_words(tried, mistake.advice[0], decimals, say))
    screen.tell(screen.say("Best: {}", shot_in_words(view, mistake.advice[0].action, screen.umpire)))
