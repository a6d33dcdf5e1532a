"""Measure what the champion and a best response win from each opponent of the task `adapt`, and store it.

python scripts/measure_adapt.py

It takes eight minutes of one core. The opponents never change, so run it again only for narrower intervals.
"""

import json
from functools import cache
from itertools import count

import numpy as np

from card_tennis_agents import Exploitability, evaluate, exploit
from card_tennis_agents.files import write_whole
from card_tennis_agents.habits.model import Habitual
from card_tennis_agents.habits.population import HELD_OUT, RULES, TRAINING, Opponent, baiter, pinned_champion, player_of
from card_tennis_agents.measure.adaptation import BASELINES
from card_tennis_env import Score

SEED = 2026  # keep it out of tuning
CHAMPIONS_PRECISION, BEST_PRECISION = 0.002, 0.009
SERVERS_EDGE = 0.1  # roughly. It only sets how long matches last.
SEEDS = count(SEED)


@cache
def best_response(*style: tuple[str, float]) -> Exploitability:
    player = Habitual(pinned_champion(), dict(style))
    return exploit(player, RULES, precision=BEST_PRECISION, seed=next(SEEDS))


def share_before_the_change(after: int, edges: list[float]) -> float:
    """The share of points that come before the change, if a player wins `edges` above a half before it and after it."""
    generator, points = np.random.default_rng(SEED), [0, 0]
    for match in range(1000):
        score = Score(RULES, match % 2)
        while score.winner is None:
            changed = any(score.sets) or sum(score.games) >= after
            points[changed] += 1
            wins = 0.5 + edges[changed] + (SERVERS_EDGE if score.server == 0 else -SERVERS_EDGE)
            score = score.after(int(generator.random() > wins))
    return points[0] / sum(points)


def ceiling(opponent: Opponent) -> dict[str, object]:
    """Against a player who changes, it is a best response to each style in turn."""
    responses = [best_response(*style.items()) for style in (opponent.style, opponent.later) if style]
    shares = [1.0]
    if opponent.later:
        early = share_before_the_change(opponent.after, [one.value.value for one in responses])
        shares = [early, 1 - early]
    return {
        "best_response": (0.5 + np.dot(shares, [one.value for one in responses])).round(5).tolist(),
        "pruning_bound": round(float(np.dot(shares, [one.pruning_bound for one in responses])), 5),
    }


population, baselines = TRAINING | HELD_OUT, {}
players = {name: player_of(opponent) for name, opponent in population.items()} | {"baiter": baiter()}
for name, player in players.items():
    result = evaluate(pinned_champion(), player, RULES, seed=next(SEEDS), precision=CHAMPIONS_PRECISION, matches=0)
    baselines[name] = {"champion": np.round(result.point_win_rate, 5).tolist()}
    if name in population:
        baselines[name] |= ceiling(population[name])
    print(name, baselines[name], flush=True)
write_whole(BASELINES, json.dumps(baselines, indent=1).encode() + b"\n")
