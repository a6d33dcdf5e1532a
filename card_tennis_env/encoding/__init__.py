"""The game as arrays: observations, masks, their spaces and their symmetries."""
