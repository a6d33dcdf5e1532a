"""An agent of your own. From this folder: card-tennis evaluate own_agent:Thrifty --against heuristic"""

import numpy as np

from card_tennis_agents import evaluate, load
from card_tennis_env import Observation, Rules, decode_action, layout


class Thrifty:
    """Plays its lowest good card, and saves the others for later."""

    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        self.rules = rules
        self.reset(seed)

    def reset(self, seed: int | None) -> None:
        self.generator = np.random.default_rng(seed)

    def act(self, observation: Observation) -> int:
        rules, vector = self.rules, observation["observation"]
        ball = rules.lowest + int(layout(rules).part(vector, "ball").argmax())
        direction = int(layout(rules).part(vector, "directions")[0])

        def price(action: int) -> tuple[bool, int]:
            _, rank, _ = decode_action(rules, action)
            return not rules.beats(rank, ball, direction), rank

        return min(self.generator.permutation(np.flatnonzero(observation["action_mask"])), key=price)


if __name__ == "__main__":
    rate = evaluate(Thrifty(Rules(), 0), load("heuristic"), Rules(), precision=0.01, matches=0).point_win_rate
    print(f"Thrift takes {rate.value:.1%} ±{rate.margin:.1%} of the points from heuristic.")
