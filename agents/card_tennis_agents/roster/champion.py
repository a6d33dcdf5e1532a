"""The best agent at hand for any rules, and the gentler opponents made from it."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

from card_tennis_env import Rules, layout
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.game.umpire import Say

from ..players.bot import Bot
from ..players.policy import Policy
from ..players.yardsticks import Heuristic, Uniform, normalised

FOLDER = Path(__file__).with_name("champions")
# The share of shots played at random, by (grass, refill): tuned to lose 85% and 65% of sets to the champion.
SLIPS = {
    "easy": {(False, False): 0.31, (True, False): 0.22, (False, True): 0.3, (True, True): 0.24},
    "medium": {(False, False): 0.12, (True, False): 0.085, (False, True): 0.09, (True, True): 0.08},
}


class NoChampion(UserWarning):
    """No Bot ships for these rules, and another agent stands in."""


def shipped(rules: Rules) -> Path | None:
    """The champion's file for these rules, if there is one."""
    if rules.unusual.keys() - {"surface", "refill"}:
        return None
    return FOLDER / f"{'refill_' * rules.refill}{rules.surface}.onnx"


def train_command(rules: Rules) -> str:
    changed = {name.replace("_", "-"): value for name, value in rules.replace(refill=False).unusual.items()}
    flags = [f"--{name}" if value is True else f"--{name} {value}" for name, value in changed.items()]
    return " ".join(["card-tennis train", *["refill"] * rules.refill, *flags])


def champion(rules: Rules, seed: int | None = None) -> Policy:
    if note := stand_in_note(rules):
        warnings.warn(note, NoChampion, stacklevel=3)
    return _best_at_hand(rules)(rules, seed)


def stand_in_note(rules: Rules, say: Say = str.format) -> str | None:
    """What to tell the user, if the champion for these rules is neither shipped nor perfect."""
    kind = _best_at_hand(rules)
    if kind not in (Heuristic, _Blindfolded):
        return None
    stand_in = "heuristic" if kind is Heuristic else say("the champion for hidden hands")
    return say("No champion ships for these rules, so {} plays. To train one: {}", stand_in, train_command(rules))


def _best_at_hand(rules: Rules) -> Callable[[Rules, int | None], Policy]:
    if path := shipped(rules):
        return lambda _, seed: Bot(path.read_bytes(), "champion", seed)
    if not rules.classic:
        return Uniform  # as good as any
    from ..perfect.equilibrium import Equilibrium, fits  # these load Numba, which a shipped Bot does without
    from ..perfect.search import Search

    if rules.open_hands and not rules.refill:
        return Search
    if fits(rules):
        return Equilibrium
    return _Blindfolded if shipped(rules.replace(open_hands=False)) else Heuristic


class Slipping(Policy):
    """`easy` or `medium`: the champion, with some shots played at random."""

    thread_safe = True

    def __init__(self, level: str, rules: Rules, seed: int | None = None) -> None:
        super().__init__(rules, seed)
        self.name, self._champion = level, champion(rules)
        self.slips = SLIPS[level][rules.surface == "grass", rules.refill]

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        best = self._champion.probabilities(observations, masks)
        return best + np.float32(self.slips) * (normalised(masks) - best)


class _Blindfolded(Policy):
    """Plays `open_hands` without looking at the opponent's cards."""

    thread_safe = True

    def __init__(self, rules: Rules, seed: int | None) -> None:
        super().__init__(rules, seed)
        self._champion = champion(rules.replace(open_hands=False))
        self._unseen = layout(rules).part(np.arange(layout(rules).size), "opponent_hands").ravel().astype(int)

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        return self._champion.probabilities(np.delete(observations, self._unseen, axis=1), masks)
