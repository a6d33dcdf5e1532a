"""A view as a picture: a court seen from behind the viewer's baseline, under a scoreboard."""

import io
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from .game.cards import RANK_NAMES, SIDES, Card
from .game.umpire import Umpire, points_on_board
from .game.view import View
from .text import status

WIDTH, HEIGHT = 640, 640
_ZOOM = 2  # drawn large and scaled down, since Pillow does not smooth edges
_COURTS = {"clay": ("#c4622d", "#a54f22"), "hard": ("#33639f", "#3d7a56"), "grass": ("#4c8f3a", "#39722b")}
_INK, _RED, _BALL, _BOARD, _WHITE, _GREY = "#1c1c22", "#c8202f", "#e4f23c", "#14213a", "#ffffff", "#aeb9cf"
_CARD_WIDTH, _CARD_HEIGHT = 56, 80
_LEFT, _RIGHT, _TOP, _BOTTOM = 40, 600, 104, 564
_NET = (_TOP + _BOTTOM) // 2
_RALLY_SHOWN = 12

# Each suit in a square from -1 to 1: polygons, and circles as (x, y, radius).
_STEM = [(0, 0.1), (0.35, 1), (-0.35, 1)]
_SUITS: dict[str, tuple[list[list[tuple[float, float]]], list[tuple[float, float, float]]]] = {
    "S": ([[(0, -1), (0.8, -0.05), (0, 0.4), (-0.8, -0.05)], _STEM], [(-0.45, 0.25, 0.45), (0.45, 0.25, 0.45)]),
    "H": ([[(0, 1), (0.88, -0.1), (0, -0.5), (-0.88, -0.1)]], [(-0.47, -0.4, 0.5), (0.47, -0.4, 0.5)]),
    "D": ([[(0, -1), (0.75, 0), (0, 1), (-0.75, 0)]], []),
    "C": ([_STEM], [(0, -0.52, 0.44), (-0.5, 0.2, 0.44), (0.5, 0.2, 0.44), (0, 0, 0.25)]),
}


def paint(view: View, names: Sequence[str]) -> NDArray[np.uint8]:
    """An RGB array of HEIGHT by WIDTH."""
    court, surround = _COURTS[view.rules.surface]
    canvas = _Canvas(surround)
    _court(canvas, court)
    _scoreboard(canvas, view, names)
    near = view.seat or 0
    for seat, y in ((1 - near, _TOP + 58), (near, _BOTTOM - 58)):
        _holding(canvas, view, seat, y)
    _rally(canvas, view, near)
    canvas.box(0, HEIGHT - 56, WIDTH, HEIGHT, _BOARD)
    lines = status(view, names)
    for number, line in enumerate(lines):
        canvas.text(WIDTH / 2, HEIGHT - 28 + 22 * (number - (len(lines) - 1) / 2), line, 17, _WHITE)
    return np.array(canvas.image.reduce(_ZOOM))


def png(view: View, names: Sequence[str]) -> bytes:
    content = io.BytesIO()
    Image.fromarray(paint(view, names)).save(content, "png")
    return content.getvalue()


class _Canvas:
    def __init__(self, colour: str) -> None:
        self.image = Image.new("RGB", (WIDTH * _ZOOM, HEIGHT * _ZOOM), colour)
        self._draw = ImageDraw.Draw(self.image)

    def box(self, x0: float, y0: float, x1: float, y1: float, fill: str | None, edge: str | None = None,
            radius: int = 0, line: int = 2) -> None:  # fmt: skip
        corners = [round(value * _ZOOM) for value in (x0, y0, x1, y1)]
        self._draw.rounded_rectangle(corners, radius * _ZOOM, fill, edge, line * _ZOOM)

    def circle(self, x: float, y: float, radius: float, fill: str) -> None:
        self._draw.ellipse([value * _ZOOM for value in (x - radius, y - radius, x + radius, y + radius)], fill)

    def text(self, x: float, y: float, text: str, size: int, fill: str, anchor: str = "mm") -> None:
        self._draw.text((x * _ZOOM, y * _ZOOM), text, fill, _font(size * _ZOOM), anchor)

    def suit(self, x: float, y: float, size: float, suit: str, fill: str) -> None:
        polygons, circles = _SUITS[suit]
        for polygon in polygons:
            self._draw.polygon([((x + dx * size) * _ZOOM, (y + dy * size) * _ZOOM) for dx, dy in polygon], fill)
        for dx, dy, radius in circles:
            self.circle(x + dx * size, y + dy * size, radius * size, fill)

    def card(self, x: float, y: float, card: Card | None) -> None:
        left, top = x - _CARD_WIDTH / 2, y - _CARD_HEIGHT / 2
        right, bottom = left + _CARD_WIDTH, top + _CARD_HEIGHT
        self.box(left, top, right, bottom, _WHITE, _INK, radius=6, line=1)
        if card is None:
            self.box(left + 4, top + 4, right - 4, bottom - 4, "#27407a", radius=4)
            self.suit(x, y, 12, "D", _GREY)
            return
        colour = _RED if card.suit in "HD" else _INK
        self.text(left + 11, top + 13, RANK_NAMES[card.rank], 16, colour)
        self.suit(left + 11, top + 30, 5, card.suit, colour)
        self.suit(x + 6, y + 14, 14, card.suit, colour)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _court(canvas: _Canvas, colour: str) -> None:
    canvas.box(_LEFT, _TOP, _RIGHT, _BOTTOM, colour, _WHITE)
    canvas.box(_LEFT + 30, _TOP, _RIGHT - 30, _BOTTOM, None, _WHITE)
    canvas.box(_LEFT + 30, _NET - 116, _RIGHT - 30, _NET + 116, None, _WHITE)
    canvas.box(WIDTH / 2 - 1, _NET - 116, WIDTH / 2 + 1, _NET + 116, _WHITE)
    canvas.box(_LEFT - 16, _NET - 3, _RIGHT + 16, _NET + 3, _INK, _WHITE, line=1)


def _scoreboard(canvas: _Canvas, view: View, names: Sequence[str]) -> None:
    score = view.score
    canvas.box(0, 0, WIDTH, 84, _BOARD)
    for seat, points in enumerate(points_on_board(score)):
        y = 26 + 32 * seat
        if seat == view.score.server and view.mover is not None:
            canvas.circle(26, y, 6, _BALL)
        canvas.text(42, y, names[seat], 20, _WHITE, "lm")
        for number, games in enumerate(score.games_by_set):
            canvas.text(170 + 34 * number, y, str(games[seat]), 20, _WHITE)
        x = 180 + 34 * len(score.games_by_set)
        canvas.box(x - 22, y - 14, x + 22, y + 14, _WHITE, radius=4)
        canvas.text(x, y, points, 20, _INK)
    canvas.text(WIDTH - 22, 26, view.rules.surface.upper(), 16, _GREY, "rm")
    canvas.text(WIDTH - 22, 58, Umpire(names).stake(score).upper(), 16, _BALL, "rm")


def _holding(canvas: _Canvas, view: View, seat: int, y: float) -> None:
    """Left hands lie on the left for both players, so that aiming left goes to the left of the picture."""
    if not view.rules.classic:
        _fan(canvas, list(view.piles[seat].values()), WIDTH / 2, y, 476, seat == view.mover)
        return
    for side in SIDES:
        must_play = seat == view.mover and side in view.playable
        _fan(canvas, view.hands[seat][side], WIDTH / 2 + (250 * side - 125), y, 210, must_play)


def _fan(canvas: _Canvas, cards: Sequence[Card | None], x: float, y: float, width: int, lit: bool) -> None:
    if lit:
        half_width, half_height = width / 2 + 8, _CARD_HEIGHT / 2 + 8
        canvas.box(x - half_width, y - half_height, x + half_width, y + half_height, None, _BALL, 10, line=3)
    gap = min(_CARD_WIDTH + 8, (width - _CARD_WIDTH) / max(len(cards) - 1, 1))
    for place, card in enumerate(cards):
        canvas.card(x + gap * (place - (len(cards) - 1) / 2), y, card)


def _rally(canvas: _Canvas, view: View, near: int) -> None:
    """The shots from left to right, each on its hitter's side of the net, with the ball on the last."""
    shots, server = view.shots, view.score.server
    if view.mover is None and view.last_point:
        shots, server = view.last_point.shots, view.last_point.server
    shown = list(enumerate(shots))[-_RALLY_SHOWN:]
    for place, (number, shot) in enumerate(shown):
        x = WIDTH / 2 + 38 * (place - (len(shown) - 1) / 2)
        y = _NET + (52 if (server + number) % 2 == near else -52)
        canvas.card(x, y, shot.card)
        if number == len(shots) - 1:
            canvas.circle(x + 24, y - 36, 11, _INK)
            canvas.circle(x + 24, y - 36, 10, _BALL)
