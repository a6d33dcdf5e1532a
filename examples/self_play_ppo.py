"""Self-play PPO on BatchEnv, in one file to copy. It writes its exploitability curve, for `card-tennis plot`.

    python self_play_ppo.py --task small --steps 2e6
    python self_play_ppo.py --task full --seconds 600 --mmd

With --steps, a seed fixes the whole run. With --seconds, the length of the run depends on the machine.

One network plays both seats. --mmd makes it magnetic mirror descent (arXiv:2206.05825): the pull towards the
uniform policy, the magnet, starts strong and fades, and there is a penalty for leaving the policy that played.
"""

import argparse
import csv
import time
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

from card_tennis_agents import exploit
from card_tennis_env import TASKS, BatchEnv, BatchStep, Rules
from card_tennis_training import as_agent


@dataclass(frozen=True)
class Settings:
    games: int = 1024  # played at once
    rollout: int = 16  # shots in each game between updates
    epochs: int = 2
    batch_size: int = 1024
    hidden: int = 128
    learning_rate: float = 6e-3  # falls to 0 over the run
    gae_lambda: float = 0.9
    clip: float = 0.2
    entropy: float = 0.04  # the pull towards the uniform policy, at the start
    final_entropy: float = 0.04
    proximity: float = 0.0  # the weight of KL(new policy, old policy)


PPO = Settings()
MMD = Settings(learning_rate=3e-3, entropy=0.2, final_entropy=0.0, proximity=0.05)


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, outputs)
    )


class Network(nn.Module):
    def __init__(self, inputs: int, hidden: int, actions: int) -> None:
        super().__init__()
        self.actor = mlp(inputs, hidden, actions)
        self.critic = mlp(inputs, hidden, 1)

    def policy(self, observations: torch.Tensor, masks: torch.Tensor) -> Categorical:
        # Not -inf, which would put NaN into the entropy and the KL.
        return Categorical(logits=self.actor(observations).masked_fill(masks == 0, -1e9), validate_args=False)

    def value(self, observations: torch.Tensor) -> torch.Tensor:
        """What the point is worth to the mover, from -1 to 1."""
        return self.critic(observations).squeeze(-1)


@torch.no_grad()
def play(env: BatchEnv, step: BatchStep, network: Network, settings: Settings) -> tuple[BatchStep, list[torch.Tensor]]:
    """Play on from `step`. Returns the last step, and what to learn from, with a row for each shot."""
    shots = []
    for _ in range(settings.rollout):
        observations, masks = torch.from_numpy(step.observation), torch.from_numpy(step.action_mask)
        policy, movers = network.policy(observations, masks), step.player
        actions = policy.sample()
        step = env.step(actions.numpy())
        rewards = torch.from_numpy(step.rewards[np.arange(env.num_envs), movers])
        # What is good for the next mover is as bad for this one, unless they are the same player: a miss, then a
        # serve. Without this sign, the loser's shots would be credited with the winner's reward.
        signs = np.where(step.player == movers, 1.0, -1.0)
        over = step.point_length > 0 if env.rules.independent_points else step.done
        carry = torch.tensor(np.where(over, 0.0, signs), dtype=torch.float32)
        shots.append((observations, masks, actions, policy.logits, network.value(observations), rewards, carry))
    observations, masks, actions, log_probs, values, rewards, carry = map(torch.stack, zip(*shots, strict=True))

    advantages = torch.zeros_like(rewards)
    next_value, next_advantage = network.value(torch.from_numpy(step.observation)), 0.0
    for t in reversed(range(settings.rollout)):
        surprise = rewards[t] + carry[t] * next_value - values[t]
        advantages[t] = surprise + settings.gae_lambda * carry[t] * next_advantage
        next_value, next_advantage = values[t], advantages[t]
    columns = observations, masks, actions, log_probs, advantages, advantages + values
    return step, [column.flatten(0, 1) for column in columns]


def loss(network: Network, batch: list[torch.Tensor], settings: Settings, entropy_weight: float) -> torch.Tensor:
    observations, masks, actions, old_log_probs, advantages, returns = batch
    policy = network.policy(observations, masks)
    log_ratios = policy.logits - old_log_probs
    ratio = log_ratios.gather(1, actions[:, None]).squeeze(1).exp()
    gain = torch.min(ratio * advantages, ratio.clamp(1 - settings.clip, 1 + settings.clip) * advantages)
    drift = (policy.probs * log_ratios).sum(dim=1)
    value_error = (network.value(observations) - returns) ** 2
    return (-gain - entropy_weight * policy.entropy() + settings.proximity * drift + 0.5 * value_error).mean()


def learn(
    rules: Rules, settings: Settings, seconds: float = inf, seed: int = 0, steps: float = inf
) -> Iterator[tuple[float, int, Network]]:
    """Learn for so many CPU seconds, or so many shots. After each update, yield both so far, and the network."""
    torch.manual_seed(seed)
    env = BatchEnv(settings.games, seed, reward="point", **rules.options)
    step = env.reset()
    network = Network(step.observation.shape[1], settings.hidden, step.action_mask.shape[1])
    optimiser = torch.optim.Adam(network.parameters())
    spent, done = 0.0, 0
    while (progress := max(spent / seconds, done / steps)) < 1:
        started = time.process_time()  # the caller's time is not counted
        optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - progress)
        entropy_weight = settings.entropy + progress * (settings.final_entropy - settings.entropy)
        step, columns = play(env, step, network, settings)
        for _ in range(settings.epochs):
            for rows in torch.randperm(settings.games * settings.rollout).split(settings.batch_size):
                optimiser.zero_grad()
                loss(network, [column[rows] for column in columns], settings, entropy_weight).backward()
                nn.utils.clip_grad_norm_(network.parameters(), 0.5)
                optimiser.step()
        spent += time.process_time() - started
        done += settings.games * settings.rollout
        yield spent, done, network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--task", choices=["small", "medium", "full", "default"], default="small")
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--seconds", type=float, default=10, help="of CPU time, evaluations apart")
    budget.add_argument("--steps", type=float, help="shots to learn from")
    parser.add_argument("--mmd", action="store_true", help="magnetic mirror descent")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default="self_play.csv")
    flags = parser.parse_args()

    torch.set_num_threads(1)
    seconds, steps = (flags.seconds, inf) if flags.steps is None else (inf, flags.steps)
    rules, due = TASKS[flags.task], 1 / 16
    with flags.out.open("w", newline="", buffering=1) as file:
        curve = csv.writer(file)
        curve.writerow(["steps", "cpu_seconds", "exploitability", "ci95_low", "ci95_high"])
        for spent, done, network in learn(rules, MMD if flags.mmd else PPO, seconds, flags.seed, steps):
            if (progress := max(spent / seconds, done / steps)) >= due:
                due = min(2 * progress, 1)
                found = exploit(as_agent(network.actor, rules), rules, precision=0.005).value
                curve.writerow([done, spent, found.value, found.low, found.high])
                print(f"{spent:6.1f} s {done:>12,} shots: exploitable by {found.value:.2%}")


if __name__ == "__main__":
    main()
