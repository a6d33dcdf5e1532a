"""Paths that users give, and the files that are written for them."""
