"""The opponents of the task `adapt`. They never change, so results from all releases compare.

They are built on a copy of the champion that is never replaced, so the task stays the same when the champion improves.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from card_tennis_env import Rules, layout
from card_tennis_env.agent import Floats, Masks, States
from card_tennis_env.game import one_of
from card_tennis_env.observation import SCORE_SCALE

from ..bot import Bot
from ..onnx_session import Shipped
from ..policy import Policy, RecurrentPolicy
from .model import HABITS, Habitual, Style

RULES = Rules(ties="good")
FOLDER = Path(__file__).with_name("files")  # of the task, and of the rival
_A_SET = 13  # games, which no first set outlasts


class Opponent(NamedTuple):
    style: Style
    later: Style | None = None  # the style that it changes to,
    after: int = _A_SET  # once the first set has had so many games, or is over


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


def pinned_champion() -> Bot:
    """The copy of the champion that the opponents are built on."""
    return _bot("adapt_champion")


def baiter() -> Policy:
    """A player who shows a habit for some games, and then punishes the answer to it."""
    return _Changing(Habitual(pinned_champion(), BAIT), _bot("adapt_punisher"), BAITS_FOR)


def player_of(opponent: Opponent) -> Policy:
    first = Habitual(pinned_champion(), opponent.style)
    return _Changing(first, Habitual(pinned_champion(), opponent.later), opponent.after) if opponent.later else first


class Population(RecurrentPolicy):
    """An opponent for the task `adapt`. For each match it draws one of the players of a half, "training" or "held_out".

    Its state is that player's place in `names`.
    """

    thread_safe = True

    def __init__(self, half: str = "training", seed: int | None = None) -> None:
        super().__init__(RULES, seed)
        opponents = HALVES[one_of("half", half, HALVES)]
        self.names, self._players = list(opponents), list(map(player_of, opponents.values()))

    def initial_states(self, count: int, generator: np.random.Generator) -> States:
        return generator.integers(len(self._players), size=(count, 1))

    def probabilities_and_states(self, observations: Floats, masks: Masks, states: States) -> tuple[Floats, States]:
        return _by_row(self._players, states[:, 0], observations[:, : layout(RULES).size], masks), states


class _Changing(Policy):
    """One player until the first set has had so many games, or is over, and then another."""

    thread_safe = True

    def __init__(self, first: Policy, later: Policy, after: int) -> None:
        super().__init__(RULES)
        self._players, self._after = [first, later], after

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        games, sets = (layout(RULES).part(observations, name).sum(axis=1) for name in ("games", "sets"))
        changed = (sets > 0) | (np.rint(SCORE_SCALE * games) >= self._after)
        return _by_row(self._players, changed, observations, masks)


def _by_row(players: list[Policy], whose: np.ndarray, observations: Floats, masks: Masks) -> Floats:
    probabilities = np.empty(masks.shape, np.float32)
    for place in np.unique(whose).tolist():
        rows = whose == place
        probabilities[rows] = players[place].probabilities(observations[rows], masks[rows])
    return probabilities


@cache
def _bot(name: str) -> Bot:
    return Bot(Shipped((FOLDER / f"{name}.onnx").read_bytes()), name)
