"""How much an agent gives away to a best response at one score, and where.

An agent wins half the points from itself. So what a best response wins above a half is the sum, over the positions
that the agent itself reaches, of what its own choice there gives away (the performance difference lemma).
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from math import ceil, inf
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Agent, BatchStep, Rules
from card_tennis_env.agent import Floats, checked_probabilities
from card_tennis_env.engine.batch import Branches

from ..baselines import good_shots
from ..estimates import Z95, Estimate, Totals, around
from ..policy import declares, threads_for
from ..tree.best_response import Walk
from ..tree.holdings import Weights, holdings
from ..tree.nodes import MIDDLING_TREE, SMALL_TREE, tree_size
from ..tree.sampling import BOUNDS, EXACT, UPPER, Decisions, add_up, lower, noise
from .declarations import CheckedAgent

STAGES = ("serve", "return", "later")
_LEAKS_A_STAGE = 2
_SMALLEST_COST = 1e-3  # a shot that costs less is as good as the best, to a reader

# With hidden hands.
_MOST_GROWTH = 12  # from one walk to the next: a longer leap saves a walk, but trusts a rough forecast further
_ROOT_BUDGET = 4  # times the budget: all serves share the deal, so it must be larger than their own samples
_SIZE_A_BUDGET = 1000  # a whole tree this many times the budget costs little more than sampling it
# Measured on the full deck: the gap between the bounds falls with the budget to the first power, and the work grows
# with the budget and the holdings to the other two.
_GAP_POWER, _BUDGET_POWER, _HOLDINGS_POWER = 0.8, 0.8, 0.45
_SPARE = 0.9  # of the precision is aimed for: falling just short would cost a whole walk more
_WORTH_A_WALK = 0.7  # at the limit, another walk must cut the margin to this share, since it takes minutes
_STEPS = 1.2 ** np.arange(60)  # the multiples of an effort that a forecast chooses from
_MOST_HOLDINGS, _MOST_WORK = 60_000, 1e8  # about ten minutes

# With open hands.
_DEALS_AT_ONCE, _MOST_DEALS = 50, 50_000
_MOST_POSITIONS = 5e7  # a few minutes. Where ties are good and ranks are few, one deal can have a hundred thousand.
_SHOTS_AT_ONCE = 20_000  # at each depth: more take memory, fewer take more calls


class Leak(NamedTuple):
    """A position where the agent gives much away."""

    stage: str
    observation: Floats
    played: int  # the action by which it loses most
    chance: float  # that it plays that
    better: int
    cost: float  # in chances of winning the point, against this same agent
    weight: float  # its part in the exploitability


@dataclass(frozen=True)
class Exploitability:
    """`value` is the share of points that a best response wins from an agent, less one half. Shares are fractions.

    `by_stage` says at which shots the best response gains, and `leaks` lists the positions where it gains most.
    `pruning_bound` is the part of the interval's margin that comes from sampling the agent's holdings.
    With `lower_bound`, the opponent was trained and a better one may win more. Its `unit` may then be "sets".
    """

    value: Estimate
    method: str
    pruning_bound: float = 0.0
    by_stage: dict[str, float] | None = None
    leaks: tuple[Leak, ...] = ()
    lower_bound: bool = False
    unit: str = "points"


class Effort(NamedTuple):
    holdings: int  # of the responder's: they set most of the random error
    budget: float  # for the agent's: it sets the gap between the bounds


_FIRST_EFFORT = Effort(100, 700)  # fewer holdings would not tell their own error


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
        return around(max(self.lower, 0) + self.gap / 2, self.margin, least=0.0)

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


class _Tally(NamedTuple):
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


def _tally(sampled: int, found: Decisions) -> _Tally:
    responders = found.responders
    regret = found.regret * responders.reach[:, None] / 2  # it serves half the points, and returns the others
    surely = np.minimum(lower(regret), regret[:, UPPER])
    leak = _leak(found, int(surely.argmax()), float(surely.max()))
    work = found.opponents.range.entries + len(found.shots.entry)
    return _Tally(_stage(found.nodes.depth), add_up(responders.holding, regret, sampled), leak, work)


def _leak(found: Decisions, entry: int, weight: float) -> Leak:
    entries, shots = found.responders.range, found.shots
    one, its_shots = entries.keep(np.arange(entries.entries) == entry), shots.entry == entry
    agents_reach = holdings(found.nodes.rules).against(one, *found.opponents).mean()
    wins = np.clip(shots.values[its_shots, UPPER] / max(agents_reach, 1e-300), 0, 1)
    observations, _ = found.nodes.observe(one.nodes, one.held)
    return _leak_at(
        found.nodes.depth, observations[0], shots.action[its_shots], shots.probability[its_shots], wins, weight
    )


def _by_stage(tallies: list[_Tally], value: float) -> dict[str, float]:
    """The value lies between the bounds, and each stage's part lies as far between its own."""
    regret = np.zeros((len(STAGES), BOUNDS))
    for tally in tallies:
        regret[STAGES.index(tally.stage)] += tally.regret.sum(axis=0)
    low, gap = lower(regret), regret[:, UPPER] - lower(regret)
    towards_upper = (value - low.sum()) / gap.sum() if gap.sum() else 0
    return dict(zip(STAGES, (low + np.clip(towards_upper, 0, 1) * gap).tolist(), strict=True))


def respond_to_open_hands(
    agent: Agent,
    rules: Rules,
    precision: float,
    generator: np.random.Generator,
    on_progress: Callable[[float], None],
    share: float = 1.0,
) -> Exploitability:
    """Search more and more deals, until the result is precise enough for its `share` of a mean.

    The search is at love-all. It raises ReadsTheScore if another score of these rules changes the agent's play.
    """
    checked = CheckedAgent(agent, rules, ignores_score=True)
    games = Branches(_DEALS_AT_ONCE, int(generator.integers(2**63)), **rules.cards_only.options)
    search, totals, ones, done = OpenResponse(checked), Totals(2), np.ones(_DEALS_AT_ONCE), 0.0
    while done < 1:
        responder_holds, agent_holds = search.wins(games, games.reset(), ones, shot=0)
        # Of the very same deals, the responder wins those on serve, and on return all that the agent does not hold.
        totals.add(np.column_stack([(responder_holds - agent_holds) / 2, ones]))
        value = totals.ratio((0, 1))
        done = max(totals.rows / _MOST_DEALS, search.positions / _MOST_POSITIONS, (precision / value.margin) ** 2)
        done /= share
        on_progress(min(done, 1))
    checked.check()
    return Exploitability(value, f"a best response that searches all of {totals.rows:,} open deals", leaks=search.leaks)


class OpenResponse:
    """The best response to an agent in open deals. `positions` counts those that it has searched."""

    def __init__(self, agent: Agent) -> None:
        self._agent, self.positions = agent, 0
        self.leaks: tuple[Leak, ...] = ()

    def wins(self, games: Branches, step: BatchStep, reach: Weights, shot: int) -> tuple[Weights, Weights]:
        """[game]: the mover's probability of winning if it is the responder, and if it is the agent."""
        as_responder, as_agent = self.try_shots(games, step, reach, shot)
        return as_responder.max(axis=1), as_agent

    def try_shots(self, games: Branches, step: BatchStep, reach: Weights, shot: int) -> tuple[Weights, Weights]:
        """The same, with the responder's by [game, action]."""
        observations, masks = step.observation, step.action_mask
        self.positions += len(masks)
        policy = checked_probabilities(self._agent, games.rules, observations, masks)
        as_responder, as_agent = np.zeros((2, *masks.shape))  # [game, action]; a miss wins nothing
        good = np.argwhere(good_shots(games.rules, observations, masks))
        for first in range(0, len(good), _SHOTS_AT_ONCE):
            rows, actions = good[first : first + _SHOTS_AT_ONCE].T
            onward = reach[rows] * policy[rows, actions]
            responder_answers, agent_answers = self._answers(games.fork(rows), actions, onward, shot + 1)
            as_responder[rows, actions], as_agent[rows, actions] = 1 - agent_answers, 1 - responder_answers
        self._note_leak(shot, observations, policy, as_responder, reach)
        return as_responder, (policy * as_agent).sum(axis=1)

    def _answers(self, games: Branches, actions: NDArray[np.intp], reach: Weights, shot: int) -> Weights:
        """[2, game]: `wins` for the player who must answer these good shots."""
        after = games.step(actions)
        can_answer = good_shots(games.rules, after.observation, after.action_mask).any(axis=1)
        going = np.flatnonzero((after.point_length == 0) & can_answer)
        wins = np.zeros((2, len(actions)))
        if len(going):
            step = BatchStep._make(field[going] for field in after)
            wins[:, going] = self.wins(games.fork(going), step, reach[going], shot)
        return wins

    def _note_leak(self, shot: int, observations: Floats, policy: Floats, wins: Weights, reach: Weights) -> None:
        lost = reach * (wins.max(axis=1) - (policy * wins).sum(axis=1))
        row, actions = int(lost.argmax()), np.arange(wins.shape[1])
        leak = _leak_at(shot, observations[row].copy(), actions, policy[row], wins[row], float(lost[row]))
        self.leaks = worst([*self.leaks, leak])


def _stage(shot: int) -> str:
    return STAGES[min(shot, len(STAGES) - 1)]


def worst(leaks: Iterable[Leak]) -> tuple[Leak, ...]:
    """The few that matter most in each stage."""
    ranked = sorted((leak for leak in leaks if leak.cost > _SMALLEST_COST), key=lambda leak: -leak.weight)
    by_stage = [[leak for leak in ranked if leak.stage == name] for name in STAGES]
    return tuple(leak for found in by_stage for leak in found[:_LEAKS_A_STAGE])


def _leak_at(
    shot: int, observation: Floats, actions: NDArray[Any], probabilities: Floats, wins: NDArray[Any], weight: float
) -> Leak:
    """From the agent's chance of playing each of these actions, and of winning the point if it does."""
    costs = wins.max() - wins
    played = int(np.argmax(probabilities * costs))
    better = int(actions[wins.argmax()])
    return Leak(
        _stage(shot),
        observation,
        int(actions[played]),
        float(probabilities[played]),
        better,
        float(costs[played]),
        weight,
    )
