"""Saved matches: listed, stepped through, or drawn."""

import io
import sys
from collections.abc import Iterator
from pathlib import Path

from card_tennis_agents.files.output import write_whole
from card_tennis_env import CardTennisError, View

from ..console import note, progress, show, table
from ..matches.session import Session
from ..matches.store import Store
from ..words import speaker
from .screen import Screen

_SHOT_MS, _POINT_MS = 700, 1500


def list_matches(store: Store, language: str) -> None:
    say, rows = speaker(language), []
    for match in store.matches():
        if isinstance(match, str):
            note(match)
        else:
            games = " ".join(say("{}-{}", *games) for games in match.match.score.games_by_set)
            state = "" if match.match.mover is None else say("unfinished")
            rows.append((match.path, match.labels[1], say(match.rules.surface), games, state))
    show(*table(rows, left=5) or [say("No saved matches yet.")])


def step(session: Session, language: str) -> None:
    """Enter shows the next shot. Off a terminal, the whole match is printed."""
    screen, turn = Screen(session.umpire(say := speaker(language))), 0
    while turn < len(session.steps):
        shown = session.steps[turn]
        screen.table(_visible(session, turn))
        screen.shot(shown)
        try:
            text = input(say("Enter: next, b: back, q: quit") + " > ").strip().lower() if sys.stdin.isatty() else ""
        except EOFError:
            text = "q"
        if text.startswith("q"):
            return
        turn = max(turn - 1, 0) if text.startswith("b") else turn + 1


def write_gif(session: Session, path: Path) -> None:
    from PIL import Image

    from card_tennis_env.render.picture import paint

    if path.suffix.lower() != ".gif":
        raise CardTennisError(f"{path} does not end in .gif. Choose another name.")
    names, views = session.umpire(str.format).names, list(_views(session)) or [session.view]
    with progress("Drawing") as update:
        frames = []
        for view in views:
            frames.append(Image.fromarray(paint(view, names)).quantize(64, Image.Quantize.FASTOCTREE))
            update(len(frames) / len(views))
        content, times = io.BytesIO(), [_POINT_MS if view.mover is None else _SHOT_MS for view in views]
        frames[0].save(content, "GIF", save_all=True, append_images=frames[1:], duration=times, loop=0)
    write_whole(path, content.getvalue())
    show(f"Wrote {path}")


def _visible(session: Session, turn: int) -> View:
    """The opponent's cards show once the match is over."""
    return session.steps[turn].whole if session.watching or session.match.mover is None else session.steps[turn].seen


def _views(session: Session) -> Iterator[View]:
    for turn, shown in enumerate(session.steps):
        yield _visible(session, turn)
        if shown.point:
            yield shown.ending(_visible(session, turn))
