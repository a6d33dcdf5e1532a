"""Where work that might never end is cut off."""

# Two agents who always hold serve never finish a tiebreak. The longest professional match had under 1,000 points.
MOST_POINTS = 5000  # in one match
