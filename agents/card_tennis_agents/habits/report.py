"""Which habits a player's shots show, to someone who knows the cards that the player held.

A habit's count is set against what the champion would reach in the very same positions, by a likelihood ratio. For a
player who is the champion that ratio has a mean of 1 at most, so it reaches n with a chance of 1/n at most (Ville's
inequality). That holds for any number of shots, and however the positions depend on earlier ones.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Rules, View, observe
from card_tennis_env.agent import Flags, Floats, Masks

from ..policy import Policy
from .model import HABITS, Choices, bent, keeping

ERROR = 0.05  # the chance, at most, that `clearest` finds any habit in the champion's own shots
_CLEAR = np.log(len(HABITS) / ERROR)
_FEWEST_CHANCES = 12
_RAREST = 0.02  # no habit is taken for rarer than this in the champion, so that an odd shot or two make none
_ODDS = np.array([1.25, 1.5, 2, 3, 5, 10, 30, 100])  # how many times a habit may raise the odds of its shots


class Shots(NamedTuple):
    """A player's Classic shots under one set of rules, by row, and the champion for those rules."""

    champion: Policy
    observations: Floats
    masks: Masks
    actions: NDArray[np.intp]

    @classmethod
    def of(cls, champion: Policy, played: Sequence[tuple[View, int]]) -> Self:
        """From the player's view before each shot, and its action."""
        seen = [observe(view) for view, _ in played]
        vectors, masks = np.stack([one["observation"] for one in seen]), np.stack([one["action_mask"] for one in seen])
        return cls(champion, vectors, masks, np.array([action for _, action in played]))


class HabitCount(NamedTuple):
    """How often a player kept to one habit."""

    name: str
    kept: int
    chances: int  # the shots at which the habit had a say
    usual: float  # how many of those the champion would have kept, on average
    strength: float  # with which the model of a player keeps as many
    rules: Rules  # under which most of the chances came

    @property
    def evidence(self) -> float:
        """The logarithm of the likelihood ratio, which is a mean over `_ODDS`.

        It takes the champion's mean chance for that of every shot, which can only lower it (Jensen's inequality).
        """
        chance = max(self.usual / self.chances, _RAREST)
        ratios = self.kept * np.log(_ODDS) - self.chances * np.log1p(chance * (_ODDS - 1))
        return float(np.logaddexp.reduce(ratios) - np.log(len(_ODDS)))


def counts(played: Sequence[Shots]) -> dict[str, HabitCount]:
    """For each habit that had a chance to show."""
    tallies, found = [_tally(shots) for shots in played], {}
    for name in HABITS:
        if any(sizes := [tally[name][0] for tally in tallies]):
            chances, kept, usual, always = np.sum([tally[name] for tally in tallies], axis=0).tolist()
            strength = min(max((kept - usual) / max(always - usual, 1e-9), 0), 1)
            rules = played[int(np.argmax(sizes))].champion.rules
            found[name] = HabitCount(name, round(kept), round(chances), usual, strength, rules)
    return found


def clearest(played: Sequence[Shots]) -> list[HabitCount]:
    """The habits that chance does not explain, clearest first: one at most for each part of a shot, as they overlap."""
    by_part: dict[str, HabitCount] = {}
    for count in sorted(counts(played).values(), key=lambda count: -count.evidence):
        if count.evidence >= _CLEAR and count.chances >= _FEWEST_CHANCES:
            by_part.setdefault(HABITS[count.name].part, count)
    return list(by_part.values())


def _tally(shots: Shots) -> dict[str, list[float]]:
    """By habit: its chances, and how many are kept by the player, by the champion, and at full strength."""
    champion, observations, masks, actions = shots
    at, usual = Choices(champion.rules, observations, masks), champion.probabilities(observations, masks)
    played = np.eye(masks.shape[1], dtype=np.float32)[actions]
    tally = {}
    for name, habit in HABITS.items():
        kept, among = keeping(name, at), at.legal if habit.part == "slip" else at.good  # a miss shows no other habit
        rows = kept.any(axis=1) & (played * among).any(axis=1)
        players = played, usual, bent(usual, at, {name: 1})
        tally[name] = [rows.sum(), *(_share(player, kept, among)[rows].sum() for player in players)]
    return tally


def _share(probabilities: Floats, part: Flags, whole: Flags) -> NDArray[np.float64]:
    top, bottom = ((probabilities * shots).sum(axis=1, dtype=np.float64) for shots in (part, whole))
    return np.divide(top, bottom, out=np.ones_like(top), where=bottom > 0)
