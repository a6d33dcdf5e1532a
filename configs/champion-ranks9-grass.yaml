# The champion with 36 cards on grass.
version: 1
rules:
  surface: grass
  ranks: 9
seed: 1
learner: tree
steps: 7e6
fine_tune_steps: 2e6
checkpoint_every: 5e6
hidden: [128, 64]
batch_size: 4096
learning_rate: 0.008
final_learning_rate: 0
entropy: 0.01
final_entropy: 0.0008
exploration: 0.02
