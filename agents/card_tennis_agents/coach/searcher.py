"""One step of search as an agent, which is shown observations like any other."""

from zlib import crc32

import numpy as np

from card_tennis_env import Agent, Rules, View, layout, view_of
from card_tennis_env.agent import Floats, Masks, States, checked_probabilities
from card_tennis_env.engine import score_graph

from ..policy import BasePolicy, Policy, RecurrentPolicy, threads_for
from .recollection import recalled_views
from .search import Search

_TURNS_KEPT = 32  # of its own: they reach back beyond the last shuffle of a full deck


def searcher(rules: Rules, agent: Agent | None, name: str, seed: int | None) -> Policy | RecurrentPolicy:
    """An agent that searches on top of this one, or of the champion. It remembers if hands carry over."""
    return (_PointSearcher if rules.independent_points else _MatchSearcher)(rules, agent, name, seed)


class Searcher(BasePolicy):
    """An agent that plays by a `search`, which a caller with views can ask. Like positions get the same shot."""

    affordable_points = 1500  # 25 sets, at about ten seconds each

    def __init__(self, rules: Rules, agent: Agent | None, name: str, seed: int | None) -> None:
        super().__init__(rules, seed)
        self.name, self._seed = name, seed or 0
        self.search = Search(rules, agent)
        self.thread_safe = threads_for(self.search.agent) > 1

    def require_rules(self, rules: Rules) -> None:
        """Raise unless these are its own rules. It plays by the score, so the format counts too."""
        super().require_rules(rules)
        if rules != self.rules:
            raise self._other_rules("was made for another match format")

    def _searched(self, views: list[View], seen: Floats) -> Floats:
        """The probabilities at the last of these views. Its luck follows from all that it has `seen`."""
        *earlier, view = views
        if view.score.folded() not in score_graph(self.rules).scores:
            raise self._other_rules(f"was made for match={self.rules.match}, which has no such score")
        generator = np.random.default_rng([self._seed, crc32(seen.tobytes())])
        return self.search.choice(view, earlier, generator).probabilities


class _PointSearcher(Searcher, Policy):
    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        self._check_batch(observations, masks)
        probabilities = np.zeros(masks.shape, np.float32)
        for row, (vector, mask) in enumerate(zip(observations, masks, strict=True)):
            view = view_of({"observation": vector, "action_mask": mask}, self.rules)
            probabilities[row] = self._searched([view], vector)
        return probabilities


class _MatchSearcher(Searcher, RecurrentPolicy):
    """Its state is the compact observations of its latest turns, the oldest first."""

    def initial_states(self, count: int, generator: np.random.Generator) -> States:
        return np.zeros((count, _TURNS_KEPT, layout(self.rules, last_point=True).size), np.int8)

    def probabilities_and_states(self, observations: Floats, masks: Masks, states: States) -> tuple[Floats, States]:
        self._check_batch(observations, masks)
        plan = layout(self.rules, last_point=True)
        compact = np.rint(observations * plan.scale).astype(np.int8)
        states = np.hstack([states[:, 1:], compact[:, None]])
        to_move = plan.part(states, "to_move")[..., 0] > 0  # [row, turn]: false before the match, and at its end
        probabilities = masks / masks.sum(axis=1, keepdims=True, dtype=np.float32)
        for row in np.flatnonzero(to_move[:, -1]):
            turns = states[row, to_move[row]] / plan.scale
            if views := recalled_views(self.rules, turns):
                probabilities[row] = self._searched(views, turns)
            else:
                position = observations[row, None, : layout(self.rules).size], masks[row, None]
                (probabilities[row],) = checked_probabilities(self.search.agent, self.rules, *position)
        return probabilities, states
