"""Hints and reviews in the terminal."""

import sys
from functools import partial

from card_tennis_agents.coach.hints import Advice
from card_tennis_env import View

from ..console import RANDOM_MODE, progress, table
from ..matches.coaching import (
    advice_on,
    coach_for,
    hint,
    legend,
    match_chance_in_words,
    shot_in_words,
    verdict_in_words,
)
from ..matches.habits import keep_review
from ..matches.history import Viewer
from ..matches.names import titles
from ..matches.review import Mistake, Review
from ..matches.session import Session
from ..matches.store import Store
from ..words import decimal, percent
from .keyboard import Keyboard, Position
from .screen import Screen, waiting

_ADVICE_SHOWN = 12  # shots: all of a serve from two hands of three
_GRAPH_WIDTH, _GRAPH_ROWS = 70, 4
_BARS = " ▁▂▃▄▅▆▇█"


def show_hint(session: Session, screen: Screen, seat: int) -> None:
    view, say = session.view(seat), screen.say
    if session.rules.classic:
        with waiting(say):
            advice = hint(session.history, seat)
        return _show_advice(screen, view, advice)
    with waiting(say):
        chance = coach_for(session.rules).match_chance(view.score, seat)
    screen.tell(say(RANDOM_MODE))
    return screen.tell(say("Chance of winning the match"), f" {'#' * round(20 * chance):.<20} {percent(chance)}")


def show_reviews(session: Session, screen: Screen) -> None:
    """Show a review for each person."""
    viewers: list[Viewer] = [*session.record.people] or [None]
    for viewer in viewers:
        _show_review(session, screen, viewer)


def _show_advice(screen: Screen, view: View, advice: list[Advice]) -> None:
    say, rows = screen.say, [["", screen.say("Shot"), screen.say("Wins the point"), screen.say("Wins the match")]]
    for shot in advice[:_ADVICE_SHOWN]:
        mark, words = "" if shot.mistake else "*", shot_in_words(view, shot.action, screen.umpire)
        rows.append([mark, words, percent(shot.chance, shot.certain), match_chance_in_words(shot, advice, say)])
    screen.tell("\n".join(table(rows, left=2)))
    screen.tell("\n".join([say("A star marks the best shots."), *legend(view.rules, say)]), style="dim")


def _show_review(session: Session, screen: Screen, viewer: Viewer) -> None:
    say, tell = screen.say, screen.tell
    with progress(say("Reviewing")) as update:
        review = Review(session.history, viewer, session.record.seated_at(viewer or 0))
        for share in review.work:
            update(share)
    keep_review(Store(), session, review)
    names = titles(session.record, say)
    statistics = table([("", *names), *review.statistics(say)])
    verdict = table((title, decimal(points, 1, say, signed=True)) for title, points in review.verdict(say))
    tell("\n", say("Review: {}", names[review.seat]), style="bold")
    tell("\n".join([*statistics, "", *verdict, ""]))
    tell("\n".join([say("Chance of winning the match"), *_graph(review.match_chances)]))
    if review.decisions:
        tell(say("Decisions: {}. Mistakes: {}", review.decisions, len(review.mistakes)), style="bold")
    for mistake in review.mistakes:
        _show_mistake(session.steps[mistake.turn].views[viewer], screen, mistake)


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


def _show_mistake(view: View, screen: Screen, mistake: Mistake) -> None:
    keyboard = Keyboard(screen)
    screen.table(view)
    played = screen.say("You played {}.", shot_in_words(view, mistake.played.action, screen.umpire))
    cost = verdict_in_words(mistake.played, mistake.advice, screen.say)
    screen.tell(f"{screen.say('Point {}', mistake.point)}. {played} {cost}")
    if sys.stdin.isatty() and keyboard.yes("Try again? (y/n)"):
        action = keyboard.turn(Position(view, partial(_show_advice, screen, view, mistake.advice)))
        tried, say = advice_on(action, mistake.advice), screen.say
        words, chance = shot_in_words(view, action, screen.umpire), percent(tried.chance, tried.certain)
        screen.tell(say("{}: wins the point {} of the time.", words, chance))
        screen.tell(verdict_in_words(tried, mistake.advice, say))
    screen.tell(screen.say("Best: {}", shot_in_words(view, mistake.advice[0].action, screen.umpire)))
