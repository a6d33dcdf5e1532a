"""Values from two independent samples of the agent's holdings, which bound the true value from both sides.

The best of several noisy values is too high on average. A shot that is chosen by one sample and scored by the other
is too low on average, since the choice may be wrong. This is the double estimator of double Q-learning.
"""

import numpy as np

from card_tennis_env.batch.compiled import compiled

from .holdings import Weights
from .ranges import Indices

SAMPLES = 2
# A value is a row of these five columns. The last two names stand for a column for each sample.
UPPER = 0  # chosen and scored by both samples
CHOOSING = 1  # chosen and scored by one sample; it is kept only to choose by
SCORED = 3  # chosen by one sample, and scored by the other
BOUNDS = 5
_SHARES = np.array([[0.5, 1, 0, 0, 1], [0.5, 0, 1, 1, 0]])  # [sample, bound]


def as_bounds(by_sample: Weights) -> Weights:
    """From [entry, sample] to [entry, bound], where no choice is made."""
    return by_sample @ _SHARES


def lower(values: Weights) -> Weights:
    """The lower bound, from [..., bound]."""
    return (values[..., SCORED] + values[..., SCORED + 1]) / 2


def noise(values: Weights) -> Weights:
    """As large as the lower bound's error from sampling, and 0 on average. From [..., bound]."""
    return (values[..., SCORED] - values[..., SCORED + 1]) / 2


@compiled
def add_up(entry: Indices, values: Weights, entries: int) -> Weights:
    """[entry, bound]: the sum of the rows of `values` that belong to each."""
    totals = np.zeros((entries, BOUNDS))
    for row, own in enumerate(entry):
        for bound in range(BOUNDS):
            totals[own, bound] += values[row, bound]
    return totals


@compiled
def best_of(entry: Indices, values: Weights, preference: Weights, entries: int) -> Weights:
    """[entry, bound]: the best of the rows that belong to each. Each sample adds its [row, sample] `preference`."""
    result, to_beat = np.full((entries, BOUNDS), -np.inf), np.full((entries, SAMPLES), -np.inf)
    for row, own in enumerate(entry):
        result[own, UPPER] = max(result[own, UPPER], values[row, UPPER])
        for sample in range(SAMPLES):
            score = values[row, CHOOSING + sample] + preference[row, sample]
            if score >= to_beat[own, sample]:
                to_beat[own, sample] = score
                result[own, CHOOSING + sample] = values[row, CHOOSING + sample]
                result[own, SCORED + sample] = values[row, SCORED + sample]
    return result
