"""PSRO on the task `small`: add a best response to the equilibrium among the agents so far, again and again.

python examples/psro.py [ITERATIONS]

It writes psro.csv, and draws it beside the reference learners in psro.png.
"""

import csv
import sys
import time
from pathlib import Path

import numpy as np

from card_tennis_agents import Mixture, best_response, evaluate, exploit, load
from card_tennis_env import TASKS
from card_tennis_training import plot

RULES = TASKS["small"]
REFERENCE = Path(__file__).resolve().parents[1] / "benchmarks/reference/results/small.csv"
ITERATIONS = int(sys.argv[1]) if sys.argv[1:] else 15


def equilibrium(payoffs: np.ndarray) -> np.ndarray:
    """The weights of a symmetric zero-sum game's equilibrium, by regret matching+ in self-play."""
    regrets, total = np.full(len(payoffs), 1e-9), np.zeros(len(payoffs))
    for step in range(1, 20_000):
        weights = regrets / regrets.sum()
        regrets = np.maximum(regrets + payoffs @ weights, 1e-12)
        total += step * weights
    return np.round(total / total.sum(), 3)  # a mixture never asks an agent of weight 0


agents, payoffs = [load("random", RULES)], np.zeros((ITERATIONS + 1, ITERATIONS + 1))
mixture, seconds, curve = Mixture(agents, [1], rules=RULES), 0.0, []
for new in range(1, ITERATIONS + 1):
    started = time.process_time()
    response = best_response(mixture, RULES)
    for old, agent in enumerate(agents):  # the same seed has the same deals, which steadies the comparison
        edge = evaluate(response, agent, RULES, precision=0.005, matches=0).point_win_rate.value - 0.5
        payoffs[new, old], payoffs[old, new] = edge, -edge
    agents.append(response)
    mixture = Mixture(agents, equilibrium(payoffs[: new + 1, : new + 1]), rules=RULES)
    seconds += time.process_time() - started

    exploitability = exploit(mixture, RULES).value.value
    curve.append(("PSRO", round(seconds, 1), exploitability))
    print(f"{new} best responses: exploitability {exploitability:.2%}", flush=True)

with Path("psro.csv").open("w", newline="", encoding="utf-8") as file:
    csv.writer(file).writerows([("learner", "cpu_seconds", "exploitability"), *curve])
plot(["psro.csv", REFERENCE], "psro.png", x="cpu_seconds")
