"""A best response from the root: the responder serves and returns, and each rank of serve is a thread's task."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event
from typing import Generic, NamedTuple

import numpy as np

from card_tennis_env import Agent, Rules, Side
from card_tennis_env.agent import Floats
from card_tennis_env.game.actions import action_count, action_of, aim_of, hand_of, rank_index_of

from .best_response import BestResponse, Findings, play, without_zeros
from .holdings import Weights, holdings
from .nodes import Nodes
from .ranges import Actions, Indices
from .reach import AgentRange, Decisions, ResponderRange, ShotValues
from .sampling import EXACT, Sampler, explored

_USUAL_SERVES = 8  # different ones in a holding, roughly. It only steers the sampling.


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

        pool, own_serves = ThreadPoolExecutor(self.threads), list[ShotValues]()
        try:
            results = (pool.map if self.threads > 1 else map)(run_task, range(len(tasks)))
            for done, shots in enumerate(results, 1):
                own_serves += shots
                on_progress(done / len(tasks))
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)

        every_serve = ShotValues._make(map(np.concatenate, zip(*own_serves, strict=True)))
        all_asked = np.ones(len(sample), bool)
        responses[-1].choose(Nodes.root(self.rules), dealt.responders, dealt.opponents, every_serve, all_asked)
        return [response.summaries for response in responses]

    def _deal(self, sample: Indices, shares: Weights, generator: np.random.Generator) -> _Dealt:
        root, deals = Nodes.root(self.rules), holdings(self.rules)
        responders = ResponderRange(deals.range(sample), np.arange(len(sample)), shares, shares)
        everyone = AgentRange(deals.range(), np.column_stack([deals.prior] * 2))
        reach = Sampler(self.root_budget, generator).resampled(everyone, priority=np.ones(1))
        opponents = without_zeros(everyone.range, reach)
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
        shooters, _ = play(dealt.opponents, dealt.opponents_policy, parents, serves)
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
