"""“Your habits” in the terminal."""

import shutil
import textwrap

from ..console import progress, show, table
from ..matches.habits import report, work_out
from ..matches.store import Store
from ..words import speaker
from .screen import waiting

_WIDEST_NOTE = 100  # characters


def show_habits(store: Store, language: str) -> None:
    """Each table is shown as soon as it is whole."""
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
            lines = table([found.head, *found.rows], left=found.text_columns) if found.rows else []
            width = min(shutil.get_terminal_size().columns, _WIDEST_NOTE)
            show(found.title, "-" * len(found.title), *lines, *textwrap.wrap(found.note, width), "")
