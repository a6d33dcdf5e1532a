# The champion with 36 cards and ties=good on grass.
version: 1
rules:
  surface: grass
  ties: good
  ranks: 9
seed: 1
learner: tree
steps: 42e6
fine_tune_steps: 20e6
checkpoint_every: 5e6
hidden: [128, 64]
batch_size: 4096
learning_rate: 0.006
final_learning_rate: 0
entropy: 0.02
final_entropy: 0.0012
exploration: 0.02
