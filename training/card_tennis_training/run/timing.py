"""From minutes to steps."""

from collections.abc import Container
from time import monotonic

from card_tennis_env import Agent, CardTennisError

from ..networks.settings import torch_settings
from ..recipes.recipe import Recipe
from .setup import make_learner

_TRIAL_SHARE, _LONGEST_TRIAL = 0.03, 15  # of the time, and in seconds: a longer trial is truer, and leaves less


def fitted(recipe: Recipe, minutes: float, given: Container[str], opponent: Agent | None) -> Recipe:
    """Return the recipe, stretched or shrunk so that this call and its learning take about that long.

    The lengths in `given`, such as "first_stage.steps", are the user's, and stay. The learners that are timed are
    thrown away: the run starts afresh, so that the steps alone repeat it.
    """
    started, first = monotonic(), recipe.first_stage
    trial = min(_TRIAL_SHARE * 60 * minutes, _LONGEST_TRIAL) / (2 if first else 1)
    for_the_first = first.steps * _seconds_for_a_step(first, trial) if first else 0
    for_the_rest = recipe.steps * _seconds_for_a_step(recipe, trial, opponent)
    left = max(60 * minutes - (monotonic() - started), 0)

    if "first_stage.steps" not in given or not first:
        factor = left / (for_the_first + for_the_rest)
        first = first and _stretched(first, factor, keep_polish="first_stage.polish" in given)
    elif for_the_first < left:
        factor = (left - for_the_first) / for_the_rest
    else:
        problem = f"The first stage's {first.steps:,} steps take about {for_the_first / 60:.2g} minutes here"
        raise CardTennisError(f"{problem}, which leaves the second none. Give more minutes, or shorten it.")
    return _stretched(recipe, factor, keep_polish="polish" in given).model_copy(update={"first_stage": first})


def _stretched(stage: Recipe, factor: float, keep_polish: bool) -> Recipe:
    """Return one stage, this many times as long, in whole rounds."""
    rounds = max(round(stage.steps * factor / stage.round_steps), 1)
    polish = stage.polish if keep_polish else round(stage.polish * factor)
    return stage.model_copy(update={"steps": rounds * stage.round_steps, "polish": polish})


def _seconds_for_a_step(recipe: Recipe, trial_seconds: float, opponent: Agent | None = None) -> float:
    learner, halfway, steps = make_learner(recipe, opponent=opponent), recipe.steps // 2, 0
    with torch_settings(recipe.threads):
        learner.learn(0)  # which is slow, as it loads compiled code
        started = monotonic()
        while not steps or monotonic() - started < trial_seconds:
            steps += learner.learn(halfway)[0] - halfway
    return (monotonic() - started) / steps
