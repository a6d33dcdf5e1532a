"""What one walk of the tree says of the exploitability, and how much effort would say it more precisely."""

from math import ceil
from typing import NamedTuple, Self

import numpy as np

from ..estimates import Z95, Estimate
from ..tree.bounds import UPPER, lower, noise
from ..tree.holdings import Weights

# Measured on the full deck: the gap between the bounds falls with the budget to the first power, and the work grows
# with the budget and the holdings to the other two.
_GAP_POWER, _BUDGET_POWER, _HOLDINGS_POWER = 0.8, 0.8, 0.45
_SPARE = 0.9  # of the precision is aimed for: falling just short would cost a whole walk more
_WORTH_A_WALK = 0.7  # at the limit, another walk must cut the margin to this share, since it takes minutes
_STEPS = 1.2 ** np.arange(60)  # the multiples of an effort that a forecast chooses from
_MOST_HOLDINGS, _MOST_WORK = 60_000, 1e8  # about ten minutes


class Effort(NamedTuple):
    holdings: int  # of the responder's: they set most of the random error
    budget: float  # for the agent's: it sets the gap between the bounds


class WalkResult(NamedTuple):
    lower: float
    upper: float
    holdings_error: float  # standard errors: from sampling the responder's holdings,
    budget_error: float  # and from sampling the agent's
    work: int  # entries looked at

    @classmethod
    def of(cls, regret: Weights, work: int, all_holdings: bool) -> Self:
        """From the regret by [serve, sampled holding, bound]."""
        total = regret.sum(axis=0)
        by_holding = np.column_stack([lower(total), total[:, UPPER]])
        # One holding comes from each slice of them all, so neighbours tell the error (successive differences).
        holdings_variance = 0 if all_holdings else (np.diff(by_holding, axis=0) ** 2).sum(axis=0).max() / 2
        # Each rank of serve resamples for itself. The deal that they share is larger, so its noise is left out.
        budget_variance = (noise(regret.sum(axis=1)) ** 2).sum()
        low, high = sorted(by_holding.sum(axis=0).tolist())
        return cls(low, high, float(holdings_variance**0.5), float(budget_variance**0.5), work)

    def as_part(self, share: float) -> Self:
        """How it counts as this share of a mean: independent errors shrink there, and all parts take work."""
        return self._replace(
            holdings_error=self.holdings_error * share**0.5,
            budget_error=self.budget_error * share**0.5,
            work=ceil(self.work / share),
        )

    @property
    def gap(self) -> float:
        """Exploitability is never negative, whatever the noise."""
        return max(self.upper, 0) - max(self.lower, 0)

    @property
    def margin(self) -> float:
        """On each side of the value, before the interval is cut off at 0."""
        return self.gap / 2 + Z95 * float(np.hypot(self.holdings_error, self.budget_error))

    @property
    def estimate(self) -> Estimate:
        value = max(self.lower, 0) + self.gap / 2
        return Estimate(value, max(value - self.margin, 0.0), value + self.margin)

    def effort_for(self, precision: float, spent: Effort) -> Effort | None:
        """The cheapest effort that is forecast to reach the precision, or else the best within the limits.

        None if that would hardly improve on this result.
        """
        more_holdings, more_budget = (grid.ravel() for grid in np.meshgrid(_STEPS, _STEPS))
        error = np.hypot(self.holdings_error / more_holdings**0.5, self.budget_error / more_budget**_GAP_POWER)
        margin = self.gap / 2 / more_budget**_GAP_POWER + Z95 * error
        work = self.work * more_budget**_BUDGET_POWER * more_holdings**_HOLDINGS_POWER
        margin[(work > max(_MOST_WORK, self.work)) | (spent.holdings * more_holdings > _MOST_HOLDINGS)] = np.inf
        enough = margin <= _SPARE * precision
        choice = np.where(enough, work, np.inf).argmin() if enough.any() else margin.argmin()
        if not enough.any() and margin[choice] > _WORTH_A_WALK * margin[0]:
            return None
        return Effort(ceil(spent.holdings * more_holdings[choice]), float(spent.budget * more_budget[choice]))
