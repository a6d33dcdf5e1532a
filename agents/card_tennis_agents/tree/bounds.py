"""Values from two independent samples of the agent's holdings, which bound the true value from both sides.

The best of several noisy values is too high on average. A shot that is chosen by one sample and scored by the other
is too low on average, since the choice may be wrong. This is the double estimator of double Q-learning.
"""

import numpy as np

from .holdings import Weights
from .ranges import Indices

UPPER = 0  # chosen and scored by both samples
CHOOSING = 1  # chosen and scored by the first; it is kept only to choose by
LOWER = 2  # chosen by the first, and scored by the second
BOUNDS = 3


def as_bounds(by_sample: Weights) -> Weights:
    """From [entry, sample] to [entry, bound], where no choice is made."""
    return np.column_stack([by_sample.mean(axis=1), by_sample[:, 0], by_sample[:, 1]])


def add_up(entry: Indices, values: Weights, entries: int) -> Weights:
    """[entry, bound]: the sum of the rows of `values` that belong to each."""
    return np.column_stack([np.bincount(entry, column, entries) for column in values.T]).astype(float, copy=False)


def best(entry: Indices, values: Weights, preference: Weights, entries: int) -> Weights:
    """[entry, bound]: the best of the rows that belong to each. `preference` is added to what the first sample sees."""
    result = values[_argmax(entry, values[:, CHOOSING] + preference, entries)]
    result[:, UPPER] = _max(entry, values[:, UPPER], entries)
    return result


def _max(entry: Indices, scores: Weights, entries: int) -> Weights:
    top = np.full(entries, -np.inf)
    np.maximum.at(top, entry, scores)
    return top


def _argmax(entry: Indices, scores: Weights, entries: int) -> Indices:
    leaders = np.flatnonzero(scores == _max(entry, scores, entries)[entry])
    rows = np.zeros(entries, np.intp)
    rows[entry[leaders]] = leaders
    return rows
