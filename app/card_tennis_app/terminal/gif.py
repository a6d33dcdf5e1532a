"""A match as an animation."""

import io
from collections.abc import Iterator
from pathlib import Path

from PIL import GifImagePlugin, Image, ImageChops

from card_tennis_agents.files import AnyPath, output_file, write_whole
from card_tennis_env import CardTennisError, View
from card_tennis_env.game import covered
from card_tennis_env.picture import paint

from ..console import progress, show
from ..matches.session import Session
from .saved import visible

_SHOT_MS, _POINT_MS = 700, 1500
_COLOURS = 64  # more would smooth the letters' edges, and swell the file


def write_gif(record: Path, out: AnyPath) -> None:
    path = output_file(out, inputs=[record])
    if path.suffix.lower() != ".gif":
        raise CardTennisError("{} does not end in .gif. Choose another name.", path)
    session = Session.open(record)
    names, views = session.umpire(str.format).names, list(_views(session))
    # Pillow's save() holds every frame until the end, so each is compressed as soon as it is drawn.
    content, before = io.BytesIO(), None
    with progress("Drawing") as update:
        for done, view in enumerate(views, 1):
            picture = Image.fromarray(paint(view, names))
            content.writelines(_frame(picture, before, _POINT_MS if view.mover is None else _SHOT_MS))
            before = picture
            update(done / len(views))
    content.write(b";")  # how a GIF ends
    write_whole(path, content.getvalue())
    show(f"Wrote {path}")


def _frame(picture: Image.Image, before: Image.Image | None, milliseconds: int) -> list[bytes]:
    """Encode the part of the picture that has changed. The first frame brings the file's header."""
    changed = (before and ImageChops.difference(picture, before).getbbox()) or (0, 0, *picture.size)
    part = picture.crop(changed).quantize(_COLOURS, Image.Quantize.FASTOCTREE)
    header = [] if before else GifImagePlugin.getheader(part, info={"loop": 0})[0]
    return [*header, *GifImagePlugin.getdata(part, changed[:2], duration=milliseconds, include_color_table=True)]


def _views(session: Session) -> Iterator[View]:
    if not session.steps:
        yield covered(session.view(0))
    for step in session.steps:
        yield visible(session, step)
        if step.point:
            yield step.ending(visible(session, step))
