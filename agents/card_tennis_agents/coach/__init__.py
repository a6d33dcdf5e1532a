"""Hints and reviews, from playing positions out as the champion would."""
