"""Exploitability with hidden hands: how much effort a walk of the tree gets, and what its regrets add up to.

An agent wins half the points from itself. So what a best response wins above a half is the sum, over the positions
that the agent itself reaches, of what its own choice there gives away (the performance difference lemma).
"""

from collections.abc import Callable
from functools import partial
from math import ceil, inf
from typing import NamedTuple, Self

import numpy as np

from card_tennis_env import Agent, Rules

from ..estimates import Z95, Estimate
from ..players.policy import threads_for
from ..tree.bounds import CHOOSING, LOWER, UPPER, add_up
from ..tree.holdings import Weights, holdings
from ..tree.levels import tree_size
from ..tree.reach import Decisions
from ..tree.sampling import EXACT
from ..tree.walk import Walk
from .leaks import STAGES, Exploitability, Leak, leak_at, stage, worst
from .positions import is_symmetric

_ROOT_BUDGET = 16  # times the budget: all serves share the deal, so its noise must be small beside theirs
_ALWAYS_EXACT, _NEVER_EXACT = 2e6, 4e7  # sizes of a tree: the first takes about a second
_SIZE_A_BUDGET = 300  # a whole tree this many times the budget costs no more than sampling it
_GAP_DECAY = 0.7  # the gap between the bounds falls with the budget to about this power
_SPARE = 0.85  # of the precision is aimed for: falling just short would cost a whole walk more
_MOST_GROWTH = 12  # from one walk to the next: a longer leap saves a walk, but trusts a rough forecast further
_MOST_HOLDINGS, _MOST_WORK = 60_000, 3e8  # about ten minutes


class Effort(NamedTuple):
    holdings: int  # of the responder's: they set the random error
    budget: float  # for the agent's: it sets the gap between the bounds

    def towards(self, wanted: "Effort") -> "Effort":
        return Effort(
            min(wanted.holdings, _MOST_GROWTH * self.holdings), min(wanted.budget, _MOST_GROWTH * self.budget)
        )


_FIRST_EFFORT = Effort(200, 1000)  # fewer holdings would not tell their own error


class Tally(NamedTuple):
    """What one batch of decisions adds to the exploitability."""

    stage: str
    regret: Weights  # [sampled holding, bound]
    worst: Leak
    work: int  # entries looked at


class Reading(NamedTuple):
    """What one walk found."""

    lower: float
    upper: float
    holdings_error: float  # standard errors, from sampling the responder's holdings
    budget_error: float  # and from sampling the agent's
    work: int

    @classmethod
    def of(cls, tallies: list[list[Tally]], all_holdings: bool) -> Self:
        """From the tallies below each serve."""
        by_serve = np.array([sum(tally.regret for tally in below) for below in tallies if below])
        by_holding, by_serve = by_serve.sum(axis=0)[:, [LOWER, UPPER]], by_serve.sum(axis=1)
        # One holding comes from each slice of them all, so neighbours tell the error (successive differences).
        holdings_variance = 0 if all_holdings else (np.diff(by_holding, axis=0) ** 2).sum(axis=0).max() / 2
        # The two samples score the same choices, and each serve has samples of its own.
        budget_variance = ((by_serve[:, CHOOSING] - by_serve[:, LOWER]) ** 2).sum() / 2
        lower, upper = sorted(by_holding.sum(axis=0).tolist())
        work = sum(tally.work for below in tallies for tally in below)
        return cls(lower, upper, float(holdings_variance**0.5), float(budget_variance**0.5), work)

    @property
    def estimate(self) -> Estimate:
        """Exploitability is never negative, whatever the noise."""
        margin = Z95 * float(np.hypot(self.holdings_error, self.budget_error))
        lower, upper = max(self.lower, 0.0), max(self.upper, 0.0)
        return Estimate((lower + upper) / 2, max(lower - margin, 0.0), upper + margin)


def respond_to_hidden_hands(
    agent: Agent, rules: Rules, precision: float, generator: np.random.Generator, on_progress: Callable[[float], None]
) -> Exploitability:
    """Walk the tree afresh, with more effort each time, until a reading is precise enough."""
    deals, symmetric = holdings(rules), is_symmetric(agent, rules)
    effort, done, share = _FIRST_EFFORT, 0.0, 0.0
    while True:
        if tree_size(rules, np.clip(_SIZE_A_BUDGET * effort.budget, _ALWAYS_EXACT, _NEVER_EXACT)) < inf:
            effort, share = Effort(len(deals.prior), EXACT), 1.0
        sample, shares = deals.sample(effort.holdings, generator)
        tally = partial(_tally, len(sample))
        walk = Walk(agent, rules, effort.budget, symmetric, tally, threads_for(agent), _ROOT_BUDGET * effort.budget)
        tallies = walk.run(sample, shares, generator, partial(_between, on_progress, done, share))
        reading = Reading.of(tallies, all_holdings=len(sample) == len(deals.prior))
        if reading.estimate.margin <= precision:
            break
        wanted = _effort_for(precision, effort, reading)
        if wanted.budget < 2 * effort.budget and reading.work > _MOST_WORK / 4:
            break  # at the limit
        effort = effort.towards(wanted)
        done, share = share, share + (1 - share) * 0.9 * effort.budget / wanted.budget
    on_progress(1.0)
    return _result([tally for below in tallies for tally in below], reading, effort, len(sample), len(deals.prior))


def _effort_for(precision: float, effort: Effort, reading: Reading) -> Effort:
    """A forecast of what would reach the precision, within the limits. Each kind of error gets half of it."""
    allowed = _SPARE * precision / 2
    from_holdings = Z95 * reading.holdings_error
    from_budget = (reading.upper - max(reading.lower, 0)) / 2 + reading.budget_error
    more_holdings = max(from_holdings / allowed, 1) ** 2
    more_budget = max(from_budget / allowed, 1.3) ** (1 / _GAP_DECAY)
    affordable = max(_MOST_WORK / reading.work / min(more_holdings, _MOST_GROWTH) ** 0.5, 1)
    return Effort(
        min(ceil(effort.holdings * more_holdings), _MOST_HOLDINGS), effort.budget * min(more_budget, affordable)
    )


def _between(on_progress: Callable[[float], None], start: float, end: float, share: float) -> None:
    on_progress(start + (end - start) * share)


def _tally(sampled: int, found: Decisions) -> Tally:
    responders = found.responders
    regret = found.regret * responders.reach[:, None] / 2  # it serves half the points, and returns the others
    surely = np.minimum(regret[:, LOWER], regret[:, UPPER])
    leak = _leak(found, int(surely.argmax()), float(surely.max()))
    work = found.opponents.range.entries + len(found.shots.entry)
    return Tally(stage(found.nodes.depth), add_up(responders.holding, regret, sampled), leak, work)


def _leak(found: Decisions, entry: int, weight: float) -> Leak:
    entries, shots = found.responders.range, found.shots
    one, its_shots = entries.keep(np.arange(entries.entries) == entry), shots.entry == entry
    agents_reach = holdings(found.nodes.rules).against(one, *found.opponents).mean()
    wins = np.clip(shots.values[its_shots, UPPER] / max(agents_reach, 1e-300), 0, 1)
    observations, _ = found.nodes.observe(one.nodes, one.held)
    return leak_at(found.nodes.depth, observations[0], shots.action[its_shots], shots.chance[its_shots], wins, weight)


def _result(tallies: list[Tally], reading: Reading, effort: Effort, sampled: int, possible: int) -> Exploitability:
    value = reading.estimate
    # The value lies between the bounds, and each stage's part lies as far between its own.
    by_bound = {
        name: sum((one.regret.sum(axis=0) for one in tallies if one.stage == name), np.zeros(3)) for name in STAGES
    }
    lower, upper = (sum(part[bound] for part in by_bound.values()) for bound in (LOWER, UPPER))
    towards_upper = float(np.clip((value.value - lower) / (upper - lower), 0, 1)) if upper != lower else 0.0
    by_stage = {
        name: float(part[LOWER] + towards_upper * (part[UPPER] - part[LOWER])) for name, part in by_bound.items()
    }
    method = f"a best response with {sampled:,} of the {possible:,} possible holdings"
    if effort.budget == EXACT:
        method = f"an exact best response, with all {possible:,} possible holdings"
    gap = max(reading.upper, 0) - max(reading.lower, 0)
    return Exploitability(value, method, gap / 2, by_stage, worst(tally.worst for tally in tallies))
