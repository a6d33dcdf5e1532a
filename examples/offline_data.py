"""Write games to a file for offline learning: games.npz, with a row for each shot.

A point's shots lie together and in order, and only whole points are kept.
"""

import numpy as np

from card_tennis_agents import load
from card_tennis_env import TASKS, BatchEnv

POINTS, RULES = 20_000, TASKS["full"]
CARELESS = 0.2  # the share of shots played at random, so that the data also shows what bad shots lead to

env, generator = BatchEnv(POINTS, seed=0, **RULES.options), np.random.default_rng(0)
heuristic, random = load("heuristic", RULES), load("random", RULES)

step, playing = env.reset(), np.ones(POINTS, bool)
rounds, rewards = [], np.zeros((POINTS, 2), np.float32)
while playing.any():
    position = step.observation, step.action_mask
    policy = (1 - CARELESS) * heuristic.probabilities(*position) + CARELESS * random.probabilities(*position)
    totals = policy.cumsum(axis=1)
    actions = (totals > generator.random((POINTS, 1)) * totals[:, -1:]).argmax(axis=1)
    shots = {
        "point": np.arange(POINTS),
        "player": step.player,
        "observation": step.observation,
        "action_mask": step.action_mask,
        "action": actions,
        "action_chance": policy[np.arange(POINTS), actions],  # for importance weights
    }
    step = env.step(actions, where=playing)  # a finished game waits for the rest
    shots["last"] = step.done
    rounds.append({name: column[playing] for name, column in shots.items()})
    rewards += step.rewards
    playing &= ~step.done

data = {name: np.concatenate([shots[name] for shots in rounds]) for name in rounds[0]}
data["outcome"] = rewards[data["point"], data["player"]]  # 1 if the shot's player went on to win, or else -1
by_point = np.argsort(data["point"], kind="stable")
np.savez_compressed("games.npz", **{name: column[by_point] for name, column in data.items()})

serves = data["outcome"][:POINTS]
print(f"The server won {np.mean(serves > 0):.1%} of {POINTS:,} points. games.npz holds {len(by_point):,} shots.")
