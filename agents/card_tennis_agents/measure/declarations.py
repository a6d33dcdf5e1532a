"""What an agent declares about its play, checked on the positions that a measurement shows it."""

from functools import cache
from threading import Lock
from typing import Any

import numpy as np

from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.agent import Floats, Masks, checked_probabilities, name_of
from card_tennis_env.engine import score_graph
from card_tennis_env.game import MATCH_FORMAT
from card_tennis_env.observation import score_values
from card_tennis_env.symmetry import OPPONENT, OWN, Symmetry, swap_hands
from card_tennis_env.text import position

from ..policy import Policy, declares

TOLERANCE = 2e-3  # between two probabilities that count as the same: wide enough for half precision
_SPARE_WORK = 16  # the checks add one question to every so many, unless all positions are checked
_ROWS_AT_ONCE = 4096


class ReadsTheScore(CardTennisError):
    """An agent that was taken to ignore the score does not."""


class Proxy(Policy):
    """Passes questions on to an agent with `probabilities`, so it has that agent's name and is asked as it would be."""

    def __init__(self, agent: Any, rules: Rules) -> None:
        super().__init__(rules)
        self._agent, self.name = agent, name_of(agent)
        self.thread_safe = getattr(agent, "thread_safe", False)
        self.fixed_shapes = getattr(agent, "fixed_shapes", False)


class CheckedAgent(Proxy):
    """Plays as the agent does, and raises if that goes against a declaration that the measurement relies on.

    `ignores_score` and `symmetric` say what is relied on. A share of the positions, or the `whole` of them, is put to
    the agent again at another score, or mirrored. They are checked in batches, so call `check` at the end.
    """

    def __init__(
        self, agent: Any, rules: Rules, *, ignores_score: bool = False, symmetric: bool = False, whole: bool = False
    ) -> None:
        super().__init__(agent, rules)
        self._other_scores = ignores_score and rules.match != "point"
        self._mirrors = _mirrors(rules) if symmetric else []
        self._questions = self._other_scores + len(self._mirrors)  # for each position that is checked
        self._stride = 1 if whole else _SPARE_WORK * self._questions
        self._lock = Lock()
        self._rows_seen = 0
        self._unchecked: list[tuple[Floats, Masks, Floats]] = []
        self._unchecked_rows = 0

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        if not self._questions:
            return self._agent.probabilities(observations, masks)
        if self._unchecked_rows >= _ROWS_AT_ONCE:
            self.check()
        with self._lock:
            rows = slice(-self._rows_seen % self._stride, None, self._stride)
            self._rows_seen += len(masks)
        kept = observations[rows].copy(), masks[rows].copy()  # the agent may edit its input
        answer = np.asarray(self._agent.probabilities(observations, masks), np.float32)
        if answer.shape == masks.shape and len(kept[0]):  # whoever asked will name the fault in any other shape
            with self._lock:
                self._unchecked.append((*kept, answer[rows] * kept[1]))
                self._unchecked_rows += len(kept[0])
        return answer

    def check(self) -> None:
        """Check the positions that have been kept since the last time."""
        with self._lock:
            batches = self._unchecked
            self._unchecked, self._unchecked_rows = [], 0
        if not batches:
            return
        observations, masks, answers = map(np.concatenate, zip(*batches, strict=True))
        for mirror in self._mirrors:  # each is its own inverse
            mirrored = self._ask(observations @ mirror.observation, masks[:, mirror.actions])
            if (row := _first_difference(answers, mirrored[:, mirror.actions])) is not None:
                raise CardTennisError(self._fault("left_right_symmetric", "in the mirror image", observations[row]))
        if self._other_scores:
            self._check_other_scores(observations, masks, answers)

    def _check_other_scores(self, observations: Floats, masks: Masks, answers: Floats) -> None:
        """Try each position at one other score. A whole tree may be so small that scores would be left over."""
        scores = np.random.default_rng(self._rows_seen).permutation(_every_score(self.rules))
        tries = np.arange(max(len(masks), len(scores)) if self._stride == 1 else len(masks))
        rows = tries % len(masks)
        moved = at_score(self.rules, observations[rows], scores[tries % len(scores)])
        if (row := _first_difference(answers[rows], self._ask(moved, masks[rows]))) is not None:
            raise ReadsTheScore(self._fault("ignores_score", "at another score", moved[row]))

    def _ask(self, observations: Floats, masks: Masks) -> Floats:
        return checked_probabilities(self._agent, self.rules, observations, masks)

    def _fault(self, declaration: str, change: str, observation: Floats) -> str:
        return (
            f"{self.name} declares {declaration}, but plays differently {change}. The position: "
            f"{position(self.rules, observation)}. Remove that declaration from the agent, or from the Bot's metadata."
        )


def declares_ignoring_the_score(agent: object, rules: Rules) -> bool:
    """Whether the agent says that it ignores the score, or is never shown one."""
    return rules.match == "point" or declares(agent, "ignores_score")


def at_score(rules: Rules, observations: Floats, scores: Floats) -> Floats:
    """A copy of the observations with other values in the layout's `score_columns`: one row of them, or a row each."""
    moved = observations.copy()
    moved[:, layout(rules).score_columns] = scores
    return moved


def _every_score(rules: Rules) -> Floats:
    """[score, column]: each score that a player can be shown in a match, as the layout's `score_columns` hold it."""
    return _scores_of_format(Rules(**{name: getattr(rules, name) for name in MATCH_FORMAT}))


@cache
def _scores_of_format(match_format: Rules) -> Floats:
    return np.array(sorted({score_values(score, 0) for score in score_graph(match_format).scores}), np.float32)


def _mirrors(rules: Rules) -> list[Symmetry]:
    """Swap the mover's hands, the opponent's, and both."""
    own, opponents = swap_hands(rules, OWN), swap_hands(rules, OPPONENT)
    return [own, opponents, Symmetry(own.observation @ opponents.observation, own.actions[opponents.actions])]


def _first_difference(first: Floats, second: Floats) -> int | None:
    differs = np.abs(first - second).ravel() > TOLERANCE
    return int(differs.argmax()) // first.shape[1] if differs.any() else None
