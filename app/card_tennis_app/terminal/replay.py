"""Saved matches: listed, or stepped through."""

import sys
from functools import cache

from card_tennis_env import View
from card_tennis_env.game.view import covered

from ..console import note, progress, show, table
from ..matches.history import PlayedShot
from ..matches.names import titles
from ..matches.record_file import Damaged
from ..matches.rematch import between_friends
from ..matches.session import Session
from ..matches.store import Store
from ..matches.summary import cached_summaries, length, setting
from ..words import speaker
from .screen import Screen


def list_matches(store: Store, language: str) -> None:
    say, rows = cache(speaker(language)), []  # the same few words, thousands of times
    paths, damaged = store.paths(), []
    rules_in_words = cache(lambda rules: (", ".join(setting(rules, say)), length(rules, say)))
    with progress(say("Reading")) as update:
        for done, match in enumerate(cached_summaries(store, paths)):
            update(done / len(paths))
            if isinstance(match, Damaged):
                damaged.append(match)
                continue
            record = match.record
            players = between_friends(match, say) or " - ".join(titles(record, say))
            state = say("unfinished") if match.score.winner is None else ""
            rows.append(
                (
                    match.path,
                    players,
                    *rules_in_words(record.rules),
                    match.result(say),
                    say("points: {}", match.points),
                    state,
                )
            )
    for damage in damaged:
        note(damage.message.worded(say))
    show(*table(rows, left=7) or [say("No saved matches yet.")])


def step_through(session: Session, language: str) -> None:
    """Show a match shot by shot. Enter shows the next shot. Off a terminal, the whole match is printed."""
    screen, turn = Screen(session, language), 0
    question = screen.say("Enter: next, b: back, q: quit") + " > "
    while turn < len(session.steps):
        screen.table(visible(session, session.steps[turn]))
        screen.shot(session.steps[turn])
        try:
            text = input(question).strip().lower() if sys.stdin.isatty() else ""
        except EOFError:
            text = "q"
        if text.startswith("q"):
            return
        turn = max(turn - 1, 0) if text.startswith("b") else turn + 1


def visible(session: Session, step: PlayedShot) -> View:
    """Return what may be shown of the table before a shot. Hidden cards show once the match is over."""
    if session.match.mover is None:
        return step.views[None]
    return covered(step.views[0]) if session.two_people else step.views[session.owner]
