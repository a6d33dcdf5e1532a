"""From a recipe to its learner, on its device."""

import torch

from card_tennis_env import Agent, CardTennisError

from ..exports.weights import load_bot_weights
from ..networks.network import Network
from ..networks.settings import torch_settings
from ..ppo.learner import PPOLearner
from ..recipes.recipe import Recipe
from ..tree_learner.learner import TreeLearner

Learner = PPOLearner | TreeLearner


def make_learner(recipe: Recipe, load_start: bool = True, opponent: Agent | None = None) -> Learner:
    """Make the recipe's learner. `load_start` gives it the weights of the Bot to start from, if that exists yet."""
    with torch_settings(recipe.threads):  # the first weights depend on the number of threads
        network = Network.of(recipe)
        if recipe.start_from and load_start and not recipe.first_stage:
            load_bot_weights(network, recipe.start_from)
        if recipe.learner == "tree":
            return TreeLearner(recipe, network)
        return PPOLearner(recipe, network.to(_device(recipe.device)), opponent)


def _device(name: str) -> str:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    for device in {"auto": ("cuda", "mps", "cpu"), "gpu": ("cuda", "mps")}.get(name, (name,)):
        if present[device]:
            return device
    raise CardTennisError(f"torch finds no {name} device here. Use --device cpu, or auto.")
