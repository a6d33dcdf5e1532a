"""Figures with 95% intervals, from independent samples."""

from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import CardTennisError

Z95 = 1.959964


class Estimate(NamedTuple):
    """A measured value, with the low and high ends of its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        """Half the width of the interval."""
        return (self.high - self.low) / 2

    def as_json(self, name: str) -> dict[str, float | list[float]]:
        return {name: self.value, f"{name}_ci95": [self.low, self.high]}


def around(value: float, margin: float, least: float = -inf, most: float = inf) -> Estimate:
    """The value with this margin on each side, cut off where the figure cannot lie."""
    return Estimate(value, max(value - margin, least), min(value + margin, most))


def checked_precision(precision: float) -> float:
    if not 1e-5 <= precision <= 0.5:
        raise CardTennisError(f"precision must be a fraction from 0.00001 to 0.5 (0.001% to 50%), not {precision!r}.")
    return precision


def t95(samples: int) -> float:
    """How many standard errors make a 95% margin, when so few samples tell the error (Student's t, as a series)."""
    freedom = max(samples - 1, 1)
    return Z95 + (Z95**3 + Z95) / 4 / freedom + (5 * Z95**5 + 16 * Z95**3 + 3 * Z95) / 96 / freedom**2


class Totals:
    """Running sums of rows of counts and of their products: all that an interval needs, in fixed memory."""

    def __init__(self, columns: int) -> None:
        self.rows = 0
        self.sums = np.zeros(columns)
        self._products = np.zeros((columns, columns))

    def add(self, rows: NDArray[np.float64]) -> None:
        self.rows += len(rows)
        self.sums += rows.sum(axis=0)
        self._products += np.einsum("ni,nj->ij", rows, rows)

    def ratio(self, *ratios: tuple[int, int], most: float = 1.0) -> Estimate:
        """The mean of ratios of two columns' sums, with its interval by the delta method."""
        value, gradient = 0.0, np.zeros(len(self.sums))
        for top, bottom in ratios:
            share = self.sums[top] / self.sums[bottom]
            value += share / len(ratios)
            gradient[top] += 1 / self.sums[bottom] / len(ratios)
            gradient[bottom] -= share / self.sums[bottom] / len(ratios)
        variance = max(float(gradient @ self._products @ gradient), 0) * self.rows / max(self.rows - 1, 1)
        # Trials that all agree still leave room for three that would not have (the rule of three).
        trials = min(self.sums[bottom] for _, bottom in ratios)
        margin = float(np.hypot(t95(self.rows) * np.sqrt(variance), 3 / trials))
        return around(float(value), margin, 0.0, most)
