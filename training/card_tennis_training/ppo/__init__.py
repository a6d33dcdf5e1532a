"""PPO with action masks, on Stable-Baselines3 and the batch engine."""
