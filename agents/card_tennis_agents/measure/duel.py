"""Duplicate play: two agents get the same cards from both seats."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Agent, BatchEnv, BatchStep, Rules
from card_tennis_env.agent import may_remember, needs_copies
from card_tennis_env.seat import Seat, can_be_copied

from ..estimates import Estimate, Totals
from ..policy import map_in_threads, threads_for
from .declarations import CheckedAgent, declares_ignoring_the_score

# Two agents who always hold serve never finish a tiebreak. The longest professional match had under 1,000 points.
MOST_POINTS = 5000  # in one match

# What is counted for each pair of matches, from the first agent's side. Rallies of each length follow.
SERVES, RETURNS, SERVES_WON, RETURNS_WON, POINTS, SHOTS, MATCHES, MATCHES_WON, CUT_OFF, RALLIES = range(10)
LENGTHS = range(2, 8)  # the last stands for all longer ones too
_MOST_COPIES = 128  # of an agent that needs them: more would take memory, and save little time

Counts = NDArray[np.float64]


def one_point_stands_for_all(agents: Sequence[Agent], rules: Rules) -> bool:
    """Whether a single point, at love-all, tells how every point of a match goes, by what the agents declare."""
    if not rules.independent_points or any(map(may_remember, agents)):
        return False
    return all(declares_ignoring_the_score(agent, rules) for agent in agents)


class Duel:
    """Rounds of mirrored pairs of matches. Each is played to its end, or short ones would count too often.

    A match that reaches MOST_POINTS is cut off there, and counts as drawn. With `single_points`, one point stands for
    each match, and the agents are checked to ignore the score.
    """

    def __init__(self, agent: Agent, against: Agent, rules: Rules, pairs: int, single_points: bool = False) -> None:
        self._checked = [CheckedAgent(one, rules, ignores_score=True) for one in (agent, against) if single_points]
        self._agents: Sequence[Agent] = self._checked or (agent, against)
        self._rules = rules.replace(match="point") if single_points else rules
        self.pairs = pairs
        self.totals = Totals(RALLIES + len(LENGTHS))
        self._games_at_once = 2 * pairs
        if copied := list(filter(needs_copies, self._agents)):
            self._games_at_once = min(2 * pairs, _MOST_COPIES) if all(map(can_be_copied, copied)) else 1
        # Copies are dear, so all rounds share theirs. Otherwise each has its own seats, and can have its own thread.
        self._lasting_seats = self._seats() if copied else None
        self._threads = 1 if copied else threads_for(*self._agents)

    @property
    def point_win_rate(self) -> Estimate:
        return self.totals.ratio((SERVES_WON, SERVES), (RETURNS_WON, RETURNS))

    @property
    def points(self) -> int:
        return int(self.totals.sums[POINTS])

    @property
    def cut_off(self) -> int:
        return int(self.totals.sums[CUT_OFF])

    @property
    def stalled(self) -> bool:
        """Whether most points so far were in matches that were cut off. Playing on would take hours."""
        return self.cut_off * MOST_POINTS > self.points / 2

    def play(self, seeds: Sequence[np.random.SeedSequence], pairing: int = 0) -> Iterator[Counts]:
        """Play a round for each seed, unless it stalls, and yield its counts. Threads do not change them.

        A seed has the same deals in every `pairing`, but the actions of each are drawn apart.
        """
        with map_in_threads(self._threads) as each:
            for counts in each(partial(self._round, pairing), seeds):
                self.totals.add(counts)
                yield counts
                if self.stalled:
                    return
        for agent in self._checked:
            agent.check()

    def _seats(self) -> list[Seat]:
        return [Seat(one, self._rules, self._games_at_once) for one in self._agents]

    def _round(self, pairing: int, seed: np.random.SeedSequence) -> Counts:
        """[pair, column]"""
        bits, pairs = np.random.PCG64(seed), self.pairs
        deals = np.tile(np.random.Generator(bits).integers(2**64, size=pairs, dtype=np.uint64), 2)
        generator = np.random.Generator(bits.jumped(pairing) if pairing else bits)
        mirrored = np.arange(2 * pairs) >= pairs
        batches = [slice(first, first + self._games_at_once) for first in range(0, 2 * pairs, self._games_at_once)]
        counts = np.vstack([self._matches(deals[games], mirrored[games], generator) for games in batches])
        return counts[:pairs] + counts[pairs:]

    def _matches(
        self, deals: NDArray[np.uint64], mirrored: NDArray[np.bool_], generator: np.random.Generator
    ) -> Counts:
        """[match, column]"""
        seats = self._lasting_seats or self._seats()
        env = BatchEnv(len(deals), last_point=any(seat.last_point for seat in seats), **self._rules.options)
        step = env.reset(deals, mirrored=mirrored)
        for seat in seats:
            seat.new_matches()
        counts = np.zeros((len(deals), len(self.totals.sums)))
        playing, actions = np.ones(len(deals), bool), np.zeros(len(deals), np.int64)
        while playing.any():
            for player, seat in enumerate(seats):
                games = np.flatnonzero(playing & (step.player == player))
                actions[games] = seat.choose(games, step.observation[games], step.action_mask[games], generator)
            step = env.step(actions, where=playing)
            _count(step, counts)
            playing &= ~step.done & (counts[:, POINTS] < MOST_POINTS)
        cut_off = counts[:, MATCHES] == 0
        counts[np.ix_(cut_off, [MATCHES, MATCHES_WON, CUT_OFF])] = 1, 0.5, 1
        return counts


def _count(step: BatchStep, counts: Counts) -> None:
    """Add the points and matches that this step ended."""
    games = np.flatnonzero(step.point_length)
    length, serving, won = step.point_length[games], step.point_server[games] == 0, step.point_winner[games] == 0
    counts[games, POINTS] += 1
    counts[games, np.where(serving, SERVES, RETURNS)] += 1
    counts[games[won], np.where(serving, SERVES_WON, RETURNS_WON)[won]] += 1
    counts[games, SHOTS] += length
    counts[games, RALLIES + np.minimum(length, LENGTHS[-1]) - LENGTHS[0]] += 1
    counts[step.done, MATCHES] = 1
    counts[step.done & (step.point_winner == 0), MATCHES_WON] = 1
