"""The best response to an agent, by backward induction on the public tree.

It is the textbook recursion (tests/plain_best_response.py has that in thirty lines), done for many holdings and
many nodes at once. At the agent's nodes the values of its shots add up. At the responder's, the best one is taken.
Every value is counterfactual: the responder's chance of winning, times the agent's reach.
"""

from collections.abc import Callable
from threading import Event
from typing import Generic, TypeVar

import numpy as np

from card_tennis_env import Agent, Rules
from card_tennis_env.agent import Flags, Floats

from .bounds import BOUNDS, add_up, as_bounds, best_of
from .holdings import Weights, holdings
from .nodes import Nodes
from .ranges import Actions, Indices, Range
from .reach import AgentRange, Decisions, ResponderRange, ShotValues
from .sampling import BASELINE, Sampler, explored

Findings = TypeVar("Findings")
_ENTRIES_AT_ONCE = 300_000  # more take memory, fewer take more calls
_NEVER = 1e-5  # a smaller chance of a needless miss is the rounding of the agent's probabilities


class BestResponse(Generic[Findings]):
    """Each method takes a batch of nodes, and returns [entry, bound] values for the responders that it was given.

    `summaries` gathers what `summarise` makes of each batch of decisions on the way. Another thread may set `stop`.
    """

    def __init__(
        self,
        agent: Agent,
        rules: Rules,
        sampler: Sampler,
        summarise: Callable[[Decisions], Findings] | None = None,
        stop: Event | None = None,
    ) -> None:
        self._agent, self._sampler, self._summarise, self._stop = agent, sampler, summarise, stop or Event()
        self.summaries: list[Findings] = []
        self._against = holdings(rules).against

    def after_own_shots(self, nodes: Nodes, hitters: ResponderRange, waiting: AgentRange, parents: Indices) -> Weights:
        """The agent is to move. `waiting` is its range at the parents, which the responder's shot did not change."""
        if self._stop.is_set():
            raise InterruptedError
        stuck = waiting.narrowed_to(waiting.range.lacking(parents, nodes.good_cards()))
        able = waiting.narrowed_to(waiting.range.holding(parents, nodes.good_cards()))
        won = self._against(hitters.range, stuck.range, stuck.reach)

        movers, correction = self._resampled(able, hitters)
        policy = nodes.policy(self._agent, movers.range)
        values = np.zeros((hitters.range.entries, BOUNDS))
        missed = np.ones(movers.range.entries)  # the chance that it misses with a good card in hand
        at, actions = nodes.good_shots(movers.range)
        for part in parts(movers.range.sizes[at] + hitters.range.sizes[at]):
            shooters, probability = play(movers, policy, at[part], actions[part])
            missed -= np.bincount(shooters.range.source, probability, len(missed))
            values += self.after_agents_shots(nodes.after(at[part], actions[part]), hitters, shooters, at[part])
        if missed.max(initial=0) > _NEVER:
            won += self._against(hitters.range, movers.range, movers.reach * missed[:, None])
        return values + as_bounds(won + correction)

    def after_agents_shots(
        self, nodes: Nodes, waiting: ResponderRange, shooters: AgentRange, parents: Indices
    ) -> Weights:
        """The responder is to move, and loses if it has no good card. Values are summed for its parents' entries."""
        able = waiting.narrowed_to(waiting.range.holding(parents, nodes.good_cards()))
        shooters, correction = self._resampled(shooters, able, cheap=True)
        values = as_bounds(correction)
        movers = able.keep(able.range.each(shooters.range.sizes > 0))  # the agent never plays its way to the others
        if movers.range.entries:
            values[movers.range.source] += self._at_own_nodes(nodes, movers, shooters)
        return add_up(able.range.source, values, waiting.range.entries)

    def _at_own_nodes(self, nodes: Nodes, movers: ResponderRange, waiting: AgentRange) -> Weights:
        asked, odds = self._sampler.lookups(movers, waiting)
        movers = movers._replace(reach=np.where(asked, movers.reach, 0) / odds)
        return self.choose(nodes, movers, waiting, self.try_shots(nodes, movers, waiting, asked), asked)

    def try_shots(self, nodes: Nodes, movers: ResponderRange, waiting: AgentRange, asked: Flags) -> ShotValues:
        """The value of every good shot. A miss is never better. For the entries `asked`, the agent's own choice too."""
        at, actions = nodes.good_shots(movers.range)
        hit = movers.range.playing(at, actions)
        entry, action = hit.source, hit.each(actions)
        choices = np.bincount(entry)[entry]

        probability, known = (1 / choices).astype(np.float32), asked[entry]
        policy = nodes.policy(self._agent, movers.range.keep(asked))
        probability[known] = policy[_renumbered(asked)[entry[known]], action[known]]
        priority = movers.priority[entry] * explored(probability, choices)
        hitters = ResponderRange(hit, movers.holding[entry], movers.reach[entry] * probability, priority)

        values = []
        for part in parts(hit.sizes + waiting.range.sizes[at]):
            later = nodes.after(at[part], actions[part])
            values.append(self.after_own_shots(later, hitters.narrowed_to(hit.at(part)), waiting, at[part]))
        return ShotValues(entry, action, probability, np.concatenate(values))

    def choose(
        self, nodes: Nodes, movers: ResponderRange, waiting: AgentRange, shots: ShotValues, asked: Flags
    ) -> Weights:
        """Take each entry's best shot. Where the agent was `asked`, summarise what its own choice gives away."""
        preference = self._sampler.preference(nodes, movers, waiting, shots)
        best = best_of(shots.entry, shots.values, preference, movers.range.entries)
        if self._summarise and asked.any():
            known = ShotValues._make(column[asked[shots.entry]] for column in shots)
            known = known._replace(entry=_renumbered(asked)[known.entry])
            own = add_up(known.entry, known.probability[:, None] * known.values, int(asked.sum()))
            decisions = Decisions(nodes, movers.keep(asked), waiting, known, best[asked] - own)
            self.summaries.append(self._summarise(decisions))
        return best

    def _resampled(self, opponents: AgentRange, own: ResponderRange, cheap: bool = False) -> tuple[AgentRange, Weights]:
        """Fewer of the agent's holdings, and what the control variate adds to the own [entry, sample] values."""
        reach = self._sampler.resampled(opponents, own.range.total(own.priority), cheap)
        correction = np.zeros((own.range.entries, 2))
        if not self._sampler.exact:
            correction = BASELINE * self._against(own.range, opponents.range, opponents.reach - reach)
        return without_zeros(opponents.range, reach), correction


def play(movers: AgentRange, policy: Floats, at: Indices, actions: Actions) -> tuple[AgentRange, Floats]:
    """The agent's range after each of these shots, and each entry's chance of having played it."""
    hit = movers.range.playing(at, actions)
    probability = policy[hit.source, hit.each(actions)]
    return AgentRange(hit, movers.narrowed_to(hit).reach * probability[:, None]), probability


def without_zeros(entries: Range, reach: Weights) -> AgentRange:
    return AgentRange(entries, reach).narrowed_to(entries.keep(reach[:, 0] + reach[:, 1] > 0))


def _renumbered(kept: Flags) -> Indices:
    """[entry]: its place among those kept."""
    return np.cumsum(kept) - 1


def parts(sizes: Indices) -> list[slice]:
    """Runs of nodes that are small enough to follow at once."""
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // _ENTRIES_AT_ONCE, prepend=-1))
    return [slice(start, stop) for start, stop in zip(cuts, [*cuts[1:], len(sizes)], strict=False)]
