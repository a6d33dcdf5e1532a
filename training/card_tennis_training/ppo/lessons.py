"""Lessons in serving and returning, from the tree that `exploit` walks.

PPO tries one shot a deal, so it is slow to find the rare hands where a low serve, with high cards kept back,
is best, and slower still to learn the answers. Those are most of what a best response gains from it. The tree
prices every shot at once. Small steps towards each round's best shots settle, as fictitious play does.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from card_tennis_agents.tree.holdings import holdings
from card_tennis_agents.tree.walk import Decisions, Walk
from card_tennis_env.agent import Floats, Masks

from ..network import ILLEGAL, Network, NetworkPolicy

_GRAIN, _GRASS_GRAIN = 2e-4, 1e-3  # rallies are longer on grass, so its tree is thinned more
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


def prepare_lessons(network: Network, count: int, threads: int, generator: np.random.Generator) -> Lessons:
    """The best serves and returns of that many holdings, against the network as it now plays."""
    grain = _GRASS_GRAIN if network.rules.surface == "grass" else _GRAIN
    walk = Walk(NetworkPolicy(network), network.rules, grain, even_handed=True, visit=_priced, threads=threads)
    torch.set_num_threads(1)  # the walk has threads of its own
    parts = filter(None, walk.run(*holdings(network.rules).sample(count, generator), generator))
    torch.set_num_threads(threads)
    *columns, weights = map(np.concatenate, zip(*parts, strict=True))
    observations, masks, logits = (torch.as_tensor(column).to(next(network.parameters()).device) for column in columns)
    return Lessons(observations, masks, logits.softmax(dim=1), weights.cumsum())


def _priced(found: Decisions) -> tuple[Floats, Masks, Floats, Floats] | None:
    if found.nodes.depth > 1:
        return None
    entries = found.responders.range
    likelihood = np.maximum(holdings(found.nodes.rules).against(entries, *found.opponents).mean(axis=1), 1e-12)
    observations, masks = found.nodes.observe(np.zeros(len(likelihood), np.intp), entries.held)
    logits = np.full(masks.shape, ILLEGAL, np.float32)
    logits[found.entry, found.action] = found.value / likelihood[found.entry] / _TEMPERATURE
    # Rare serves get more than their share, or the server could live off bad answers to them.
    return observations, masks, logits, likelihood**0.75
