"""Where a best response spends its effort on a tree that is too large to take whole.

All of it is importance sampling: what is left out is left out at random, and what stays is weighted up to match.
The constants change the time taken and the width of an interval, and never what it is an interval for.
"""

from math import inf

import numpy as np

from card_tennis_env.agent import Floats

from .holdings import Weights
from .nodes import Nodes
from .ranges import Flags, Indices
from .reach import Opponents, Responders, Shots

EXACT = inf  # as a budget: nothing is left out
# A control variate: the responder is credited with this share of the reach that resampling takes away, and debited
# with it where resampling adds some. Near its true share of wins, that cancels the most noise.
BASELINE = 0.7
_EXPLORATION = 0.1  # of the importance goes to all good shots alike: more finds surprises, less prices usual play
_FOCUS = 0.6  # a node's sample grows with its importance to this power: more starves rare nodes, less common ones
_CHEAP = 8  # times as many holdings are kept where they cost no call to the agent
_RARE = 1e-6  # below this reach, the agent's own choice is looked up only now and then: more saves calls, adds noise
# Where a sample is small, two guesses help to choose a shot. Each is in standard errors: more suits rough readings,
# but holds the lower bound down where the guess is wrong.
_TRUST_IN_THE_AGENT, _TRUST_IN_A_WINNER = 1.0, 3.0


class Sampler:
    """`budget` is how many of the agent's holdings a node would keep if every point passed through it."""

    def __init__(self, budget: float, generator: np.random.Generator) -> None:
        self._budget, self._generator = budget, generator
        self.exact = budget == EXACT

    def resampled(self, opponents: Opponents, importance: Weights, cheap: bool = False) -> Weights:
        """[entry, sample]: a new reach, with the same mean, that is 0 for most light holdings.

        This is systematic resampling within each node, given its [node] `importance` to the responder.
        """
        if self.exact:
            return opponents.reach
        node_reach = opponents.node_reach
        allowed = self._sample_size(node_reach, importance[:, None]) * (_CHEAP if cheap else 1)
        lightest = opponents.range.each(np.divide(node_reach, allowed, out=np.ones_like(allowed), where=allowed > 0))
        kept = np.minimum(opponents.reach / lightest, 1) * opponents.range.each(np.sign(allowed))  # the chance of it
        ticks = np.floor(np.cumsum(kept, axis=0) + self._generator.random(2))
        return np.where(np.diff(ticks, axis=0, prepend=0) > 0, np.maximum(opponents.reach, lightest), 0)

    def lookups(self, movers: Responders, waiting: Opponents) -> tuple[Flags, Weights]:
        """[entry]: whether to ask the agent what it would play in the responder's place, and the chance of that."""
        if self.exact:
            return np.ones(movers.range.entries, bool), np.ones(movers.range.entries)
        reach = movers.range.each(waiting.node_reach.mean(axis=1)) * movers.importance
        chance = np.clip(reach / _RARE, 1e-300, 1)
        return self._generator.random(len(chance)) < chance, chance

    def preference(self, nodes: Nodes, movers: Responders, waiting: Opponents, shots: Shots) -> Weights:
        """[shot]: a head start for what the agent would play, and for a card that is hard to answer."""
        if self.exact:
            return np.zeros(len(shots.entry))
        node_reach = waiting.node_reach[:, 0]
        size = self._sample_size(node_reach, movers.range.total(movers.importance))
        standard_error = node_reach / np.sqrt(np.maximum(size, 1)) + 1e-12  # so that the guesses settle an empty node
        at = movers.range.nodes[shots.entry]
        guess = _TRUST_IN_THE_AGENT * shots.chance + _TRUST_IN_A_WINNER * nodes.winner_odds(at, shots.action)
        return standard_error[at] * guess

    def _sample_size(self, node_reach: Weights, importance: Weights) -> Weights:
        return self._budget * (node_reach * importance) ** _FOCUS


def explored(chance: Floats, choices: Indices | float) -> Weights:
    """A shot's share of its entry's importance, given the agent's chance of playing it among so many."""
    return np.asarray((1 - _EXPLORATION) * chance + _EXPLORATION / choices, float)
