"""Train stock MaskablePPO against `heuristic`, and export it as a Bot."""

from sb3_contrib import MaskablePPO

from card_tennis_agents import evaluate, load
from card_tennis_env import Rules
from card_tennis_training import export_bot, make_vec_env

env = make_vec_env(256, opponent="heuristic", reward="point")  # whole matches, so that it meets every score
model = MaskablePPO("MlpPolicy", env, n_steps=16, batch_size=512, n_epochs=2, learning_rate=3e-3, gamma=0.3, seed=0)
model.learn(60_000)

export_bot(model, Rules(), "sb3.onnx")
rate = evaluate(load("sb3.onnx"), load("random"), Rules(), precision=0.005, matches=0).point_win_rate
print(f"It takes {rate.value:.1%} ±{rate.margin:.1%} of the points from random.")
