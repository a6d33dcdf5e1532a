"""Solve a small deck with OpenSpiel's CFR+. Compare: card-tennis solve --ranks 4 --hand-size 1"""

import pyspiel

import card_tennis_env.openspiel  # noqa: F401  # registers the game

game = pyspiel.load_game("card_tennis(ranks=4,hand_size=1)")
solver = pyspiel.CFRPlusSolver(game)
for _ in range(5):
    solver.evaluate_and_update_policy()

reward, _ = pyspiel.expected_returns(game.new_initial_state(), solver.average_policy(), -1, True)
print(f"The server wins {(1 + reward) / 2:.1%} of the points.")
