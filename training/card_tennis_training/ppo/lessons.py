"""Lessons in serving and returning, from the tree that `exploit` walks.

PPO tries one shot a deal, so it is slow to find the rare hands where a low serve, with high cards kept back,
is best, and slower still to learn the answers. Those are most of what a best response gains from it. The tree
prices every shot at once. Small steps towards each round's best shots settle, as fictitious play does.

An ace can be returned only by a two, after which the point starts over, traps and all. So lessons may go on for two
more shots there. Elsewhere so deep in the tree the prices are too noisy to learn from.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from card_tennis_agents.tree.bounds import UPPER
from card_tennis_agents.tree.holdings import holdings
from card_tennis_agents.tree.reach import Decisions
from card_tennis_agents.tree.walk import Walk
from card_tennis_env.agent import Floats, Masks

from ..networks.network import ILLEGAL, Network, NetworkPolicy
from ..recipes.recipe import Recipe

_BUDGET, _GRASS_BUDGET = 5000, 1000  # more gives truer prices, but slower rounds, and rallies are longer on grass
_TEMPERATURE = 0.002  # shots whose chances of winning are this close get mixed
_AT_ONCE = 512


class Lessons(NamedTuple):
    observations: Tensor
    masks: Tensor
    targets: Tensor  # [row, action]: probabilities
    weights: Floats  # [row]: a running total

    def loss(self, network: Network, generator: np.random.Generator) -> Tensor:
        """The cross-entropy on some of them."""
        rows = torch.as_tensor(np.searchsorted(self.weights[:-1], generator.random(_AT_ONCE) * self.weights[-1]))
        logits, _ = network(self.observations[rows], self.masks[rows])
        return torch.nn.functional.cross_entropy(logits, self.targets[rows])


def prepare_lessons(network: Network, recipe: Recipe, generator: np.random.Generator) -> Lessons:
    """The best serves and returns of some holdings, against the network as it now plays."""
    budget = _GRASS_BUDGET if network.rules.surface == "grass" else _BUDGET
    price = partial(_priced, recipe.ace_lessons)
    walk = Walk(NetworkPolicy(network), network.rules, budget, symmetric=True, summarise=price, threads=recipe.threads)
    torch.set_num_threads(1)  # the walk has threads of its own
    by_serve = walk.run(*holdings(network.rules).sample(recipe.lessons, generator), generator)
    parts = [part for below in by_serve for part in below if part]
    torch.set_num_threads(recipe.threads)
    *columns, weights = map(np.concatenate, zip(*parts, strict=True))
    observations, masks, logits = (torch.as_tensor(column).to(next(network.parameters()).device) for column in columns)
    return Lessons(observations, masks, logits.softmax(dim=1), weights.cumsum())


def _priced(after_ace: float, found: Decisions) -> tuple[Floats, Masks, Floats, Floats] | None:
    rules, depth, entries = found.nodes.rules, found.nodes.depth, found.responders.range
    ace = 0 if rules.surface == "hard" else rules.ranks - 1  # on hard, the two takes its part
    # All of a walk's nodes that come together lie below one serve.
    weight = 1.0 if depth < 2 else after_ace * (depth < 4 and found.nodes.shots[0, 0] // 2 % rules.ranks == ace)
    if not weight:
        return None
    likelihood = np.maximum(holdings(rules).against(entries, *found.opponents).mean(axis=1), 1e-12)
    observations, masks = found.nodes.observe(entries.nodes, entries.held)
    logits = np.full(masks.shape, ILLEGAL, np.float32)
    shots = found.shots
    logits[shots.entry, shots.action] = shots.values[:, UPPER] / likelihood[shots.entry] / _TEMPERATURE
    # Rare serves get more than their share, or the server could live off bad answers to them.
    return observations, masks, logits, weight * likelihood**0.75
