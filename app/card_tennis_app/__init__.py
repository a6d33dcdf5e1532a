"""The `card-tennis` command, with play in the terminal and the browser. It has no Python interface."""
