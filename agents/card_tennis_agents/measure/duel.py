"""Duplicate play: two agents get the same cards from both seats."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Agent, BatchEnv, Rules
from card_tennis_env.agent import choose

from ..estimates import Estimate, Totals
from ..players.policy import threads_for
from .positions import reads_score

# What is counted for each pair of games, from the first agent's side. Rallies of each length follow.
SERVES, RETURNS, SERVES_WON, RETURNS_WON, POINTS, SHOTS, MATCHES, MATCHES_WON, RALLIES = range(9)
LENGTHS = range(2, 8)  # the last stands for all longer ones too


def independent_points(agents: Sequence[Agent], rules: Rules) -> bool:
    """Whether a single point, at love-all, stands for every point of a match."""
    return not rules.refill and not any(reads_score(agent, rules) for agent in agents)


class Duel:
    """Rounds of mirrored pairs of matches. Each is played to its end, or short ones would count too often."""

    def __init__(self, agent: Agent, against: Agent, rules: Rules, pairs: int) -> None:
        self._agents, self._rules, self.pairs = (agent, against), rules, pairs
        self.totals = Totals(RALLIES + len(LENGTHS))

    @property
    def point_win_rate(self) -> Estimate:
        return self.totals.ratio((SERVES_WON, SERVES), (RETURNS_WON, RETURNS))

    def play(self, seeds: Sequence[np.random.SeedSequence]) -> Iterator[NDArray[np.float64]]:
        """Play a round for each seed, and yield its sums. They do not depend on the number of threads."""
        pool = ThreadPoolExecutor(threads := threads_for(*self._agents))
        try:
            for counts in (pool.map if threads > 1 else map)(self._round, seeds):
                self.totals.add(counts)
                yield counts.sum(axis=0)
        finally:
            pool.shutdown(cancel_futures=True)

    def _round(self, seed: np.random.SeedSequence) -> NDArray[np.float64]:
        generator, pairs = np.random.default_rng(seed), self.pairs
        env = BatchEnv(2 * pairs, **self._rules.options)
        deals = np.tile(generator.integers(2**64, size=pairs, dtype=np.uint64), 2)
        step = env.reset(deals, mirrored=np.arange(2 * pairs) >= pairs)
        counts = np.zeros((2 * pairs, len(self.totals.sums)))
        playing, actions = np.ones(2 * pairs, bool), np.zeros(2 * pairs, np.int64)
        while playing.any():
            for seat, agent in enumerate(self._agents):
                rows = np.flatnonzero(playing & (step.player == seat))
                position = step.observation[rows], step.action_mask[rows]
                actions[rows] = choose(agent, env.rules, *position, generator)
            step = env.step(actions, where=playing)
            rows = np.flatnonzero(step.point_length)
            server, length = step.point_server[rows], step.point_length[rows]
            counts[rows, SERVES + server] += 1
            counts[rows, SERVES_WON + server] += step.point_winner[rows] == 0
            counts[rows, SHOTS] += length
            counts[rows, RALLIES + np.minimum(length, LENGTHS[-1]) - LENGTHS[0]] += 1
            counts[step.done, MATCHES_WON] = step.point_winner[step.done] == 0
            playing &= ~step.done
        counts[:, POINTS], counts[:, MATCHES] = counts[:, SERVES] + counts[:, RETURNS], 1
        return counts[:pairs] + counts[pairs:]
