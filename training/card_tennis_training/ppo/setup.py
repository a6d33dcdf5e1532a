"""From a recipe to its learner, on its device."""

import torch

from card_tennis_env import Agent, CardTennisError

from ..exports.weights import load_bot_weights
from ..networks.network import Network
from ..recipes.recipe import Recipe
from .learner import Learner, torch_settings


def make_learner(recipe: Recipe, load_start: bool = True, opponent: Agent | None = None) -> Learner:
    """`load_start` is off where the Bot to start from is not made yet, or is no longer needed."""
    with torch_settings(recipe):  # the first weights depend on the number of threads
        network = Network(recipe.rules, recipe.hidden, recipe.seed)
    if recipe.start_from and load_start:
        load_bot_weights(network, recipe.start_from)
    return Learner(recipe, network.to(_device(recipe.device)), opponent)


def _device(name: str) -> str:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    for device in {"auto": ("cuda", "mps", "cpu"), "gpu": ("cuda", "mps")}.get(name, (name,)):
        if present[device]:
            return device
    raise CardTennisError(f"torch finds no {name} device here. Use --device cpu, or auto.")
