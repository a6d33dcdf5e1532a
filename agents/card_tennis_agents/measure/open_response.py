"""Exploitability with `open_hands`, where each sampled deal can be searched to its end."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Agent, BatchStep, Rules
from card_tennis_env.agent import Floats, checked_probabilities
from card_tennis_env.batch.branches import Branches

from ..estimates import Totals
from ..players.baselines import good_shots
from ..tree.holdings import Weights
from .declarations import CheckedAgent
from .leaks import Exploitability, Leak, leak_at, worst

_DEALS_AT_ONCE, _MOST_DEALS = 50, 50_000
_MOST_POSITIONS = 5e7  # a few minutes. Where ties are good and ranks are few, one deal can have a hundred thousand.
_SHOTS_AT_ONCE = 20_000  # at each depth: more take memory, fewer take more calls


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
        leak = leak_at(shot, observations[row].copy(), actions, policy[row], wins[row], float(lost[row]))
        self.leaks = worst([*self.leaks, leak])
