"""Perfect play, for the rules that allow it."""
