"""Search: filling in hidden cards, and hints from playing positions out as the champion would."""
