"""The learners that do not go through `train`. Each `learn` yields its steps so far and its policy network.

A step is one shot in one game, whoever plays it. No clock decides anything, so a seed fixes the whole run.
"""
