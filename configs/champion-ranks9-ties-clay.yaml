# The champion with 36 cards and ties=good on clay and, turned upside down, on hard.
version: 1
rules:
  ties: good
  ranks: 9
seed: 1
learner: tree
steps: 170e6
polish: 90e6
checkpoint_every: 10e6
hidden: [320, 160]
features: full
averaging: 0.3
focus: 0.5
batch_size: 16384
learning_rate: 0.005
final_learning_rate: 0.0012
weight_decay: 0.03
entropy: 0.008
final_entropy: 0.0006
exploration: 0.003
