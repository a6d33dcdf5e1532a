"""From minutes to steps."""

from collections.abc import Container
from time import monotonic

from ..networks.settings import torch_settings
from ..recipes.recipe import Recipe
from .setup import make_learner

_TRIAL_SHARE, _LONGEST_TRIAL = 0.03, 15  # of the time, and in seconds: a longer trial is truer, and leaves less


def fitted(recipe: Recipe, minutes: float, keeping: Container[str] = ()) -> Recipe:
    """The recipe, stretched or shrunk so that this call and its learning take about that long.

    The learners that are timed are thrown away. The run starts afresh, so that the steps alone repeat it.
    """
    seconds, started = 60 * minutes, monotonic()
    stages = [stage for stage in (recipe.first_stage, recipe) if stage]
    trial = min(_TRIAL_SHARE * seconds, _LONGEST_TRIAL) / len(stages)
    needed = sum(stage.steps * _seconds_for_a_step(stage, trial) for stage in stages)
    return recipe.stretched(max(seconds - (monotonic() - started), 0) / needed, keeping)


def _seconds_for_a_step(recipe: Recipe, trial_seconds: float) -> float:
    learner, halfway, steps = make_learner(recipe), recipe.steps // 2, 0
    with torch_settings(recipe.threads):
        learner.learn(0)  # which is slow, as it loads compiled code
        started = monotonic()
        while not steps or monotonic() - started < trial_seconds:
            steps += learner.learn(halfway)[0] - halfway
    return (monotonic() - started) / steps
