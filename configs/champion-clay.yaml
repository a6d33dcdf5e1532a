# The champion on clay and, turned upside down, on hard.
version: 1
seed: 1
steps: 40e6
checkpoint_every: 4e6
hidden: [256, 128]
rollout: 32
batch_size: 4096
gae_lambda: 0.6
learning_rate: 2e-3
final_learning_rate: 0
entropy: 0.008
final_entropy: 0.002
exploration: 0.05
lessons: 1500
