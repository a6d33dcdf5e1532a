"""Exploitability with hidden hands: how much effort a walk of the tree gets, and what its regrets add up to.

An agent wins half the points from itself. So what a best response wins above a half is the sum, over the positions
that the agent itself reaches, of what its own choice there gives away (the performance difference lemma).
"""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np

from card_tennis_env import Agent, Rules

from ..players.policy import declares, threads_for
from ..tree.bounds import BOUNDS, UPPER, add_up, lower
from ..tree.holdings import Weights, holdings
from ..tree.plies import MIDDLING_TREE, SMALL_TREE, tree_size
from ..tree.reach import Decisions
from ..tree.sampling import EXACT
from ..tree.walk import Walk
from .declarations import CheckedAgent
from .effort import Effort, WalkResult
from .leaks import STAGES, Exploitability, Leak, leak_at, stage, worst

_FIRST_EFFORT = Effort(100, 700)  # fewer holdings would not tell their own error
_MOST_GROWTH = 12  # from one walk to the next: a longer leap saves a walk, but trusts a rough forecast further
_ROOT_BUDGET = 4  # times the budget: all serves share the deal, so it must be larger than their own samples
_SIZE_A_BUDGET = 1000  # a whole tree this many times the budget costs little more than sampling it


class Tally(NamedTuple):
    """What one batch of decisions adds to the exploitability."""

    stage: str
    regret: Weights  # [sampled holding, bound]
    worst: Leak
    work: int


def respond_to_hidden_hands(
    agent: Agent,
    rules: Rules,
    precision: float,
    generator: np.random.Generator,
    on_progress: Callable[[float], None],
    share: float = 1.0,
) -> Exploitability:
    """Walk the tree afresh, with more effort each time, until a result is precise enough for its `share` of a mean.

    The walk is at love-all. It raises ReadsTheScore if another score of these rules changes the agent's play.
    """
    cards, deals, symmetric = rules.cards_only, holdings(rules), declares(agent, "left_right_symmetric")
    effort, progress = _FIRST_EFFORT, (0.0, 0.02)
    while True:
        if tree_size(cards, np.clip(_SIZE_A_BUDGET * effort.budget, SMALL_TREE, MIDDLING_TREE)) < inf:
            effort = Effort(len(deals.prior), EXACT)
        sample, shares = deals.sample(effort.holdings, generator)
        tally = partial(_tally, len(sample))
        checked = CheckedAgent(agent, rules, ignores_score=True, symmetric=symmetric, whole=effort.budget == EXACT)
        walk = Walk(checked, cards, effort.budget, symmetric, tally, threads_for(agent), _ROOT_BUDGET * effort.budget)
        by_serve = walk.run(sample, shares, generator, partial(_between, on_progress, *progress))
        checked.check()

        tallies = [one for below in by_serve for one in below]
        regret = np.array([sum(one.regret for one in below) for below in by_serve if below])
        result = WalkResult.of(regret, sum(one.work for one in tallies), all_holdings=len(sample) == len(deals.prior))
        part = result.as_part(share)
        if part.margin <= precision or not (wanted := part.effort_for(precision, effort)):
            break
        effort = Effort(
            min(wanted.holdings, _MOST_GROWTH * effort.holdings), min(wanted.budget, _MOST_GROWTH * effort.budget)
        )
        done = progress[1]
        progress = done, done + 0.9 * (1 - done) * effort.budget / wanted.budget

    method = f"a best response with {len(sample):,} of the {len(deals.prior):,} possible holdings"
    if effort.budget == EXACT:
        method = f"an exact best response, with all {len(sample):,} possible holdings"
    by_stage = _by_stage(tallies, result.estimate.value)
    return Exploitability(result.estimate, method, result.gap / 2, by_stage, worst(one.worst for one in tallies))


def _between(on_progress: Callable[[float], None], start: float, end: float, share: float) -> None:
    on_progress(start + (end - start) * share)


def _tally(sampled: int, found: Decisions) -> Tally:
    responders = found.responders
    regret = found.regret * responders.reach[:, None] / 2  # it serves half the points, and returns the others
    surely = np.minimum(lower(regret), regret[:, UPPER])
    leak = _leak(found, int(surely.argmax()), float(surely.max()))
    work = found.opponents.range.entries + len(found.shots.entry)
    return Tally(stage(found.nodes.depth), add_up(responders.holding, regret, sampled), leak, work)


def _leak(found: Decisions, entry: int, weight: float) -> Leak:
    entries, shots = found.responders.range, found.shots
    one, its_shots = entries.keep(np.arange(entries.entries) == entry), shots.entry == entry
    agents_reach = holdings(found.nodes.rules).against(one, *found.opponents).mean()
    wins = np.clip(shots.values[its_shots, UPPER] / max(agents_reach, 1e-300), 0, 1)
    observations, _ = found.nodes.observe(one.nodes, one.held)
    return leak_at(
        found.nodes.depth, observations[0], shots.action[its_shots], shots.probability[its_shots], wins, weight
    )


def _by_stage(tallies: list[Tally], value: float) -> dict[str, float]:
    """The value lies between the bounds, and each stage's part lies as far between its own."""
    regret = np.zeros((len(STAGES), BOUNDS))
    for tally in tallies:
        regret[STAGES.index(tally.stage)] += tally.regret.sum(axis=0)
    low, gap = lower(regret), regret[:, UPPER] - lower(regret)
    towards_upper = (value - low.sum()) / gap.sum() if gap.sum() else 0
    return dict(zip(STAGES, (low + np.clip(towards_upper, 0, 1) * gap).tolist(), strict=True))
