"""The best response by backward induction: from the root, or from the middle of a point.

It is the textbook recursion (tests/plain_best_response.py has that in thirty lines), done for many holdings and
many nodes at once. At the agent's nodes the values of its shots add up. At the responder's, the best one is taken.
Every value is counterfactual: the responder's chance of winning, times the agent's reach.
"""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Event
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Agent, Rules, Side
from card_tennis_env.agent import Flags, Floats
from card_tennis_env.game import action_count, action_of, aim_of, card_of, hand_of, rank_index_of

from ..policy import map_in_threads
from .nodes import Nodes
from .ranges import Actions, Indices, Packed, Range, Weights, holdings, one_of_each
from .sampling import (
    BASELINE,
    BOUNDS,
    EXACT,
    UPPER,
    AgentRange,
    Decisions,
    ResponderRange,
    Sampler,
    ShotValues,
    add_up,
    as_bounds,
    best_of,
    explored,
    lower,
)

Findings = TypeVar("Findings")
_ENTRIES_AT_ONCE = 300_000  # more take memory, fewer take more calls
_NEVER = 1e-5  # a smaller chance of a needless miss is the rounding of the agent's probabilities
_USUAL_SERVES = 8  # different ones in a holding, roughly. It only steers the sampling.

# From the middle of a point.
# Every shot of the agent's is taken to have this much more chance, so that one which it never plays has an answer too.
_TREMBLE = np.float32(1e-9)
_SPARE_HOLDINGS = 4  # times the budget are dealt to the agent, since most would have played other shots
_FEWEST_POSITIONS = 64  # a smaller batch gets the work of so many, as most of its cost is in the calls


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
        for part in _parts(movers.range.sizes[at] + hitters.range.sizes[at]):
            shooters, probability = _play(movers, policy, at[part], actions[part])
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
        for part in _parts(hit.sizes + waiting.range.sizes[at]):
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
        return _without_zeros(opponents.range, reach), correction


def _play(movers: AgentRange, policy: Floats, at: Indices, actions: Actions) -> tuple[AgentRange, Floats]:
    """The agent's range after each of these shots, and each entry's chance of having played it."""
    hit = movers.range.playing(at, actions)
    probability = policy[hit.source, hit.each(actions)]
    return AgentRange(hit, movers.narrowed_to(hit).reach * probability[:, None]), probability


def _without_zeros(entries: Range, reach: Weights) -> AgentRange:
    return AgentRange(entries, reach).narrowed_to(entries.keep(reach[:, 0] + reach[:, 1] > 0))


def _renumbered(kept: Flags) -> Indices:
    """[entry]: its place among those kept."""
    return np.cumsum(kept) - 1


def _parts(sizes: Indices) -> list[slice]:
    """Runs of nodes that are small enough to follow at once."""
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // _ENTRIES_AT_ONCE, prepend=-1))
    return [slice(start, stop) for start, stop in zip(cuts, [*cuts[1:], len(sizes)], strict=False)]


class _Dealt(NamedTuple):
    """Both players' holdings before the serve, and how the agent would serve from each."""

    responders: ResponderRange
    opponents: AgentRange
    responders_policy: Floats  # [entry, action]
    opponents_policy: Floats


@dataclass
class Walk(Generic[Findings]):
    agent: Agent
    rules: Rules
    budget: float  # see `Sampler`
    symmetric: bool  # if the agent plays left and right alike, the serves from left to left stand for all
    summarise: Callable[[Decisions], Findings]  # called as the walk goes, since all decisions would not fit in memory
    threads: int = 1
    root_budget: float = EXACT  # how many of the agent's holdings are dealt

    def run(
        self,
        sample: Indices,
        shares: Weights,
        generator: np.random.Generator,
        on_progress: Callable[[float], None] = lambda share: None,
    ) -> list[list[Findings]]:
        """Respond with these holdings. Return the summaries below each serve, and last that of the choice of serve."""
        dealt, stop = self._deal(sample, shares, generator), Event()
        tasks = [(task, serves) for task in (self._serve, self._return) for serves in self._serves()]
        # Each task has a generator of its own, so that threads do not change the result.
        samplers = [Sampler(self.budget, own) for own in generator.spawn(len(tasks) + 1)]
        responses = [BestResponse(self.agent, self.rules, sampler, self.summarise, stop) for sampler in samplers]

        def run_task(number: int) -> list[ShotValues]:
            task, serves = tasks[number]
            return task(dealt, serves, responses[number])

        own_serves: list[ShotValues] = []
        with map_in_threads(self.threads) as each:
            try:
                for done, shots in enumerate(each(run_task, range(len(tasks))), 1):
                    own_serves += shots
                    on_progress(done / len(tasks))
            finally:
                stop.set()  # or an interrupt would wait for the tasks that have begun

        every_serve = ShotValues._make(map(np.concatenate, zip(*own_serves, strict=True)))
        all_asked = np.ones(len(sample), bool)
        responses[-1].choose(Nodes.root(self.rules), dealt.responders, dealt.opponents, every_serve, all_asked)
        return [response.summaries for response in responses]

    def _deal(self, sample: Indices, shares: Weights, generator: np.random.Generator) -> _Dealt:
        root, deals = Nodes.root(self.rules), holdings(self.rules)
        responders = ResponderRange(deals.range(sample), np.arange(len(sample)), shares, shares)
        everyone = AgentRange(deals.range(), np.column_stack([deals.prior] * 2))
        reach = Sampler(self.root_budget, generator).resampled(everyone, priority=np.ones(1))
        opponents = _without_zeros(everyone.range, reach)
        return _Dealt(
            responders, opponents, root.policy(self.agent, responders.range), root.policy(self.agent, opponents.range)
        )

    def _serves(self) -> Actions:
        """[rank index, serve]"""
        sides = [Side.LEFT] if self.symmetric else list(Side)
        ranks = np.arange(self.rules.ranks, dtype=np.uint8)
        serves = [action_of(self.rules, hand, ranks, aim) for hand in sides for aim in sides]
        return np.column_stack(serves).astype(np.uint8)

    def _return(self, dealt: _Dealt, serves: Actions, response: BestResponse[Findings]) -> list[ShotValues]:
        """The agent serves. Only the decisions on the way matter, so there is nothing to hand back."""
        parents = np.zeros(len(serves), np.intp)
        shooters, _ = _play(dealt.opponents, dealt.opponents_policy, parents, serves)
        stands_for = action_count(self.rules) // self._serves().size
        shooters = shooters._replace(reach=stands_for * shooters.reach)
        response.after_agents_shots(Nodes.root(self.rules).after(parents, serves), dealt.responders, shooters, parents)
        return []

    def _serve(self, dealt: _Dealt, serves: Actions, response: BestResponse[Findings]) -> list[ShotValues]:
        """The responder serves. Return the values of all the serves that these stand for."""
        servers, policy, parents = dealt.responders, dealt.responders_policy, np.zeros(len(serves), np.intp)
        own = servers.range
        if self.symmetric:  # a serve from the right is one from the left of the swapped holding
            own = holdings(self.rules).either_way(own)
        hit = own.playing(parents, serves)
        swapped, entry = np.divmod(hit.source, servers.range.entries)
        serve = hit.each(serves)
        hand = swapped + hand_of(self.rules, serve)
        aims = list(Side) if self.symmetric else [aim_of(serve)]
        actions = [action_of(self.rules, hand, rank_index_of(self.rules, serve), aim).astype(np.uint8) for aim in aims]

        probability = len(aims) * policy[entry, actions[0]]
        priority = servers.priority[entry] * explored(probability, _USUAL_SERVES / len(aims))
        hitters = ResponderRange(hit, entry, servers.reach[entry] * probability, priority)
        nodes = Nodes.root(self.rules).after(parents, serves)
        values = response.after_own_shots(nodes, hitters, dealt.opponents, parents)
        return [ShotValues(entry, action, policy[entry, action], values) for action in actions]


def shot_values(
    agent: Agent, rules: Rules, shots: NDArray[np.intp], held: Packed, budget: float, generator: np.random.Generator
) -> Weights:
    """[row, action]: the value of each good shot, for a mover who has seen these [row, shot] shots and `held` these.

    Values compare only within a row. `budget` is as for a `Sampler`.
    """
    rallies, node_of = np.unique(shots.astype(np.uint8), axis=0, return_inverse=True)
    movers = _movers(rules, rallies, node_of, held)
    priority = max(_FEWEST_POSITIONS / len(held), 1)
    sampler, values = Sampler(budget, generator), np.zeros((len(held), action_count(rules)))
    wanted = _SPARE_HOLDINGS * sampler.sample_size(np.ones(len(rallies)), priority * movers.sizes.astype(np.float64))
    counts = np.minimum(wanted, len(holdings(rules).prior)).astype(np.intp)

    for part in _parts(counts + movers.sizes):
        nodes, own = Nodes(rules, rallies[part]), movers.at(part)
        entries = np.arange(own.entries)
        responders = ResponderRange(own, entries, np.zeros(own.entries), np.full(own.entries, float(priority)))
        opponents = _agents_range(agent, nodes, counts[part], generator)
        found = BestResponse(agent, rules, sampler).try_shots(nodes, responders, opponents, np.ones(own.entries, bool))
        rows = movers.source[own.source[found.entry]]
        values[rows, found.action] = (lower(found.values) + found.values[:, UPPER]) / 2
    return values


def _movers(rules: Rules, rallies: Actions, node_of: Indices, held: Packed) -> Range:
    """The rows as a range, whose `source` is the row."""
    own_shots = rallies[:, rallies.shape[1] % 2 :: 2]
    as_dealt = held + one_of_each(card_of(own_shots)).sum(axis=1)[node_of]
    rows, deals = np.argsort(node_of), holdings(rules)
    starts = np.concatenate([[0], np.bincount(node_of).cumsum()])
    return Range(starts, held[rows], deals.range(deals.index_of(as_dealt[rows])).dealt, rows)


def _agents_range(agent: Agent, nodes: Nodes, counts: Indices, generator: np.random.Generator) -> AgentRange:
    """Up to so many holdings for each node, with their chances given the agent's shots so far (Bayes' rule)."""
    deals, its_shots = holdings(nodes.rules), range((nodes.depth + 1) % 2, nodes.depth, 2)
    its_cards = np.sort(card_of(nodes.shots[:, its_shots]), axis=1).tolist()
    samples = [deals.sample(count, generator, tuple(cards)) for count, cards in zip(counts, its_cards, strict=True)]
    chosen, shares = map(np.concatenate, zip(*samples, strict=True))
    starts = np.cumsum([0, *(len(sample) for sample, _ in samples)])
    opponents = AgentRange(deals.range(chosen)._replace(starts=starts), np.column_stack([shares, shares]))

    for shot in its_shots:
        policy = Nodes(nodes.rules, nodes.shots[:, :shot]).policy(agent, opponents.range)
        opponents, _ = _play(opponents, policy + _TREMBLE, np.arange(len(counts)), nodes.shots[:, shot])
    return opponents._replace(reach=opponents.reach / opponents.range.each(opponents.node_reach))
