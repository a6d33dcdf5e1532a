"""A round robin on shared deals."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations
from math import ceil

import numpy as np

from card_tennis_env import Agent, CardTennisError, Rules
from card_tennis_env.agent import checked_agent, reseed
from card_tennis_env.game.errors import whole_number

from ..estimates import Estimate, t95
from .duel import CUT_OFF, MOST_POINTS, POINTS, RETURNS, RETURNS_WON, SERVES, SERVES_WON, Duel, one_point_stands_for_all

POINTS_A_PAIRING = 500_000
_ROUNDS = 40  # enough to tell their spread
_POINTS_A_MATCH = {"point": 1, "game": 6, "tiebreak": 12, "set": 60, "best_of_3": 150, "best_of_5": 250}  # roughly
_ROUNDS_OF_MATCHES_AT_ONCE = 5  # one has too few games to make a quick batch
_ELO = 400 / np.log(10)


@dataclass(frozen=True)
class Standing:
    """One agent's result in a tournament.

    `rating` is an Elo rating for one point, with the mean of all at 0. `against` has its share of the points against
    each other agent, by name. It played so many `points`, and `cut_off` of its matches never found a winner.
    """

    name: str
    rating: Estimate
    against: dict[str, Estimate]
    points: int
    cut_off: int = 0


def tournament(
    agents: Mapping[str, Agent],
    rules: Rules,
    *,
    seed: int = 0,
    points: int = POINTS_A_PAIRING,
    on_progress: Callable[[float], None] = lambda share: None,
) -> list[Standing]:
    """The standings, best first. Every pairing plays the same rounds of deals, from both seats, with its own draws.

    They are whole matches of the rules' format, unless single points are known to tell the same, as in `evaluate`.
    A rating is the least-squares fit to the log-odds of the point rates. Its interval comes from the spread
    between rounds, which allows for the deals being shared.
    """
    if not isinstance(agents, Mapping):
        raise CardTennisError('agents maps names to agents, such as {"mine": agent, "champion": load("champion")}.')
    names, players = list(agents), [checked_agent(agent, rules) for agent in agents.values()]
    if len(names) < 2:
        raise CardTennisError("A tournament needs two different agents or more.")
    pairs = whole_number("points", points, 10_000, 10**8) / 2 / _ROUNDS
    single_points = one_point_stands_for_all(players, rules)
    match = "point" if single_points else rules.match
    pairs = ceil(pairs / _POINTS_A_MATCH[match])
    at_once = 1 if match == "point" else _ROUNDS_OF_MATCHES_AT_ONCE
    seeds = np.random.SeedSequence(whole_number("seed", seed, 0)).spawn(_ROUNDS // at_once)
    for number, player in enumerate(players):
        reseed(player, seed * len(players) + number)

    log_odds = np.zeros((len(names), len(names), _ROUNDS))
    played, cut_off = np.zeros((2, len(names)), int)
    rates: list[dict[str, Estimate]] = [{} for _ in names]
    pairings = list(combinations(range(len(names)), 2))
    for done, (first, second) in enumerate(pairings):
        duel = Duel(players[first], players[second], rules, at_once * pairs, single_points)
        rounds = (part.sum(axis=0) for counts in duel.play(seeds, pairing=done) for part in np.split(counts, at_once))
        for number, sums in enumerate(rounds):
            rate = (sums[SERVES_WON] / sums[SERVES] + sums[RETURNS_WON] / sums[RETURNS]) / 2
            edge = np.log((rate + 1e-6) / (1 - rate + 1e-6))  # finite, even for a whitewash
            log_odds[[first, second], [second, first], number] = edge, -edge
            on_progress((done + (number + 1) / _ROUNDS) / len(pairings))
        if duel.stalled:
            raise CardTennisError(
                f"{names[first]} and {names[second]} cannot be rated: {duel.totals.sums[CUT_OFF]:,.0f} of their "
                f"matches had no winner after {MOST_POINTS:,} points, and were cut off. Leave one of them out."
            )
        value, low, high = rates[first][names[second]] = duel.point_win_rate
        rates[second][names[first]] = Estimate(1 - value, 1 - high, 1 - low)
        played[[first, second]] += int(duel.totals.sums[POINTS])
        cut_off[[first, second]] += int(duel.totals.sums[CUT_OFF])

    by_round = _ELO * log_odds.mean(axis=1)
    means, margins = by_round.mean(axis=1), t95(_ROUNDS) * by_round.std(axis=1, ddof=1) / np.sqrt(_ROUNDS)
    ratings = map(Estimate, means.tolist(), (means - margins).tolist(), (means + margins).tolist())
    standings = map(Standing, names, ratings, rates, played.tolist(), cut_off.tolist())
    return sorted(standings, key=lambda one: -one.rating.value)
