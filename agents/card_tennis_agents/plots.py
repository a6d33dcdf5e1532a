"""What all plots share. They use no window and no global state."""

import io
import warnings
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from card_tennis_env.game import one_of

from .files import write_whole


def figure(height: float = 4.2, panels: int = 1) -> tuple[Figure, Axes]:
    """A drawing, and the first of its panels. They lie one above the other."""
    drawing = Figure(figsize=(7, height), dpi=150, layout="constrained")
    drawing.subplots(panels, sharex=True)
    for axes in drawing.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.2)
    return drawing, drawing.axes[0]


def plain(text: str) -> str:
    """A name that matplotlib will not read as a formula."""
    return text.replace("$", r"\$")


def picture_format(path: Path) -> str:
    return one_of("A plot's file ending", path.suffix.removeprefix("."), ("png", "pdf", "svg"))


def save(drawing: Figure, path: Path) -> None:
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        drawing.savefig(content, format=picture_format(path))
    write_whole(path, content.getvalue())
