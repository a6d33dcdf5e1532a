"""The example that people copy, as it stands."""

from collections.abc import Iterator
from typing import NamedTuple

from torch import nn

from card_tennis_env import Rules, layout
from card_tennis_env.game.actions import action_count
from examples import self_play_ppo

from .base import Finish


class SingleFile(NamedTuple):
    settings: self_play_ppo.Settings

    def network(self, rules: Rules) -> nn.Module:
        return self_play_ppo.mlp(layout(rules).size, self.settings.hidden, action_count(rules))

    def learn(self, rules: Rules, seconds: float, seed: int) -> Iterator[Finish]:
        for _, _, network in self_play_ppo.learn(rules, self.settings, seconds, seed):
            yield lambda actor=network.actor: actor
