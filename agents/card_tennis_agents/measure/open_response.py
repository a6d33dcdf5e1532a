"""The best response with `open_hands`, where each sampled deal can be searched to its end."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Agent, BatchStep, Rules
from card_tennis_env.agent import chances
from card_tennis_env.batch.branches import Branches

from ..estimates import Totals
from ..players.yardsticks import good_shots
from .leaks import Exploitability, Leak, leak_at, worst

_DEALS_AT_ONCE, _MOST_ROUNDS = 200, 250


def respond_openly(
    agent: Agent, rules: Rules, generator: np.random.Generator, precision: float, on_progress: Callable[[float], None]
) -> Exploitability:
    games = Branches(_DEALS_AT_ONCE, int(generator.integers(2**63)), **rules.card_rules)
    totals, leaks = Totals(2), list[Leak]()
    for rounds in range(1, _MOST_ROUNDS + 1):
        responding, agent_wins = _wins(agent, games, games.reset(), np.ones(_DEALS_AT_ONCE), 0, leaks)
        # The responder wins `responding` on serve, and 1 - agent_wins on return, of the very same deals.
        totals.add(np.column_stack([(responding - agent_wins) / 2, np.ones(_DEALS_AT_ONCE)]))
        value, leaks = totals.ratio((0, 1)), list(worst(leaks))
        on_progress(max(rounds / _MOST_ROUNDS, min(precision / value.margin, 1) ** 2))
        if value.margin <= precision:
            break
    return Exploitability(value, f"a best response that searches all of {totals.rows:,} open deals", leaks=worst(leaks))


def _wins(
    agent: Agent, games: Branches, step: BatchStep, reach: NDArray[np.float64], shot: int, leaks: list[Leak]
) -> NDArray[np.float64]:
    """[2, game]: the mover's chance of winning, as the responder and as the agent."""
    observations, masks = step.observation, step.action_mask
    policy = chances(agent, games.rules, observations, masks)
    rows, actions = np.nonzero(good_shots(games.rules, observations, masks))
    wins = np.zeros((2, *masks.shape))
    if len(rows):
        later = games.fork(rows)
        after = later.step(actions)
        going = np.flatnonzero(after.point_length == 0)
        going = going[good_shots(games.rules, after.observation[going], after.action_mask[going]).any(axis=1)]
        wins[:, rows, actions] = 1
        if len(going):
            rows, actions, after = rows[going], actions[going], BatchStep._make(field[going] for field in after)
            onward = reach[rows] * policy[rows, actions]
            wins[:, rows, actions] -= _wins(agent, later.fork(going), after, onward, shot + 1, leaks)[::-1]
    best = wins[0].max(axis=1)
    lost = reach * (best - (policy * wins[0]).sum(axis=1))
    row, every = int(lost.argmax()), np.arange(masks.shape[1])
    leaks.append(leak_at(shot, observations[row].copy(), every, policy[row], wins[0, row], float(lost[row])))
    return np.stack([best, (policy * wins[1]).sum(axis=1)])
