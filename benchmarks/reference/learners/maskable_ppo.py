"""sb3-contrib's MaskablePPO, unchanged, with its MlpPolicy."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from torch import nn

from card_tennis_agents.players.policy import Policy
from card_tennis_env import Rules, layout
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.game.actions import action_count
from card_tennis_training import make_vec_env

from .base import Finish

GAMES, ROLLOUT, HIDDEN = 1024, 16, 128


class Mirror(Policy):
    """The opponent in self-play: the model's own policy, as it is at each moment."""

    model: MaskablePPO

    @torch.no_grad()
    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        return self.model.policy.get_distribution(torch.tensor(observations), masks).distribution.probs.numpy()


class StockPPO(NamedTuple):
    opponent: str = "self"
    entropy: float = 0.05
    learning_rate: float = 3e-3  # falls to 0 over the run
    epochs: int = 2

    def network(self, rules: Rules) -> nn.Module:
        first, second = nn.Linear(layout(rules).size, HIDDEN), nn.Linear(HIDDEN, HIDDEN)
        return nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), nn.Linear(HIDDEN, action_count(rules)))

    def learn(self, rules: Rules, seconds: float, seed: int) -> Iterator[Finish]:
        mirror, spent = Mirror(rules), 0.0
        # One point an episode, whatever the match format: it is points that exploitability counts.
        options = rules.replace(match="point").options
        model = mirror.model = MaskablePPO(
            "MlpPolicy",
            make_vec_env(GAMES, mirror if self.opponent == "self" else self.opponent, seed, **options),
            learning_rate=lambda _: self.learning_rate * max(1 - spent / seconds, 0),
            n_steps=ROLLOUT,
            batch_size=1024,
            n_epochs=self.epochs,
            gamma=1.0,
            gae_lambda=0.9,
            ent_coef=self.entropy,
            policy_kwargs={"net_arch": [HIDDEN, HIDDEN], "activation_fn": nn.ReLU},
            seed=seed,
            device="cpu",
        )
        model.set_logger(Logger(None, []))
        while True:
            started = time.process_time()
            model.learn(GAMES * ROLLOUT, reset_num_timesteps=False)
            spent += time.process_time() - started
            yield lambda: actor_of(model)


def actor_of(model: MaskablePPO) -> nn.Module:
    return nn.Sequential(*model.policy.mlp_extractor.policy_net, model.policy.action_net)
