"""What the rival believes of its opponent: the probability of each of many styles, by Bayes' rule.

After any point the opponent may have changed its style, so old evidence fades. That makes it a hidden Markov model.
"""

from itertools import product

import numpy as np

from card_tennis_env.agent import Floats

from .evidence import Signs
from .model import HABITS, PARTS, Part, Style
from .population import TRAINING_HABITS, TRAINING_STYLES

# Before any evidence: that it is the champion, that it is a style of the training half, and that it is any other.
_NO_HABIT, _MET_IN_TRAINING, _ANY_STYLE = 0.5, 0.2, 0.3
_CHANGE = 0.005  # the probability after each point that its style is drawn afresh
_OUT_OF_CHARACTER = 0.02  # any style makes a sign at least this share as often as the champion, so none is ruled out


class Styles:
    """The styles that can be made of these habits. *Beliefs* give each a probability, and the champion's is first."""

    def __init__(self, habits: tuple[str, ...]) -> None:
        self.habits = habits
        met = [self._row(style) for style in TRAINING_STYLES]
        mixtures = [sum(ways) for ways in product(*map(self._ways, PARTS))]
        self._first_mixture = 1 + len(met)
        self.strengths: Floats = np.array([self._row({}), *met, *mixtures])  # [style, habit]

        counts = np.array([1, len(met), len(mixtures)])
        shares = np.array([_NO_HABIT, _MET_IN_TRAINING, _ANY_STYLE])
        self.prior: Floats = np.repeat(shares / counts, counts).astype(np.float32)

        # A needless miss calls for no change of play.
        self.answered = tuple(name for name in habits if name != "slips")
        self.answered_strengths = self._strengths_in(self.answered)

    def updated(self, beliefs: Floats, found: Signs, effects: Floats) -> Floats:
        """The [row, style] beliefs, after a point with these signs.

        `effects` is by [situation, outcome, habit]: how much likelier each habit at full strength makes a sign, as a
        share of its probability from the champion. The effects of a style's habits are taken to add up.
        """
        beliefs = beliefs + np.float32(_CHANGE) * (self.prior - beliefs)
        likelihoods = 1 + effects[found.situation, found.outcome] @ self.strengths.T
        np.maximum(likelihoods, _OUT_OF_CHARACTER, out=likelihoods)
        for row, likelihood in zip(found.row.tolist(), likelihoods, strict=True):
            beliefs[row] *= likelihood
        beliefs /= beliefs.sum(axis=1, keepdims=True)
        return beliefs

    def widened(self, beliefs: Floats, fewer: "Styles") -> Floats:
        """The same beliefs over these styles, given beliefs over the styles of fewer habits.

        Nothing was seen of the other habits, so a mixture takes the evidence for the one that is left without them.
        """
        first = self._first_mixture
        places = {row.tobytes(): place for place, row in enumerate(fewer.strengths[first:], first)}
        left = [places[row.tobytes()] for row in self._strengths_in(fewer.habits)[first:]]
        evidence = beliefs / fewer.prior
        widened = self.prior * evidence[[*range(first), *left]]
        return widened / widened.sum()

    def _row(self, style: Style) -> Floats:
        return np.array([style.get(name, 0) for name in self.habits], np.float32)

    def _ways(self, part: Part) -> list[Floats]:
        """The ways to play one part of a shot: with no habit, or with one that is mild or strong."""
        strengths = (0.1, 0.3) if part == "slip" else (0.5, 1)
        styles = [{name: strength} for name in self.habits if HABITS[name].part == part for strength in strengths]
        return [self._row(style) for style in ({}, *styles)]

    def _strengths_in(self, habits: tuple[str, ...]) -> Floats:
        return self.strengths[:, [self.habits.index(name) for name in habits]]


OF_ALL_HABITS = Styles(tuple(HABITS))
OF_TRAINING_HABITS = Styles(TRAINING_HABITS)
