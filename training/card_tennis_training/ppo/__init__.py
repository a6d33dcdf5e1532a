"""MaskablePPO on the batch engine."""
