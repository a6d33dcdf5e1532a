"""Saved matches in the terminal: their list, a replay, and "Your habits"."""

import shutil
import sys
import textwrap
from functools import cache

from card_tennis_env import View
from card_tennis_env.game import Say, covered

from ..console import note, progress, show, table
from ..matches.habits import ReportPart, ReportTable, report, work_out
from ..matches.record import Damaged, moment
from ..matches.session import PlayedShot, Session
from ..matches.store import Store
from ..matches.summary import between_friends, cached_summaries
from ..matches.wording import length, setting, titles
from ..translation import speaker
from .screen import Screen, waiting

_WIDEST_NOTE = 100  # characters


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


def show_habits(store: Store, language: str) -> None:
    """Show each table as soon as it is whole."""
    say = speaker(language)
    with waiting(say):
        parts = report(store)
    if not parts:
        show(say("Play a match against the computer first."))
    for part in parts:
        if not part.ready:
            _fill_in(part, say)
        if found := part.table(say):
            lines = table([found.head, *_with_local_dates(found)], left=found.text_columns) if found.rows else []
            width = min(shutil.get_terminal_size().columns, _WIDEST_NOTE)
            show(found.title, "-" * len(found.title), *lines, *textwrap.wrap(found.note, width), "")


def _fill_in(part: ReportPart, say: Say) -> None:
    with progress(say("Working it out")) as update:
        work_out(lambda: [part], update)


def _with_local_dates(found: ReportTable) -> list[list[str]]:
    rows = [list(row) for row in found.rows]
    if found.time_column is not None:
        for row in rows:
            row[found.time_column] = moment(row[found.time_column]).astimezone().date().isoformat()
    return rows
