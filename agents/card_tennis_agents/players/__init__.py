"""The kinds of agent: the baselines, Bots, and those of the user's own."""
