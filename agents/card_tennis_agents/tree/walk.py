"""A best response from the root: the responder serves and returns, and each rank of serve is a thread's task."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import Generic, TypeVar

import numpy as np

from card_tennis_env import Agent, Rules, Side
from card_tennis_env.agent import Floats
from card_tennis_env.game.actions import action_count, action_of, aim_of, hand_of, rank_index_of

from .best_response import BestResponse, play, without_zeros
from .holdings import Weights, holdings
from .nodes import Nodes
from .ranges import Actions, Indices
from .reach import AgentRange, Decisions, ResponderRange, Shots
from .sampling import EXACT, Sampler, explored

Summary = TypeVar("Summary")
_USUAL_SERVES = 8  # different ones in a holding, roughly. It only steers the sampling.


@dataclass
class Walk(Generic[Summary]):
    agent: Agent
    rules: Rules
    budget: float  # see `Sampler`
    symmetric: bool  # if the agent plays left and right alike, the serves from left to left stand for all
    summarise: Callable[[Decisions], Summary]  # called as the walk goes, since all decisions would not fit in memory
    threads: int = 1
    root_budget: float = EXACT  # how many of the agent's holdings are dealt

    def run(
        self,
        sample: Indices,
        shares: Weights,
        generator: np.random.Generator,
        on_progress: Callable[[float], None] = lambda share: None,
    ) -> list[list[Summary]]:
        """Respond with these holdings. Return the summaries below each serve, and last that of the choice of serve."""
        root, deals = Nodes.root(self.rules), holdings(self.rules)
        responders = ResponderRange(deals.range(sample), np.arange(len(sample)), shares, shares)
        everyone = AgentRange(deals.range(), np.column_stack([deals.prior] * 2))
        opponents = without_zeros(everyone.range, Sampler(self.root_budget, generator).resampled(everyone, np.ones(1)))

        serving = partial(self._serve, responders, opponents, root.policy(self.agent, responders.range))
        returning = partial(self._return, responders, opponents, root.policy(self.agent, opponents.range))
        tasks = [partial(task, serve) for task in (serving, returning) for serve in self._serves()]
        summaries: list[list[Summary]] = [[] for _ in range(len(tasks) + 1)]
        stop = Event()
        # Each task has a generator of its own, so that threads do not change the result.
        *below, at_root = map(partial(self._response, stop), summaries, generator.spawn(len(summaries)))

        pool, serves = ThreadPoolExecutor(self.threads), list[Shots]()
        try:
            each = pool.map if self.threads > 1 else map
            for done, shots in enumerate(each(lambda task, response: task(response), tasks, below), 1):
                serves += shots
                on_progress(done / len(tasks))
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
        every_serve = Shots._make(map(np.concatenate, zip(*serves, strict=True)))
        at_root.choose(root, responders, opponents, every_serve, asked=np.ones(len(sample), bool))
        return summaries

    def _response(self, stop: Event, summaries: list[Summary], generator: np.random.Generator) -> BestResponse:
        def report(decisions: Decisions) -> None:
            summaries.append(self.summarise(decisions))

        return BestResponse(self.agent, self.rules, Sampler(self.budget, generator), report, stop)

    def _serves(self) -> Actions:
        """[rank index, serve]"""
        sides, ranks = [Side.LEFT] if self.symmetric else list(Side), np.arange(self.rules.ranks)
        return np.column_stack([action_of(self.rules, hand, ranks, aim) for hand in sides for aim in sides]).astype(
            np.uint8
        )

    def _return(
        self, responders: ResponderRange, servers: AgentRange, policy: Floats, serves: Actions, response: BestResponse
    ) -> list[Shots]:
        """The agent serves. Only the decisions on the way matter, so there is nothing to hand back."""
        parents = np.zeros(len(serves), np.intp)
        shooters, _ = play(servers, policy, parents, serves)
        stands_for = action_count(self.rules) // self._serves().size
        shooters = shooters._replace(reach=stands_for * shooters.reach)
        response.after_agents_shots(Nodes.root(self.rules).after(parents, serves), responders, shooters, parents)
        return []

    def _serve(
        self, servers: ResponderRange, opponents: AgentRange, policy: Floats, serves: Actions, response: BestResponse
    ) -> list[Shots]:
        """The responder serves. Return the values of all the serves that these stand for."""
        own, count, parents = servers.range, servers.range.entries, np.zeros(len(serves), np.intp)
        if self.symmetric:  # a serve from the right is one from the left of the swapped holding
            own = holdings(self.rules).either_way(own)
        hit = own.playing(parents, serves)
        swapped, entry = np.divmod(hit.source, count)
        serve = hit.each(serves)
        hand = swapped + hand_of(self.rules, serve)
        aims = list(Side) if self.symmetric else [aim_of(serve)]
        actions = [action_of(self.rules, hand, rank_index_of(self.rules, serve), aim).astype(np.uint8) for aim in aims]

        probability = len(aims) * policy[entry, actions[0]]
        priority = servers.priority[entry] * explored(probability, _USUAL_SERVES / len(aims))
        hitters = ResponderRange(hit, entry, servers.reach[entry] * probability, priority)
        values = response.after_own_shots(Nodes.root(self.rules).after(parents, serves), hitters, opponents, parents)
        return [Shots(entry, action, policy[entry, action], values) for action in actions]
