"""What the rival believes of its opponent: the probability of each of some hundreds of styles, by Bayes' rule.

After any point the opponent may have changed its style, so old evidence fades. That makes it a hidden Markov model.
"""

from itertools import product

import numpy as np

from card_tennis_env.agent import Floats

from .evidence import Signs
from .model import HABITS, PARTS, Part, Style
from .population import KNOWN, TRAINING

# Before any evidence: that it is the champion, that it is a style of the training half, and that it is any other.
_NO_HABIT, _MET_IN_TRAINING, _ANY_STYLE = 0.5, 0.2, 0.3
_CHANGE = 0.005  # the probability after each point that its style is drawn afresh
_OUT_OF_CHARACTER = 0.02  # any style makes a sign at least this share as often as the champion, so none is ruled out


def strengths_of(style: Style) -> Floats:
    """[habit], in the order of `KNOWN`."""
    return np.array([style.get(name, 0) for name in KNOWN], np.float32)


def _ways(part: Part) -> list[Style]:
    """To play one part of a shot: with no habit, or with one that is mild or strong."""
    strengths = (0.1, 0.3) if part == "slip" else (0.5, 1)
    return [{}, *({name: strength} for name in KNOWN if HABITS[name].part == part for strength in strengths)]


_MET = [strengths_of(style) for one in TRAINING.values() for style in (one.style, one.later) if style]
_ANY = [sum(map(strengths_of, ways)) for ways in product(*map(_ways, PARTS))]
STYLES: Floats = np.array([strengths_of({}), *_MET, *_ANY])  # [style, habit]: the strengths
PRIOR: Floats = np.array(
    [_NO_HABIT, *[_MET_IN_TRAINING / len(_MET)] * len(_MET), *[_ANY_STYLE / len(_ANY)] * len(_ANY)], np.float32
)


def updated(beliefs: Floats, found: Signs, effects: Floats) -> Floats:
    """The [row, style] beliefs, after a point with these signs.

    `effects` is by [situation, outcome, habit]: how much likelier each habit at full strength makes a sign, as a share
    of its probability from the champion. The effects of a style's habits are taken to add up.
    """
    beliefs = beliefs + np.float32(_CHANGE) * (PRIOR - beliefs)
    likelihoods = np.maximum(1 + effects[found.situation, found.outcome] @ STYLES.T, np.float32(_OUT_OF_CHARACTER))
    for row, likelihood in zip(found.row.tolist(), likelihoods, strict=True):
        beliefs[row] *= likelihood
    beliefs /= beliefs.sum(axis=1, keepdims=True)
    return beliefs
