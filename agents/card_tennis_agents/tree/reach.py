"""What a best response carries down the tree, and what it reports on the way back."""

from typing import NamedTuple, Self

from card_tennis_env.agent import Flags, Floats

from .holdings import Weights
from .nodes import Nodes
from .ranges import Actions, Indices, Range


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
