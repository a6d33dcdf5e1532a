"""From YAML, flags and keywords to a checked recipe."""
