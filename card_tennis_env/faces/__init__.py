"""The game as each library wants it: PettingZoo, Gymnasium and OpenSpiel."""
