"""The opponents of the task `adapt`. They never change, so that results from different releases compare."""

from pathlib import Path
from typing import NamedTuple

from .model import HABITS, Style

FOLDER = Path(__file__).with_name("files")  # of the task, and of the rival
A_SET = 13  # games, which no first set outlasts


class Opponent(NamedTuple):
    style: Style
    later: Style | None = None  # the style that it changes to,
    after: int = A_SET  # once the first set has had so many games, or is over


_TEXTBOOK = {"serves_strongest": 1, "replies_strongest": 1, "aims_at_shorter": 1}  # the rules of `heuristic`
_SAVER = {"replies_weakest": 1, "aims_at_longer": 0.6}

TRAINING = {
    "textbook": Opponent(_TEXTBOOK),
    "lefty": Opponent({"aims_left": 1}),
    "righty": Opponent({"serves_strongest": 0.8, "aims_right": 0.8, "slips": 0.05}),
    "hunter": Opponent({"aims_at_shorter": 1}),
    "saver": Opponent(_SAVER),
    "lobber": Opponent({"serves_weakest": 0.4, "replies_strongest": 0.8, "aims_left": 0.6, "slips": 0.1}),
    "turncoat": Opponent({"aims_right": 1}, {"aims_left": 1}),
    "convert": Opponent(_SAVER, _TEXTBOOK, after=6),
}
HELD_OUT = {
    "pupil": Opponent({"serves_strongest": 0.9, "replies_strongest": 0.7, "aims_at_shorter": 0.8, "slips": 0.08}),
    "miser": Opponent({"replies_weakest": 0.8, "aims_right": 0.9}),
    "contrarian": Opponent({"serves_weakest": 0.2, "replies_strongest": 1, "aims_at_longer": 0.7}),
    "liner": Opponent({"aims_straight": 1}),
    "crosser": Opponent({"serves_from_right": 0.9, "replies_strongest": 0.9, "aims_across": 0.8}),
    "hoarder": Opponent({"serves_second_strongest": 0.8, "aims_at_shorter": 0.9}),
    "drifter": Opponent({"aims_at_shorter": 1}, {"serves_from_left": 1, "aims_left": 0.9}, after=9),
    "mimic": Opponent({"aims_straight": 1}, {"replies_weakest": 0.8, "aims_right": 0.9}),
}
HALVES = {"training": TRAINING, "held_out": HELD_OUT}
TRAINING_STYLES = [style for one in TRAINING.values() for style in (one.style, one.later) if style]
TRAINING_HABITS = tuple(name for name in HABITS if any(name in style for style in TRAINING_STYLES))
BAIT, BAITS_FOR = _TEXTBOOK, 6  # what the baiting player shows, and for how many games, before it punishes the answer
