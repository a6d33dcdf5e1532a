"""The model of a player: the champion, bent by habits.

A *habit* picks out some of the shots in a position. Its *strength* is the share of turns on which the player keeps to
those shots; on the others, and among those shots, it chooses as the champion does. A *style* is a set of habits with
their strengths. A card is *stronger* than another if fewer ranks can answer it.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Rules, Side, layout
from card_tennis_env.agent import Flags, Floats, Masks
from card_tennis_env.engine import good_replies
from card_tennis_env.game import action_count, aim_of, hand_of
from card_tennis_env.observation import for_each_action
from card_tennis_env.symmetry import OPPONENT

from ..baselines import good_shots, normalised
from ..policy import Policy, declares

Style = Mapping[str, float]
Part = Literal["serve", "reply", "aim", "slip"]
PARTS: tuple[Part, ...] = ("serve", "reply", "aim", "slip")  # of a shot, in the order in which habits bend them
_TINY = np.float32(1e-20)  # so that a habit can lead to a shot that the champion never plays


class Choices:
    """Classic positions, as habits see them. Each table is by [row, action], or broadcasts to that."""

    def __init__(self, rules: Rules, observations: Floats, masks: Masks) -> None:
        self._rules, self._observations = rules, observations
        self._directions = layout(rules).part(observations, "directions").astype(np.intp)
        actions = np.arange(action_count(rules))
        self.hand, self.aim = hand_of(rules, actions), aim_of(actions)
        self.legal: Flags = masks > 0
        self.serving: Flags = self._directions[:, :1] == 0
        self.good: Flags = good_shots(rules, observations, masks) > 0

    @cached_property
    def longer_by(self) -> Floats:
        """How much longer the hand aimed at is than the opponent's other hand."""
        left, right = layout(self._rules).part(self._observations, "sizes")[:, OPPONENT].T
        return (right - left)[:, None] * (2 * self.aim - 1).astype(np.float32)

    def strongest(self, among: Flags) -> Flags:
        return self._least(self._answers, among)

    def weakest(self, among: Flags) -> Flags:
        return self._least(-self._answers, among)

    @cached_property
    def _answers(self) -> NDArray[np.int8]:
        return for_each_action(good_replies(self._rules).sum(axis=2, dtype=np.int8))[self._directions[:, 1] + 1]

    @staticmethod
    def _least(order: NDArray[np.int8], among: Flags) -> Flags:
        return among & (order == np.where(among, order, np.int8(127)).min(axis=1, keepdims=True))


class Habit(NamedTuple):
    part: Part
    shots: Callable[[Choices], Flags]
    tells_left_from_right: bool = False


HABITS = {
    "serves_strongest": Habit("serve", lambda at: at.strongest(at.good)),
    "serves_second_strongest": Habit("serve", lambda at: at.strongest(at.good & ~at.strongest(at.good))),
    "serves_weakest": Habit("serve", lambda at: at.weakest(at.good)),
    "serves_from_left": Habit("serve", lambda at: at.hand == Side.LEFT, tells_left_from_right=True),
    "serves_from_right": Habit("serve", lambda at: at.hand == Side.RIGHT, tells_left_from_right=True),
    "replies_strongest": Habit("reply", lambda at: at.strongest(at.good)),
    "replies_weakest": Habit("reply", lambda at: at.weakest(at.good)),
    "aims_left": Habit("aim", lambda at: at.aim == Side.LEFT, tells_left_from_right=True),
    "aims_right": Habit("aim", lambda at: at.aim == Side.RIGHT, tells_left_from_right=True),
    "aims_at_shorter": Habit("aim", lambda at: at.longer_by < 0),
    "aims_at_longer": Habit("aim", lambda at: at.longer_by > 0),
    "aims_straight": Habit("aim", lambda at: at.aim == at.hand, tells_left_from_right=True),
    "aims_across": Habit("aim", lambda at: at.aim != at.hand, tells_left_from_right=True),
    "slips": Habit("slip", lambda at: ~at.good),  # it plays any legal shot, which shows as a needless miss
}


def keeping(name: str, at: Choices) -> Flags:
    """[row, action]: the shots that keep a habit. A row has none where the habit leaves no choice, or has no say."""
    part, shots, _ = HABITS[name]
    open_to_it = {"serve": at.good & at.serving, "reply": at.good & ~at.serving, "aim": at.good}.get(part, at.legal)
    kept = open_to_it & shots(at)
    return kept & (kept != open_to_it).any(axis=1, keepdims=True)


def bent(probabilities: Floats, at: Choices, style: Mapping[str, float | Floats]) -> Floats:
    """The champion's probabilities, as a player of this style has them. A strength may be given by [row, 1].

    The strengths of the habits of one part must add up to 1 at most.
    """
    for part in PARTS:
        changes = [
            strength * (_always(name, probabilities, at) - probabilities)
            for name, strength in style.items()
            if HABITS[name].part == part and np.any(strength)
        ]
        probabilities = np.maximum(sum(changes, probabilities), 0)  # rounding may overshoot
    return probabilities


def _always(name: str, probabilities: Floats, at: Choices) -> Floats:
    """The probabilities at full strength."""
    if HABITS[name].part == "slip":
        return normalised(at.legal)
    kept = keeping(name, at)
    if HABITS[name].part == "aim":  # each card is played as often as before
        moved = kept * (probabilities + probabilities[:, np.arange(kept.shape[1]) ^ 1])
    else:
        moved = kept * (probabilities + _TINY)
        moved /= np.maximum(moved.sum(axis=1, keepdims=True), _TINY)
    return np.where(kept.any(axis=1, keepdims=True), moved, probabilities)


class Habitual(Policy):
    """A player of one style."""

    thread_safe = True

    def __init__(self, champion: Policy, style: Style) -> None:
        super().__init__(champion.rules)
        self._champion, self.style = champion, style

    @property
    def ignores_score(self) -> bool:
        return declares(self._champion, "ignores_score")

    @property
    def left_right_symmetric(self) -> bool:
        one_sided = any(HABITS[name].tells_left_from_right for name in self.style)
        return declares(self._champion, "left_right_symmetric") and not one_sided

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        probabilities = self._champion.probabilities(observations, masks)
        return bent(probabilities, Choices(self.rules, observations, masks), self.style)
