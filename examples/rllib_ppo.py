"""Train RLlib's PPO by self-play on the AEC environment, with one policy for both seats."""

import os
from unittest.mock import patch

# Ray reads these as it is imported. They keep it on loopback, with no usage reports.
os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")

import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune import register_env
from torch import nn

import card_tennis_env


class Masked(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        self.trunk = nn.Sequential(nn.Linear(self.observation_space["observation"].shape[0], 64), nn.ReLU())
        self.actor, self.critic = nn.Linear(64, self.action_space.n), nn.Linear(64, 1)

    def _forward(self, batch, **_):
        logits = self.actor(self.trunk(batch["obs"]["observation"]))
        return {"action_dist_inputs": logits.masked_fill(batch["obs"]["action_mask"] == 0, -1e9)}

    def compute_values(self, batch, embeddings=None):
        return self.critic(self.trunk(batch["obs"]["observation"])).squeeze(-1)


config = (
    PPOConfig()
    .environment("card_tennis", disable_env_checking=True)  # its check ignores masks
    .env_runners(num_env_runners=0)
    .multi_agent(policies={"both"}, policy_mapping_fn=lambda *_, **__: "both")
    .rl_module(rl_module_spec=RLModuleSpec(Masked))
    .training(train_batch_size_per_learner=2000, minibatch_size=250, num_epochs=4, lr=3e-3, gamma=0.8)
    .debugging(seed=0)
)
# Even when it is off, the dashboard's process would start, and ask three clouds' metadata addresses where it is.
with patch("ray._private.node.Node.start_api_server"):
    ray.init("local", include_dashboard=False)
register_env("card_tennis", lambda _: PettingZooEnv(card_tennis_env.env(match="game", reward="point")))
algorithm = config.build_algo()
for number in range(5):
    entropy = algorithm.train()["learners"]["both"]["entropy"]
    print(f"Iteration {number + 1}: the policy's entropy is {entropy:.2f}.")
