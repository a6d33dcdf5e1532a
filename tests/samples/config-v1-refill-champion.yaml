# The champion with refill on clay and, turned upside down, on hard.
version: 1
rules:
  refill: true
seed: 1
start_from: champion-refill-start.yaml
steps: 80e6
checkpoint_every: 10e6
hidden: [256, 128]
features: full
reward: match
temperature: 0.3
games: 2048
rollout: 64
batch_size: 8192
discount: 0.999
gae_lambda: 0.6
optimizer: soap
learning_rate: 1.5e-3
final_learning_rate: 0
entropy: 0.002
final_entropy: 0
exploration: 0.001
