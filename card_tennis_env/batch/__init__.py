"""Many matches at once, compiled with Numba."""
