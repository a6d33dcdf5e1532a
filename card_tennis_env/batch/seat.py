"""One seat of a batch, against an agent."""

import numpy as np

from ..agent import Agent, choose, sample
from .env import BatchEnv, BatchStep


def let_opponent_play(
    env: BatchEnv, step: BatchStep, opponent: Agent | None, generator: np.random.Generator, seat: int = 0
) -> BatchStep:
    """Go on from `step` until it is this seat's turn in every game. The result sums up all those steps.

    No serve ends a point, so at most one point ends between two of the seat's turns. With no
    opponent, the other seat plays at random.
    """
    actions = np.zeros(env.num_envs, np.int64)
    while (waiting := step.player != seat).any():
        observations, masks = step.observation[waiting], step.action_mask[waiting]
        if opponent is None:
            actions[waiting] = sample(masks.astype(np.float32), generator.random(len(masks), np.float32))
        else:
            actions[waiting] = choose(opponent, env.rules, observations, masks, generator)
        later = env.step(actions, where=waiting)
        step = later._replace(
            rewards=step.rewards + later.rewards,
            done=step.done | later.done,
            point_server=np.maximum(step.point_server, later.point_server),
            point_winner=np.maximum(step.point_winner, later.point_winner),
            point_length=step.point_length + later.point_length,
        )
    return step
