"""The settings that fall as a run goes on, from a recipe's first values to its final ones."""

from typing import NamedTuple, Self

from .recipes.recipe import Recipe

_WARM_UP = 20  # updates over which the learning rate rises, while the optimizer finds its directions


class Annealed(NamedTuple):
    """The learning rate, and the weights of entropy and exploration in the loss, at one moment of a run."""

    learning_rate: float
    entropy: float
    exploration: float

    @classmethod
    def for_a_round(cls, recipe: Recipe, progress: float) -> Self:
        """Return PPO's, with this share of the run done. Its entropy falls evenly."""
        return cls(
            learning_rate=_between(recipe.learning_rate, recipe.final_learning_rate, progress),
            entropy=_between(recipe.entropy, recipe.final_entropy, progress),
            exploration=recipe.exploration * (1 - progress) ** 3,
        )

    @classmethod
    def for_an_update(cls, recipe: Recipe, steps: int, left: float) -> Self:
        """Return the other learners', after so many steps and with this share left. Their entropy falls early."""
        learning_rate = _between(recipe.final_learning_rate, recipe.learning_rate, left)
        return cls(
            learning_rate=warm_up(steps / recipe.batch_size) * learning_rate,
            entropy=_between(recipe.final_entropy, recipe.entropy, left**2),
            exploration=recipe.exploration * left**3,
        )


def warm_up(updates: float) -> float:
    """Return the share of its learning rate that an update takes, with so many before it."""
    return min((updates + 1) / _WARM_UP, 1)


def _between(start: float, end: float, share: float) -> float:
    return start + (end - start) * share
