"""The example that people copy, as it stands."""

from collections.abc import Iterator
from dataclasses import replace

from torch import nn

from card_tennis_env import Rules
from examples import self_play_ppo


def ppo_settings(learning_rate: float, entropy: float) -> self_play_ppo.Settings:
    return replace(self_play_ppo.PPO, learning_rate=learning_rate, entropy=entropy, final_entropy=entropy)


def mmd_settings(learning_rate: float, entropy: float) -> self_play_ppo.Settings:
    return replace(self_play_ppo.MMD, learning_rate=learning_rate, entropy=entropy)


def learn(rules: Rules, steps: int, seed: int, mmd: bool = False, **changes: float) -> Iterator[tuple[int, nn.Module]]:
    settings = (mmd_settings if mmd else ppo_settings)(**changes)
    for _, done, network in self_play_ppo.learn(rules, settings, seed=seed, steps=steps):
        yield done, network.actor
