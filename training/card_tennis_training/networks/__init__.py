"""Our network, and torch modules as agents."""
