"""“Your habits” in the terminal."""

import shutil
import textwrap

from ..console import progress, show, table
from ..matches.habits import ReportTable, report, work_out
from ..matches.record import moment
from ..matches.store import Store
from ..words import speaker
from .screen import waiting

_WIDEST_NOTE = 100  # characters


def show_habits(store: Store, language: str) -> None:
    """Show each table as soon as it is whole."""
    say = speaker(language)
    with waiting(say):
        parts = report(store)
    if not parts:
        show(say("Play a match against a Bot first."))
    for part in parts:
        if not part.ready:
            with progress(say("Working it out")) as update:
                work_out([part], update)
        if found := part.table(say):
            lines = table([found.head, *_with_local_dates(found)], left=found.text_columns) if found.rows else []
            width = min(shutil.get_terminal_size().columns, _WIDEST_NOTE)
            show(found.title, "-" * len(found.title), *lines, *textwrap.wrap(found.note, width), "")


def _with_local_dates(found: ReportTable) -> list[list[str]]:
    rows = [list(row) for row in found.rows]
    if found.time_column is not None:
        for row in rows:
            row[found.time_column] = moment(row[found.time_column]).astimezone().date().isoformat()
    return rows
