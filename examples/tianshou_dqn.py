"""Train Tianshou's DQN on the AEC environment, against a random player."""

import logging

import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import card_tennis_env


def make() -> PettingZooEnv:
    return PettingZooEnv(card_tennis_env.env(match="point", info="flat"))  # Tianshou keeps infos in arrays


logging.getLogger("tianshou").setLevel(logging.ERROR)  # it remarks on each pair of rewards
torch.set_num_threads(1)
torch.manual_seed(0)
env, envs = make(), DummyVectorEnv([make] * 16)
envs.seed(0)
network = Net(
    state_shape=env.observation_space["observation"].shape, action_shape=env.action_space.n, hidden_sizes=[64]
)
policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.2)
learner = DQN(policy=policy, optim=AdamOptimizerFactory(lr=2e-3), gamma=0.5, n_step_return_horizon=4)
both = MultiAgentOffPolicyAlgorithm(
    algorithms=[learner, MARLRandomDiscreteMaskedOffPolicyAlgorithm(env.action_space)], env=env
)
collector = Collector(both, envs, VectorReplayBuffer(16_000, 16), exploration_noise=True)
both.run_training(
    OffPolicyTrainerParams(
        training_collector=collector,
        max_epochs=1,
        epoch_num_steps=16_000,
        collection_step_num_env_steps=800,
        update_step_num_gradient_steps_per_sample=0.02,
        batch_size=256,
        show_progress=False,
        verbose=False,
    )
)
returns = Collector(both, envs).collect(n_episode=1000, reset_before_collect=True).returns
print(f"It takes {(returns[:, 0] > 0).mean():.0%} of 1,000 points from random.")
