# card-tennis sweep sweep: four settings, two seeds each.
version: 1
steps: 1e6
sweep:
  search: grid
  seeds: [1, 2]
  settings:
    learning_rate: [1e-3, 3e-3]
    entropy: [0.02, 0.06]
