"""The task `adapt`: how much an agent wins from players with habits, and what it risks for that."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from math import ceil, hypot
from typing import Any, NamedTuple

import numpy as np

from card_tennis_env import Agent
from card_tennis_env.agent import checked_agent, reseed
from card_tennis_env.game import whole_number

from ..estimates import Estimate, around
from ..habits.population import FOLDER, HELD_OUT, RULES, TRAINING, baiter, pinned_champion, player_of
from ..habits.rival import Rival
from .duel import Duel

MATCHES = 1024
BASELINES = FOLDER / "adapt.json"  # which scripts/measure_adapt.py writes
_TIMES_AS_MANY = {"champion": 8, "baiter": 2}  # matches, since each of these makes a score alone
_MOST_PAIRS = 512  # of matches at once


class Matchup(NamedTuple):
    """The shares of points that are won from one opponent: by the agent, by the champion and by a best response."""

    agent: Estimate
    champion: Estimate
    best_response: Estimate


@dataclass(frozen=True)
class Adaptation:
    """An agent's scores on the task `adapt`, each an `Estimate` of a fraction.

    `training` and `held_out` are the share of the gap that it collects on each half of the population: 0 for the
    champion, and 1 for a best response. `held_out` is None if that half was left out. `lost_to_champion` and
    `lost_to_baiter` are the share of points by which it does worse than the champion against those two. `opponents`
    has, for each player, the share of points won by the `agent`, the `champion` and a `best_response`.
    `restricted` says that the agent is the rival, and that one with only the training half's habits met the other half.
    """

    training: Estimate
    held_out: Estimate | None
    lost_to_champion: Estimate
    lost_to_baiter: Estimate
    opponents: dict[str, Matchup]
    points: int
    restricted: bool = False


def adapt(
    agent: Agent,
    *,
    held_out: bool = True,
    matches: int = MATCHES,
    seed: int = 0,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Adaptation:
    """Score an agent for `Rules(ties="good")` in best-of-three matches, each of which it starts with a fresh memory.

    It plays at least `matches` against each player of the population, twice as many against the baiting player, and
    eight times as many against the champion. Intervals are 95%. Pass `held_out=False` while you tune it.
    """
    pairs, seed = ceil(whole_number("matches", matches, 16) / 2), whole_number("seed", seed, 0)
    reseed(checked_agent(agent, RULES), seed)
    population = TRAINING | HELD_OUT if held_out else TRAINING
    players = {"champion": pinned_champion(), "baiter": baiter()}
    players |= {name: player_of(opponent) for name, opponent in population.items()}
    # The rival is given the held-out half's kinds of habit too, so its own score there would mean nothing.
    newcomer = agent.restricted() if held_out and isinstance(agent, Rival) else agent

    rates, points = dict[str, Estimate](), 0
    work = [pairs * _TIMES_AS_MANY.get(name, 1) for name in players]
    for number, (name, player) in enumerate(players.items()):
        rounds = ceil(work[number] / _MOST_PAIRS)
        duel = Duel(newcomer if name in HELD_OUT else agent, player, RULES, ceil(work[number] / rounds))
        list(duel.play(np.random.SeedSequence([seed, number]).spawn(rounds)))
        rates[name] = duel.point_win_rate
        points += duel.points
        on_progress(sum(work[: number + 1]) / sum(work))

    def share(half: Collection[str]) -> Estimate:
        return share_of_gap(_mean([rates[name] for name in half]), half)

    return Adaptation(
        training=share(TRAINING),
        held_out=share(HELD_OUT) if held_out else None,
        lost_to_champion=_difference(Estimate(0.5, 0.5, 0.5), rates["champion"]),
        lost_to_baiter=_difference(_baseline("champion", "baiter"), rates["baiter"]),
        opponents={
            name: Matchup(rates[name], _baseline("champion", name), _baseline("best_response", name))
            for name in population
        },
        points=points,
        restricted=newcomer is not agent,
    )


def share_of_gap(won: Estimate, half: Collection[str]) -> Estimate:
    """From the mean share of points won from these opponents. The interval is by the delta method."""
    champion, best = (_mean([_baseline(who, name) for name in half]) for who in ("champion", "best_response"))
    gap = best.value - champion.value
    share = (won.value - champion.value) / gap
    # A best response's pruning may err the same way for every opponent, so that part does not average out.
    pruning = sum(_baselines()[name]["pruning_bound"] for name in half) / len(half)
    margin = hypot(won.margin, (1 - share) * champion.margin, share * best.margin) + abs(share) * pruning
    return around(share, margin / gap)


def _mean(independent: list[Estimate]) -> Estimate:
    count = len(independent)
    return around(sum(one.value for one in independent) / count, hypot(*(one.margin for one in independent)) / count)


def _difference(first: Estimate, second: Estimate) -> Estimate:
    return around(first.value - second.value, hypot(first.margin, second.margin))


def _baseline(who: str, opponent: str) -> Estimate:
    return Estimate(*_baselines()[opponent][who])


@cache
def _baselines() -> Any:
    return json.loads(BASELINES.read_text(encoding="utf-8"))
