"""Lessons in serving and returning, from the tree that `exploit` walks.

PPO tries one shot a deal, so it is slow to find the rare hands where a low serve, with high cards kept back,
is best, and slower still to learn the answers. Those are most of what a best response gains from it. The tree
gives the counterfactual value of every shot at once. Small steps towards each round's best shots settle, as fictitious
play does.

An ace can be returned only by a two, after which the point starts over, traps and all. So lessons may go on for two
more shots there. Elsewhere so deep in the tree the values are too noisy to learn from.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from card_tennis_agents.tree.bounds import UPPER
from card_tennis_agents.tree.holdings import holdings
from card_tennis_agents.tree.nodes import Nodes
from card_tennis_agents.tree.reach import Decisions
from card_tennis_agents.tree.walk import Walk
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.game.actions import rank_index_of

from ..networks.network import ILLEGAL, Network, NetworkPolicy
from ..recipes.recipe import PPORecipe

_BUDGET, _GRASS_BUDGET = 5000, 1000  # more gives truer values, but slower rounds, and rallies are longer on grass
_FROM = 0.25  # of the run: a beginner plays everything, which makes its tree large and slow to walk
_TEMPERATURE = 0.002  # shots whose values are this close get mixed: less is sharper, and follows noise
_AT_ONCE = 512  # lessons in an update: more steady it, and slow it
# At 1 each position is taught as often as it comes up. Less favours the rare serves, whose bad answers a server
# could otherwise live off.
_LIKELIHOOD_POWER = 0.75
_RETURN, _LAST_SHOT_AFTER_AN_ACE = 1, 3  # the serve is shot 0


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


def lessons_loss(
    network: Network, recipe: PPORecipe, progress: float, generator: np.random.Generator
) -> Callable[[], Tensor] | None:
    """What this round's lessons add to PPO's loss in each update, if it has any."""
    if not recipe.lessons or (progress < _FROM and not recipe.start_from):
        return None
    lessons = prepare_lessons(network, recipe, generator)
    return lambda: recipe.lesson_weight * lessons.loss(network, generator)


def prepare_lessons(network: Network, recipe: PPORecipe, generator: np.random.Generator) -> Lessons:
    """The best serves and returns of some holdings, against the network as it now plays."""
    budget = _GRASS_BUDGET if network.rules.surface == "grass" else _BUDGET
    teach = partial(_lessons_at, recipe.ace_lessons)
    walk = Walk(NetworkPolicy(network), network.rules, budget, symmetric=True, summarise=teach, threads=recipe.threads)
    torch.set_num_threads(1)  # the walk has threads of its own
    by_serve = walk.run(*holdings(network.rules).sample(recipe.lessons, generator), generator)
    parts = [part for below in by_serve for part in below if part]
    torch.set_num_threads(recipe.threads)
    *columns, weights = map(np.concatenate, zip(*parts, strict=True))
    observations, masks, logits = (torch.as_tensor(column).to(network.device) for column in columns)
    return Lessons(observations, masks, logits.softmax(dim=1), weights.cumsum())


def _lessons_at(ace_lessons: float, found: Decisions) -> tuple[Floats, Masks, Floats, Floats] | None:
    """Observations, masks, the logits to learn, and how often each row is to be drawn."""
    weight = _weight(found.nodes, ace_lessons)
    if not weight:
        return None
    entries, shots = found.responders.range, found.shots
    # The probability that the network's own play leads to each position. The tree's values are multiplied by it.
    likelihood = np.maximum(holdings(found.nodes.rules).against(entries, *found.opponents).mean(axis=1), 1e-12)
    win_probabilities = shots.values[:, UPPER] / likelihood[shots.entry]
    observations, masks = found.nodes.observe(entries.nodes, entries.held)
    logits = np.full(masks.shape, ILLEGAL, np.float32)
    logits[shots.entry, shots.action] = win_probabilities / _TEMPERATURE
    return observations, masks, logits, weight * likelihood**_LIKELIHOOD_POWER


def _weight(nodes: Nodes, ace_lessons: float) -> float:
    """What these decisions count, where a return counts 1. Nodes that come together lie below one serve."""
    if nodes.depth <= _RETURN:
        return 1.0
    rules = nodes.rules
    ace = 0 if rules.surface == "hard" else rules.ranks - 1  # on hard, the two takes its part
    served = rank_index_of(rules, nodes.shots[0, 0])
    return ace_lessons if served == ace and nodes.depth <= _LAST_SHOT_AFTER_AN_ACE else 0.0
