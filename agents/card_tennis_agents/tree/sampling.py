"""What a best response carries through a tree too large to take whole, and how it allows for what is left out.

The best of several noisy values is too high on average. A shot that is chosen by one sample and scored by the other
is too low on average, since the choice may be wrong. This is the double estimator of double Q-learning.

All of it is importance sampling: what is left out is left out at random, and what stays is weighted up to match.
The constants change the time taken and the width of an interval, and never what it is an interval for.
"""

from math import inf
from typing import NamedTuple, Self

import numpy as np

from card_tennis_env.agent import Flags, Floats
from card_tennis_env.compiled import Array, compiled

from .nodes import Nodes
from .ranges import Actions, Indices, Range, Weights

SAMPLES = 2
# A value is a row of these five columns. The last two names stand for a column for each sample.
UPPER = 0  # chosen and scored by both samples
CHOOSING = 1  # chosen and scored by one sample; it is kept only to choose by
SCORED = 3  # chosen by one sample, and scored by the other
BOUNDS = 5
_SHARES = np.array([[0.5, 1, 0, 0, 1], [0.5, 0, 1, 1, 0]])  # [sample, bound]

EXACT = inf  # as a budget: nothing is left out
# A control variate: the responder is credited with this share of the reach that resampling takes away, and debited
# with it where resampling adds some. Near its true share of wins, that cancels the most noise.
BASELINE = 0.7
# This share of a position's priority goes to all its good shots alike, and the rest as the agent would play. The best
# shot is often not the agent's, and one that is starved of samples is so noisy that it lifts the upper bound.
_EXPLORATION = 0.8
_FOCUS = 0.6  # a node's sample grows with its priority to this power: more starves rare nodes, less common ones
_CHEAP = 8  # times as many holdings are kept where they cost no call to the agent
_RARE = 1e-5  # below this reach, the agent's own choice is looked up only now and then: more saves calls, adds noise
# Where a sample is small, two guesses help to choose a shot. Each is in standard errors: more suits rough walks,
# but holds the lower bound down where the guess is wrong.
_TRUST_IN_THE_AGENT, _TRUST_IN_A_WINNER = 1.0, 3.0


class ResponderRange(NamedTuple):
    """The holdings that the best response is worked out for."""

    range: Range
    holding: Indices  # [entry]: which of the sampled holdings it was dealt
    reach: Weights  # [entry]: the chance of that deal, and that the agent in its place would play its way here
    priority: Weights  # [entry]: much the same, but never 0. It steers the sampling, and is in no result.

    def narrowed_to(self, later: Range) -> Self:
        source = later.source
        return type(self)(later, self.holding[source], self.reach[source], self.priority[source])

    def keep(self, kept: Flags) -> Self:
        return self.narrowed_to(self.range.keep(kept))


class AgentRange(NamedTuple):
    """The holdings that the agent may have, in two independent samples: see `bounds`."""

    range: Range
    reach: Weights  # [entry, sample]: the chance of that deal, and of the agent's shots so far

    def narrowed_to(self, later: Range) -> Self:
        return type(self)(later, self.reach.take(later.source, axis=0))

    @property
    def node_reach(self) -> Weights:
        """[node, sample]"""
        return self.range.total(self.reach)


class ShotValues(NamedTuple):
    """The good shots that some entries of the responder's can choose from."""

    entry: Indices
    action: Actions
    probability: Floats  # that the agent, in its place, would play it
    values: Weights  # [shot, bound]: its counterfactual value, which is the chance of winning times the agent's reach


class Decisions(NamedTuple):
    """Entries of the responder's at nodes of one depth below one serve, where the agent's own choice is known."""

    nodes: Nodes
    responders: ResponderRange
    opponents: AgentRange
    shots: ShotValues
    regret: Weights  # [entry, bound]: what the best shot is worth, less what the agent's own choice is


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


class Sampler:
    """`budget` is how many of the agent's holdings a node would keep if every point passed through it."""

    def __init__(self, budget: float, generator: np.random.Generator) -> None:
        self._budget, self._generator = budget, generator
        self.exact = budget == EXACT

    def resampled(self, opponents: AgentRange, priority: Weights, cheap: bool = False) -> Weights:
        """[entry, sample]: a new reach, with the same mean, that is 0 for most light holdings.

        This is systematic resampling within each node, given its [node] `priority` to the responder.
        """
        if self.exact:
            return opponents.reach
        node_reach = opponents.node_reach
        sizes = self.sample_size(node_reach, priority[:, None]) * (_CHEAP if cheap else 1)
        return _resampled(opponents.range.starts, opponents.reach, node_reach, sizes, self._generator.random(SAMPLES))

    def lookups(self, movers: ResponderRange, waiting: AgentRange) -> tuple[Flags, Weights]:
        """[entry]: whether to ask the agent what it would play in the responder's place, and the chance of that."""
        if self.exact:
            return np.ones(movers.range.entries, bool), np.ones(movers.range.entries)
        reach = movers.range.each(waiting.node_reach.mean(axis=1)) * np.maximum(movers.priority, movers.reach)
        probability = np.clip(reach / _RARE, 1e-300, 1)
        return self._generator.random(len(probability)) < probability, probability

    def preference(self, nodes: Nodes, movers: ResponderRange, waiting: AgentRange, shots: ShotValues) -> Weights:
        """[shot, sample]: a head start for what the agent would play, and for a card that is hard to answer."""
        if self.exact:
            return np.zeros((len(shots.entry), SAMPLES))
        node_reach = waiting.node_reach
        size = self.sample_size(node_reach, movers.range.total(movers.priority)[:, None])
        standard_error = node_reach / np.sqrt(np.maximum(size, 1)) + 1e-12  # so that the guesses settle an empty node
        at = movers.range.nodes[shots.entry]
        guess = _TRUST_IN_THE_AGENT * shots.probability + _TRUST_IN_A_WINNER * nodes.winner_odds(at, shots.action)
        return standard_error.take(at, axis=0) * guess[:, None]

    def sample_size(self, node_reach: Weights, priority: Weights) -> Weights:
        """How many of the agent's holdings a node keeps."""
        return self._budget * (node_reach * priority).astype(np.float32) ** np.float32(_FOCUS)


@compiled
def _resampled(starts: Array, reach: Array, node_reach: Array, sizes: Array, luck: Array) -> Array:
    """A holding that is lighter than its node's reach over the node's size is either dropped or made that heavy."""
    result = np.zeros(reach.shape)
    for sample in range(len(luck)):
        marks = luck[sample]
        for node in range(len(starts) - 1):
            if sizes[node, sample] > 0:
                lightest = node_reach[node, sample] / sizes[node, sample]
                for entry in range(starts[node], starts[node + 1]):
                    marks += min(reach[entry, sample] / lightest, 1)
                    if marks >= 1:
                        marks -= 1
                        result[entry, sample] = max(reach[entry, sample], lightest)
    return result


def explored(probability: Floats, choices: Indices | float) -> Weights:
    """A shot's share of its entry's priority, given the agent's chance of playing it among so many."""
    return np.asarray((1 - _EXPLORATION) * probability + _EXPLORATION / choices, float)
