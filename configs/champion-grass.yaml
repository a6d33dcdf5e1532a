# The champion on grass.
version: 1
rules:
  surface: grass
seed: 1
learner: tree
steps: 33e6
fine_tune_steps: 7e6
checkpoint_every: 5e6
hidden: [256, 128]
batch_size: 4096
learning_rate: 0.005
final_learning_rate: 0
entropy: 0.005
final_entropy: 0.0005
exploration: 0.02
