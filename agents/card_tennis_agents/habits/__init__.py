"""Players with habits, and the rival that learns them. docs/adapt.md explains both."""
