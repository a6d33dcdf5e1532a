# The champion with refill on clay and, turned upside down, on hard.
# The shipped file is from a run with --steps 50e6, which then went on with --resume to 90e6 and to 160e6.
version: 1
rules:
  refill: true
seed: 1
learner: actor_critic
steps: 160e6
checkpoint_every: 10e6
hidden: [256, 128]
features: full
throws_match_points: false
temperature: 0.3
games: 2048
rollout: 32
batch_size: 4096
discount: 0.999
gae_lambda: 0.5
learning_rate: 3e-3
final_learning_rate: 0
entropy: 0.03
final_entropy: 0.003
exploration: 0.003
