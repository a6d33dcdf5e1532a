# The champion with 36 cards on clay and, turned upside down, on hard.
version: 1
rules:
  ranks: 9
seed: 1
learner: tree
steps: 15e6
checkpoint_every: 5e6
hidden: [128, 64]
averaging: 0.3
batch_size: 4096
learning_rate: 0.008
final_learning_rate: 0
entropy: 0.01
final_entropy: 0.0002
exploration: 0.003
