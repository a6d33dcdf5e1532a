"""Matches that people play or watch, whichever interface shows them."""
