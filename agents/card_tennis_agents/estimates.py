"""Figures with 95% intervals, from independent samples."""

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


def checked_precision(precision: float) -> float:
    if not 1e-5 <= precision <= 0.5:
        raise CardTennisError(f"precision must be a fraction from 0.00001 to 0.5, not {precision!r}.")
    return precision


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
        spread = Z95 * np.sqrt(max(float(gradient @ self._products @ gradient), 0))
        # Rows that all agree still leave room for three that would not have (the rule of three).
        margin = float(np.hypot(spread, 3 / self.rows))
        return Estimate(float(value), max(float(value) - margin, 0.0), min(float(value) + margin, most))
