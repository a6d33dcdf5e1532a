"""A best response to an agent, found by walking the tree with all of the agent's holdings at once.

The responder's holdings are a sample. The agent's are thinned, without bias, where they matter little. That
is done twice over, independently, so every weight and value has two columns: choosing by both flatters the
responder, while choosing by the first and scoring by the second cannot.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Agent, Rules
from card_tennis_env.agent import Floats

from .holdings import Weights, holdings
from .nodes import Actions, Nodes
from .ranges import Indices, Range

# The responder's chance of winning, times the chance that the agent's play leads here:
UPPER, CHOOSING, LOWER = range(3)  # by both columns; by the first; by the second, as the first chooses
_CURIOSITY = 0.1  # the share of attention that goes to shots that the agent would not play itself
_ENTRIES_AT_ONCE = 300_000
_FOCUS = 0.6  # a node's holdings grow with its importance, to this power
_FINER = 8  # holdings that need no call to the agent are cheaper to keep
_RARE = 0.003  # the agent is asked what it would do itself in only some of the positions rarer than this
_TRUST = 0.2


class Responders(NamedTuple):
    range: Range
    sample: Indices  # [entry]: which of the sampled holdings it started as
    reach: Weights  # [entry]: the chance that the agent itself would play its way here
    attention: Weights  # [entry]: the same, with some curiosity

    def through(self, later: Range) -> "Responders":
        return Responders(later, self.sample[later.source], self.reach[later.source], self.attention[later.source])


class Opponents(NamedTuple):
    range: Range
    weights: Weights  # [entry, column]: the chance of that deal, and of its shots so far

    def through(self, later: Range) -> "Opponents":
        return Opponents(later, self.weights.take(later.source, axis=0))


class Decisions(NamedTuple):
    """Positions of the responder's where the agent was asked what it would play, and what each shot is worth."""

    nodes: Nodes
    responders: Responders
    opponents: Opponents
    kept: Weights  # [node]: about how many of the agent's holdings the values there rest on
    regret: Weights  # [entry, value]: what the agent's own choice gives away
    entry: Indices  # [shot]
    action: Actions  # [shot]
    chance: Floats  # [shot]: that the agent plays it
    value: Weights  # [shot], of the UPPER kind


@dataclass
class Walk:
    agent: Agent
    rules: Rules
    grain: float  # the smaller, the less is thinned; 0 is exact
    symmetric: bool  # then one in four serves stands for all
    visit: Callable[[Decisions], Any]
    threads: int = 1

    def run(
        self,
        sample: Indices,
        shares: Weights,
        generator: np.random.Generator,
        done: Callable[[float], None] = lambda share: None,
    ) -> list[Any]:
        """Respond with these holdings, on serve and on return. Return what `visit` made of every decision."""
        root, deals = Nodes.root(self.rules), holdings(self.rules)
        own, everyone = deals.range(sample), deals.range()
        responders = Responders(own, np.arange(len(sample)), shares, shares)
        opponents = Opponents(everyone, np.column_stack([deals.prior] * 2))
        serves = root.policy(self.agent, everyone)
        actions = np.arange(4 * self.rules.ranks, dtype=np.uint8)
        if self.symmetric:
            actions = actions[: 2 * self.rules.ranks : 2]
        copies = 4 if self.symmetric else 1
        first, own_serves = np.zeros(1, np.intp), serves[sample]

        # An even-handed agent meets a serve from the right as one from the left of the swapped holding.
        ways = 2 if self.symmetric else 1
        held = np.concatenate([own.held, deals.swapped(own.held)][:ways])
        both_ways = Range(own.starts * ways, held, np.tile(own.dealt, ways), own.source)

        def serve(branch: _Branch, action: Actions) -> tuple[Indices, Actions, Weights]:
            hit = both_ways.playing(first, action)
            swapped, entry = np.divmod(hit.source, len(sample))
            played = (action + swapped * 2 * self.rules.ranks).astype(np.uint8)
            chance = ways * own_serves[entry, played]
            reach, attention = shares[entry] * chance, shares[entry] * _curious(chance, 8 / ways)
            hitters = Responders(hit, entry, reach, attention)
            values = branch.agent_moves(root.after(first, action), hitters, opponents, first)
            aims = [played + aim for aim in range(ways)]
            return np.tile(entry, ways), np.concatenate(aims), np.tile(values, (ways, 1))

        def receive(branch: _Branch, action: Actions) -> None:
            branch.after_agent(root, first, action, responders, opponents, serves * copies)

        tasks = [(task, actions[index : index + 1]) for task in (serve, receive) for index in range(len(actions))]
        branches = [_Branch(self, child) for child in generator.spawn(len(tasks) + 1)]
        pool, results = ThreadPoolExecutor(self.threads), []
        try:
            for result in pool.map(lambda task, branch: task[0](branch, task[1]), tasks, branches):
                results.append(result)
                done(len(results) / len(tasks))
        finally:
            for branch in branches:
                branch.stopped = True
            pool.shutdown(cancel_futures=True)
        entry, action, values = map(np.concatenate, zip(*filter(None, results), strict=True))
        asked = np.ones(len(sample), bool)
        branches[-1].decide(root, responders, opponents, asked, entry, action, own_serves[entry, action], values)
        return [result for branch in branches for result in branch.results]


class _Branch:
    """The walk below one serve, with a generator of its own so that threads do not change the result."""

    def __init__(self, walk: Walk, generator: np.random.Generator) -> None:
        self._walk, self._generator, self._holdings = walk, generator, holdings(walk.rules)
        self.results: list[Any] = []
        self.stopped = False

    def agent_moves(self, nodes: Nodes, hitters: Responders, waiting: Opponents, parents: Indices) -> Weights:
        """[entry, value] for responders who have just hit. The agent's range is still that of the parents."""
        if self.stopped:
            raise InterruptedError
        good = nodes.good_cards()
        stuck = waiting.through(waiting.range.holding(parents, good, any_of=False))
        won = self._holdings.against(hitters.range, *stuck)
        movers = waiting.through(waiting.range.holding(parents, good))
        movers = self._thinned(movers, hitters.range.total(hitters.attention), self._walk.grain)
        policy = nodes.policy(self._walk.agent, movers.range)
        values, kept_in_play = np.zeros((len(won), 3)), np.zeros(len(policy))

        shots, actions = nodes.good_shots(movers.range)
        for part in _parts(movers.range.sizes[shots] + hitters.range.sizes[shots]):
            entries, later, hit, chance = self.after_agent(nodes, shots[part], actions[part], hitters, movers, policy)
            kept_in_play += np.bincount(hit, chance, len(policy))
            for kind in range(3):
                values[:, kind] += np.bincount(entries, later[:, kind], len(won))
        if (needless := 1 - kept_in_play).max(initial=0) > 1e-5:  # it may miss with a good card in hand
            won += self._holdings.against(hitters.range, movers.range, movers.weights * needless[:, None])
        return values + won @ [[0.5, 1, 0], [0.5, 0, 1]]

    def after_agent(
        self, nodes: Nodes, parents: Indices, actions: Actions, waiting: Responders, movers: Opponents, policy: Floats
    ) -> tuple[Indices, Weights, Indices, Floats]:
        """Follow these shots of the agent's: (responder entries, their values, agent entries, their chances)."""
        nodes, hit = nodes.after(parents, actions), movers.range.playing(parents, actions)
        chance = policy[hit.source, hit.each(actions)]
        hitters = Opponents(hit, movers.through(hit).weights * chance[:, None])
        able = waiting.through(waiting.range.holding(parents, nodes.good_cards()))
        hitters = self._thinned(hitters, able.range.total(able.attention), self._walk.grain / _FINER)
        met = able.through(able.range.keep(able.range.each(hitters.range.sizes > 0)))
        return able.range.source[met.range.source], self._responder_moves(nodes, met, hitters), hit.source, chance

    def decide(
        self,
        nodes: Nodes,
        movers: Responders,
        waiting: Opponents,
        asked: NDArray[np.bool_],
        entry: Indices,
        action: Actions,
        chance: Floats,
        values: Weights,
    ) -> Weights:
        """[entry, value] of the best of these shots. `chance` is the agent's own, and counts where `asked`."""
        count, mass = len(asked), waiting.range.total(waiting.weights)[:, 0]
        kept = _allowance(mass, movers.range.total(movers.attention), self._walk.grain)
        # Where the first column rests on few holdings, the agent's own choice is the better guess.
        noise = movers.range.each(mass / np.sqrt(np.maximum(kept, 1)) + 1e-12)
        scores = values[:, CHOOSING] + _TRUST * noise[entry] * chance
        best, top, picked = np.zeros((count, 3)), np.full(count, -np.inf), np.zeros(count, np.intp)
        np.maximum.at(top, entry, scores)
        leaders = np.flatnonzero(scores == top[entry])
        picked[entry[leaders]] = leaders
        best[:] = values[picked]
        np.maximum.at(upper := best[:, UPPER].copy(), entry, values[:, UPPER])
        best[:, UPPER] = upper

        shown, shots = movers.through(movers.range.keep(asked)), np.flatnonzero(asked[entry])
        entry, chance, values = (np.cumsum(asked) - 1)[entry[shots]], chance[shots], values[shots]
        own = np.column_stack([np.bincount(entry, chance * column, len(shown.reach)) for column in values.T])
        if len(entry):
            found = Decisions(
                nodes, shown, waiting, kept, best[asked] - own, entry, action[shots], chance, values[:, UPPER]
            )
            self.results.append(self._walk.visit(found))
        return best

    def _responder_moves(self, nodes: Nodes, movers: Responders, waiting: Opponents) -> Weights:
        if not (count := len(movers.reach)):
            return np.zeros((0, 3))
        share = movers.range.each(waiting.range.total(waiting.weights).mean(axis=1)) * movers.attention
        odds = np.minimum(share * (movers.sample.max() + 1) / _RARE, 1) if self._walk.grain else np.ones(count)
        asked = self._generator.random(count) < odds
        reach = np.divide(movers.reach, odds, out=np.zeros(count), where=asked)
        policy = nodes.policy(self._walk.agent, movers.range.keep(asked))

        shots, actions = nodes.good_shots(movers.range)
        hit = movers.range.playing(shots, actions)
        entry, action = hit.source, hit.each(actions)
        choices = np.bincount(entry, minlength=count)[entry]
        chance, known = (1 / choices).astype(np.float32), np.flatnonzero(asked[entry])
        chance[known] = policy[(np.cumsum(asked) - 1)[entry[known]], action[known]]
        attention = movers.attention[entry] * _curious(chance, choices)
        hitters, values = Responders(hit, movers.sample[entry], reach[entry] * chance, attention), []
        for part in _parts(hit.sizes + waiting.range.sizes[shots]):
            some = hitters.through(hit.holding(np.arange(len(shots))[part], np.zeros(len(shots), np.uint64), False))
            values.append(self.agent_moves(nodes.after(shots[part], actions[part]), some, waiting, shots[part]))
        movers = movers._replace(reach=reach, attention=movers.attention / np.maximum(odds, 1e-300))
        return self.decide(nodes, movers, waiting, asked, entry, action, chance, np.concatenate(values))

    def _thinned(self, opponents: Opponents, attention: Weights, grain: float) -> Opponents:
        """Drop light holdings at even steps, and give their weight to those that stay."""
        entries, weights = opponents
        if grain:
            mass = entries.total(weights)
            allowed = _allowance(mass, attention[:, None], grain)
            floor = entries.each(np.divide(mass, allowed, out=np.ones_like(mass), where=allowed > 0))
            odds = np.minimum(weights / floor, 1) * entries.each(allowed > 0)
            marks = np.floor(np.cumsum(odds, axis=0) + self._generator.random(2))
            weights = np.maximum(weights, floor) * (np.diff(marks, axis=0, prepend=0) > 0)
        return Opponents(entries, weights).through(entries.keep(weights[:, 0] + weights[:, 1] > 0))


def _allowance(mass: Weights, attention: Weights, grain: float) -> Weights:
    """How many holdings a node may keep."""
    return (mass * attention) ** _FOCUS / grain if grain else np.full(mass.shape, np.inf)


def _curious(chance: Floats, choices: Any) -> Weights:
    return np.asarray((1 - _CURIOSITY) * chance + _CURIOSITY / choices, float)


def _parts(sizes: Indices) -> list[slice]:
    """Runs of nodes that are small enough to follow at once."""
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // _ENTRIES_AT_ONCE, prepend=-1))
    return [slice(start, stop) for start, stop in zip(cuts, [*cuts[1:], len(sizes)], strict=False)]
