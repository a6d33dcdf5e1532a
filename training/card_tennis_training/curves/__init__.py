"""Learning curves: taking readings, their files, and plots."""
