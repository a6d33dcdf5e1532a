# The rest of the training of the champion with 36 cards and ties=good. After champion-ranks9-ties-clay, set
# start_from to that run.
version: 1
rules:
  ties: good
  ranks: 9
seed: 2
learner: tree
start_from: champion
steps: 70e6
checkpoint_every: 10e6
hidden: [320, 160]
features: full
temperature: 0.85
averaging: 0.35
batch_size: 32768
learning_rate: 0.0025
final_learning_rate: 0.0004
weight_decay: 0.03
entropy: 0.0015
final_entropy: 0.0002
exploration: 0.0005
