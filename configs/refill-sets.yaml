# PPO that plays for the set. Unlike the actor-critic, it can learn against any opponent.
version: 1
rules:
  refill: true
seed: 1
steps: 60e6
checkpoint_every: 10e6
hidden: [256, 128]
features: full
reward: match
throws_match_points: false
games: 1024
rollout: 64
batch_size: 4096
discount: 0.99
gae_lambda: 0.6
optimizer: soap
learning_rate: 3e-3
final_learning_rate: 0
entropy: 0.02
final_entropy: 0.003
exploration: 0.03
