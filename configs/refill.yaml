# With refill a shot pays off over later points too, so rollouts are longer and lean more on the value.
version: 1
rules:
  refill: true
steps: 6e6
hidden: [128, 128]
games: 1024
rollout: 64
discount: 0.99
gae_lambda: 0.6
entropy: 0.03
