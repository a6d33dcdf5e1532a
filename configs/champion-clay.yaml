# The champion on clay and, turned upside down, on hard.
version: 1
seed: 1
learner: tree
steps: 40e6
checkpoint_every: 10e6
threads: 2
hidden: [256, 128]
temperature: 0.75
averaging: 0.15
batch_size: 8192
learning_rate: 0.006
final_learning_rate: 0
entropy: 0.01
final_entropy: 0.0002
exploration: 0.003
