"""Duplicate evaluation: two agents play the same cards from both seats."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Agent, BatchEnv, CardTennisError, Rules
from card_tennis_env.game.errors import whole_number
from card_tennis_env.agent import choose, reseed

from .estimates import Estimate, Totals
from .policy import Policy

PRECISION = 0.0005
MATCHES = 4096
# What is counted for each pair of games, from the first agent's side.
_SERVES, _RETURNS, _SERVES_WON, _RETURNS_WON, _POINTS, _SHOTS, _MATCHES, _MATCHES_WON = range(_COLUMNS := 8)
_POINT_PAIRS, _MATCH_PAIRS = 4096, 1024  # in one round
_ROUNDS_AT_ONCE = 32


@dataclass(frozen=True)
class Evaluation:
    """How the first agent fared. Rates are fractions."""

    point_win_rate: Estimate  # serve and return weighed equally
    serve_win_rate: Estimate
    return_win_rate: Estimate
    match_win_rate: Estimate | None  # None if no matches were asked for
    rally_length: Estimate  # shots a point, a miss included
    rally_lengths: dict[int, Estimate]  # the share of points with so many shots; the last holds all longer
    points: int
    matches: int


def evaluate(
    agent: Agent,
    against: Agent,
    rules: Rules,
    *,
    seed: int = 0,
    precision: float = PRECISION,
    matches: int = MATCHES,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Evaluation:
    """Play until the 95% interval of `point_win_rate` is within ± `precision`, and at least `matches` matches.

    Without `refill`, points are independent, so the point rates come from single points and the matches are
    played apart. With it, every figure comes from whole matches.
    """
    if not 1e-5 <= precision <= 0.5:
        raise CardTennisError(f"precision must be a fraction from 0.00001 to 0.5, not {precision!r}.")
    pairs = ceil(whole_number("matches", matches, 0) / 2)
    for player in (agent, against):
        reseed(player, whole_number("seed", seed, 0) * 2 + (player is against))
    point_seeds, match_seeds = np.random.SeedSequence(whole_number("seed", seed, 0)).spawn(2)

    by_point = _Duel(agent, against, rules if rules.refill else rules.replace(match="point"), point_seeds)
    wanted = 1
    while wanted > by_point.totals.rows:
        for _ in by_point.play(min(ceil((wanted - by_point.totals.rows) / by_point.size), _ROUNDS_AT_ONCE)):
            margin = by_point.point_win_rate.margin
            wanted = ceil(by_point.totals.rows * (margin / precision) ** 2)
            on_progress(min(by_point.totals.rows / wanted, 1.0))

    by_match = by_point if rules.refill else _Duel(agent, against, rules, match_seeds)
    by_match.size = min(by_match.size, pairs)
    if pairs > by_match.totals.rows:
        for _ in by_match.play(ceil((pairs - by_match.totals.rows) / by_match.size)):
            pass

    totals = by_point.totals
    return Evaluation(
        point_win_rate=by_point.point_win_rate,
        serve_win_rate=totals.ratio((_SERVES_WON, _SERVES)),
        return_win_rate=totals.ratio((_RETURNS_WON, _RETURNS)),
        match_win_rate=by_match.totals.ratio((_MATCHES_WON, _MATCHES)) if by_match.totals.rows else None,
        rally_length=totals.ratio((_SHOTS, _POINTS), most=np.inf),
        rally_lengths={shots: totals.ratio((_column(shots), _POINTS)) for shots in _LENGTHS},
        points=int(totals.sums[_POINTS]),
        matches=int(by_match.totals.sums[_MATCHES]),
    )


_LENGTHS = range(2, 8)


def _column(shots: int | NDArray[np.int8]) -> int:
    """Where rallies of this length are counted."""
    return _COLUMNS + np.minimum(shots, _LENGTHS[-1]) - _LENGTHS[0]  # type: ignore[return-value]


class _Duel:
    """Rounds of mirrored pairs of matches. Each is played to its end, or short ones would count too often."""

    def __init__(self, agent: Agent, against: Agent, rules: Rules, seeds: np.random.SeedSequence) -> None:
        self._agents, self._seeds = (agent, against), seeds
        self._options = rules.options
        self.size = _POINT_PAIRS if rules.match == "point" else _MATCH_PAIRS
        self.totals = Totals(_COLUMNS + len(_LENGTHS))

    @property
    def point_win_rate(self) -> Estimate:
        return self.totals.ratio((_SERVES_WON, _SERVES), (_RETURNS_WON, _RETURNS))

    def play(self, rounds: int) -> Iterator[None]:
        """Yield as each round is counted. The counts do not depend on the number of threads."""
        thread_safe = all(isinstance(agent, Policy) for agent in self._agents)
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8) if thread_safe else 1)
        try:
            for counts in pool.map(self._round, self._seeds.spawn(rounds)):
                self.totals.add(counts)
                yield
        finally:
            pool.shutdown(cancel_futures=True)

    def _round(self, seed: np.random.SeedSequence) -> NDArray[np.float64]:
        generator, pairs = np.random.default_rng(seed), self.size
        env = BatchEnv(2 * pairs, **self._options)
        deals = np.tile(generator.integers(2**64, size=pairs, dtype=np.uint64), 2)
        step = env.reset(deals, mirrored=np.arange(2 * pairs) >= pairs)
        counts = np.zeros((2 * pairs, len(self.totals.sums)))
        playing, actions = np.ones(2 * pairs, bool), np.zeros(2 * pairs, np.int64)
        while playing.any():
            for seat, agent in enumerate(self._agents):
                rows = np.flatnonzero(playing & (step.player == seat))
                actions[rows] = choose(agent, env.rules, step.observation[rows], step.action_mask[rows], generator)
            step = env.step(actions, where=playing)
            rows = np.flatnonzero(step.point_length)
            server, length = step.point_server[rows], step.point_length[rows]
            counts[rows, _SERVES + server] += 1
            counts[rows, _SERVES_WON + server] += step.point_winner[rows] == 0
            counts[rows, _SHOTS] += length
            counts[rows, _column(length)] += 1
            counts[step.done, _MATCHES_WON] = step.point_winner[step.done] == 0
            playing &= ~step.done
        counts[:, _POINTS], counts[:, _MATCHES] = counts[:, _SERVES] + counts[:, _RETURNS], 1
        return counts[:pairs] + counts[pairs:]
