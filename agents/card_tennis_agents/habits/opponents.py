"""The opponents of the task `adapt`, as agents.

They are built on a copy of the champion that is never replaced, so the task stays the same when the champion improves.
"""

from functools import cache

import numpy as np

from card_tennis_env import Rules, layout
from card_tennis_env.agent import Floats, Masks, States
from card_tennis_env.encoding.layout import SCORE_SCALE
from card_tennis_env.game.errors import one_of

from ..players.bot import Bot
from ..players.onnx_file import Shipped
from ..players.policy import Policy
from ..players.recurrent import RecurrentPolicy
from .model import Habitual
from .population import BAIT, BAITS_FOR, FOLDER, HALVES, Opponent

RULES = Rules(ties="good")


def pinned_champion() -> Bot:
    return _bot("adapt_champion")


def baiter() -> Policy:
    """It shows a habit for some games, and then punishes the answer to it."""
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
