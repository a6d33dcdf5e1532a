# The first part of the training of the champion with ties=good, on clay and hard.
version: 1
rules:
  ties: good
seed: 1
learner: tree
steps: 100e6
checkpoint_every: 20e6
threads: 2
hidden: [256, 128]
features: full
averaging: 0.3
batch_size: 16384
learning_rate: 0.005
final_learning_rate: 0.0012
weight_decay: 0.02
entropy: 0.006
final_entropy: 0.0002
exploration: 0.001
