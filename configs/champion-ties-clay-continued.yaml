# The rest of the training of the champion with ties=good. After champion-ties-clay, set start_from to that run.
# The shipped file is from a run with --steps 70e6, which then went on with --resume --steps 120e6.
version: 1
rules:
  ties: good
seed: 2
learner: tree
start_from: champion
steps: 120e6
checkpoint_every: 10e6
hidden: [256, 128]
features: full
temperature: 0.85
averaging: 0.35
batch_size: 32768
learning_rate: 0.0025
final_learning_rate: 0.0004
weight_decay: 0.02
entropy: 0.0015
final_entropy: 0.0002
exploration: 0.0005
