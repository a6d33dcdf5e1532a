# The champion with ties=good on clay and, turned upside down, on hard.
version: 1
rules:
  ties: good
seed: 1
learner: tree
steps: 44e6
polish: 22e6
checkpoint_every: 10e6
hidden: [256, 128]
features: full
averaging: 0.3
focus: 0.5
batch_size: 8192
learning_rate: 0.005
final_learning_rate: 0.0012
weight_decay: 0.03
entropy: 0.008
final_entropy: 0.0006
exploration: 0.003
