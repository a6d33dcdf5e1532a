"""Bot files: from checkpoints, champions and models of your own."""
