"""The recipe of the rival. docs/adapt.md explains it, and `python -m card_tennis_training.rival` runs it."""
