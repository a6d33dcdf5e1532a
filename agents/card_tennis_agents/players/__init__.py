"""The kinds of agent: the yardsticks, Bots, and those of the user's own."""
