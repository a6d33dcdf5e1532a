# The first part of the training of the champion with 36 cards and ties=good, on clay and hard.
version: 1
rules:
  ties: good
  ranks: 9
seed: 1
learner: tree
steps: 130e6
checkpoint_every: 20e6
threads: 2
hidden: [320, 160]
features: full
averaging: 0.3
batch_size: 16384
learning_rate: 0.005
final_learning_rate: 0.001
weight_decay: 0.03
entropy: 0.007
final_entropy: 0.0002
exploration: 0.001
