"""sb3-contrib's MaskablePPO, unchanged, with its MlpPolicy. It learns from one seat, and a mirror plays the other."""

from collections.abc import Iterator

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from torch import nn

from card_tennis_agents import Policy
from card_tennis_env import Rules
from card_tennis_env.agent import Floats, Masks
from card_tennis_training import make_vec_env
from examples.self_play_ppo import PPO


class Mirror(Policy):
    """The model's own policy, as it is at each moment."""

    model: MaskablePPO
    shots = 0

    @torch.no_grad()
    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        self.shots += len(masks)
        return self.model.policy.get_distribution(torch.tensor(observations), masks).distribution.probs.numpy()


def learn(
    rules: Rules, steps: int, seed: int, learning_rate: float, entropy: float, games: int = PPO.games
) -> Iterator[tuple[int, nn.Module]]:
    mirror, done = Mirror(rules), 0
    model = mirror.model = MaskablePPO(
        "MlpPolicy",
        make_vec_env(games, mirror, seed, **rules.options),
        learning_rate=lambda _: learning_rate * (1 - done / steps),
        n_steps=PPO.rollout // 2,  # the mirror plays about as many
        batch_size=PPO.batch_size,
        n_epochs=2 * PPO.epochs,
        gamma=1.0,
        gae_lambda=PPO.gae_lambda,
        ent_coef=entropy,
        policy_kwargs={"net_arch": [PPO.hidden] * 2, "activation_fn": nn.ReLU},
        seed=seed,
        device="cpu",
    )
    model.set_logger(Logger(None, []))
    actor = nn.Sequential(model.policy.mlp_extractor.policy_net, model.policy.action_net)
    while done < steps:
        model.learn(games * model.n_steps, reset_num_timesteps=False)
        done = model.num_timesteps + mirror.shots
        yield done, actor
