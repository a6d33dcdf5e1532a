"""What an app in another language needs: a Bot for each level, and tests for its port of the game."""
