"""The rule book as plain Python. Nothing here imports an RL, array or display library."""
