"""Neural fictitious self-play (Heinrich and Silver, 2016), on many points at once.

DQN learns a best response, and a second network learns the average of all the responses so far, which is the policy.
Both seats share the two networks, since the observation says who serves.
"""

from collections.abc import Iterator
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from card_tennis_env import BatchEnv, Rules

from .fitting import Fitted, Memory, Reservoir, legal_only, sampled


class Settings(NamedTuple):
    games: int = 1024  # points in a round
    anticipation: float = 0.1  # the chance that a seat plays a point as the best response, and not as the average
    epsilon: float = 0.06  # the best response's share of random actions; falls to 0 over the run
    updates: int = 8  # of each network in a round. The target network is renewed after them.
    batch_size: int = 512
    learning_rate: float = 3e-3  # falls to 0 over the run
    replay: int = 200_000  # rows
    reservoir: int = 2_000_000


class Shots(NamedTuple):
    """The n-th shot of each game. A game that is over has already dealt its next point, and stays there."""

    played: Tensor
    observations: Tensor
    masks: Tensor
    actions: Tensor


def imitation_loss(logits: Tensor, masks: Tensor, actions: Tensor) -> Tensor:
    return nn.functional.cross_entropy(legal_only(logits, masks), actions)


class Nfsp:
    def __init__(self, rules: Rules, settings: Settings) -> None:
        self.response = Fitted(rules, Memory(settings.replay), self.q_loss)
        self.average = Fitted(rules, Reservoir(settings.reservoir), imitation_loss)
        self.target = deepcopy(self.response.network).requires_grad_(False)

    def q_loss(self, values: Tensor, actions: Tensor, rewards: Tensor, goes_on: Tensor, *later: Tensor) -> Tensor:
        observations, masks = (column[goes_on] for column in later)
        targets = rewards.masked_scatter(goes_on, legal_only(self.target(observations), masks).amax(dim=1))
        return nn.functional.mse_loss(values.gather(1, actions[:, None]).squeeze(1), targets)

    @torch.no_grad()
    def play(self, env: BatchEnv, anticipation: float, epsilon: float) -> int:
        """Play a point in each game, fill both memories, and return the number of shots."""
        step, rally = env.reset(servers=0), list[Shots]()
        responds, rewards = torch.rand(2, env.num_envs) < anticipation, np.zeros((env.num_envs, 2), np.float32)
        playing = torch.ones(env.num_envs, dtype=torch.bool)
        while playing.any():
            observations, masks = torch.from_numpy(step.observation), torch.from_numpy(step.action_mask)
            best, usual = playing & responds[len(rally) % 2], playing & ~responds[len(rally) % 2]
            actions = torch.zeros(env.num_envs, dtype=torch.long)
            actions[usual] = sampled(legal_only(self.average.network(observations[usual]), masks[usual]).softmax(dim=1))
            actions[best] = self._respond(observations[best], masks[best], epsilon)
            self.average.memory.add(observations[best], masks[best], actions[best])
            rally.append(Shots(playing, observations, masks, actions))
            step = env.step(actions.numpy(), where=playing.numpy())
            rewards += step.rewards
            playing = playing & torch.from_numpy(~step.done)

        # A transition leads from a shot to the same seat's next one, or else to the end of the point and its reward.
        over = rally[-1]._replace(played=playing)
        for number, (now, later) in enumerate(zip(rally, [*rally[2:], over, over], strict=False)):
            own_rewards = torch.tensor(rewards[:, number % 2])
            columns = now.observations, now.actions, own_rewards, later.played, later.observations, later.masks
            self.response.memory.add(*(column[now.played] for column in columns))
        return sum(int(shots.played.sum()) for shots in rally)

    def _respond(self, observations: Tensor, masks: Tensor, epsilon: float) -> Tensor:
        greedy = legal_only(self.response.network(observations), masks).argmax(dim=1)
        return torch.where(torch.rand(len(masks)) < epsilon, sampled(masks.float()), greedy)


def learn(rules: Rules, steps: int, seed: int, **changes: float) -> Iterator[tuple[int, nn.Module]]:
    settings = Settings(**changes)
    torch.manual_seed(seed)
    solver, env, done = Nfsp(rules, settings), BatchEnv(settings.games, seed, **rules.options), 0
    while done < steps:
        left = 1 - done / steps
        done += solver.play(env, settings.anticipation, settings.epsilon * left)
        for part in (solver.response, solver.average):
            part.fit(settings.updates, settings.batch_size, settings.learning_rate * left)
        solver.target.load_state_dict(solver.response.network.state_dict())
        yield done, solver.average.network
