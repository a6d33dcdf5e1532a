# A good Classic Bot in about a minute. docs/train/recipes.md lists every setting, and what it is when left out.
version: 1
steps: 6e6
optimizer: soap
learning_rate: 8e-3
final_learning_rate: 0
gae_lambda: 0.6
entropy: 0.02
final_entropy: 0.004
exploration: 0.08
