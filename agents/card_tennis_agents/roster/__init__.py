"""Which agent a name stands for."""
