"""The tree learner: magnetic mirror descent on the value of every good shot.

Each round walks the tree against the current network, as `exploit` does. That prices every good shot in many
positions with little noise. The network is then fitted to its own policy, tilted towards the better shots and
pulled a little towards even play. The pull keeps it mixing, which stops self-play from going round in circles.
"""

from typing import NamedTuple

import numpy as np
import torch

from card_tennis_agents.tree.holdings import holdings, require_tree
from card_tennis_agents.tree.walk import Decisions, Walk
from card_tennis_agents.yardsticks import good_shots
from card_tennis_env.agent import Floats, Masks

from .learner import Learner, between
from .network import ILLEGAL, Network, NetworkPolicy
from .recipe import Recipe

_TREMBLE = 0.004  # of the opponent's shots are random, so that odd lines of play get an answer too
import os
_CAUTION = float(os.environ["CAU"])
_SERVE = float(os.environ["SW"])
_PULL = float(os.environ["PULL"])  # how far one round moves the logits towards their fixed point
_NOISE = 1.0  # the most, in logits, that thinning may add to a target
_COMMON = 0.05  # a position this likely, for its holding, is always learned from
_FLOOR = 1e-5  # no good shot's chance counts as less, so that any can come back
_VALUE_WEIGHT = 0.0


class Lessons(NamedTuple):
    observations: Floats
    masks: Masks
    wins: Floats  # [row, action]: the chance of winning the point
    weights: Floats
    depths: Floats


class TreeLearner(Learner):
    def __init__(self, recipe: Recipe, network: Network) -> None:
        require_tree(recipe.rules, "The tree learner", "Use learner: ppo.")
        super().__init__(recipe, network)
        self._opponent = _Trembling(network)

    def learn(self, progress: float, generator: np.random.Generator) -> tuple[int, dict[str, float]]:
        recipe = self.recipe
        temperature = recipe.temperature * (recipe.final_temperature / recipe.temperature) ** progress
        seed = int(generator.integers(2**63))
        walk = Walk(
            self._opponent,
            recipe.rules,
            recipe.grain,
            even_handed=True,
            visit=lambda found: self._lessons(found, seed),
            threads=recipe.threads,
        )
        torch.set_num_threads(1)  # the walk has threads of its own
        parts = walk.run(*holdings(recipe.rules).sample(recipe.hands, generator), generator)
        torch.set_num_threads(recipe.threads)

        device = next(self.network.parameters()).device
        columns = [torch.tensor(np.concatenate(column), device=device) for column in zip(*parts, strict=True)]
        observations, masks, wins, weights, depths = columns
        with torch.no_grad():
            before = self.network(observations, masks)[0].log_softmax(dim=1)
        step = torch.where(depths == 1, _CAUTION * temperature, 100.0).clamp(max=_PULL / temperature)
        step = torch.where(depths == 0, _PULL / temperature, step)[:, None]
        targets = ((1 - step * temperature) * before + step * wins).log_softmax(dim=1)
        values = 2 * (before.exp() * wins).sum(dim=1) - 1
        weights = weights * torch.where(depths == 0, _SERVE, 1.0)
        columns = [observations, masks, targets, values, weights / weights.mean(), step[:, 0], depths == 0]
        self.optimizer.param_groups[0]["lr"] = self.learning_rate(progress)
        count = len(columns[0])
        order = np.concatenate([generator.permutation(count) for _ in range(recipe.epochs)])
        batches = torch.tensor(order, device=device).tensor_split(max(len(order) // recipe.batch_size, 1))
        losses = [self._fit(*(column[rows] for column in columns)) for rows in batches]
        policy_loss, value_loss = np.mean(losses, axis=0)
        print(count,end=" ",flush=True) if progress==0 else 0
        return count, {"policy_loss": policy_loss, "value_loss": value_loss}

    def _lessons(self, found: Decisions, seed: int) -> Lessons:
        generator = np.random.default_rng([seed, *found.nodes.shots[0].tolist()])  # the same in any thread
        entries = found.responders.range
        mass = holdings(self.recipe.rules).against(entries, *found.opponents).mean(axis=1)
        importance = mass * found.responders.attention * self.recipe.hands / _COMMON
        chosen = generator.random(len(mass)) < importance
        nodes = entries.each(np.arange(len(found.kept)))[chosen]
        observations, masks = found.nodes.observe(nodes, entries.held[chosen])

        shots = chosen[found.entry]
        entry = found.entry[shots]
        at = (np.cumsum(chosen) - 1)[entry], found.action[shots]
        wins = np.zeros(masks.shape, np.float32)
        wins[at] = found.value[shots] / mass[entry]
        weights = np.maximum(importance[chosen], 1).astype(np.float32)
        return Lessons(observations, masks, wins, weights, np.full_like(weights, found.nodes.depth))

    def _fit(self, *batch: torch.Tensor) -> tuple[float, float]:
        observations, masks, targets, values, weights, step, serving = batch
        logits, guesses = self.network(observations, masks)
        logs = logits.log_softmax(dim=1)
        gaps = torch.where(serving[:, None], -targets.exp(), logs.exp()) * (logs - targets)
        policy_loss = (weights * 100 / step * gaps.sum(dim=1)).mean()
        value_loss = (weights * (guesses - values) ** 2).mean()
        self.optimizer.zero_grad()
        (policy_loss + _VALUE_WEIGHT * value_loss).backward()
        self.optimizer.step()
        return policy_loss.item(), value_loss.item()


class _Trembling(NetworkPolicy):
    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        chances = super().probabilities(observations, masks)
        good = good_shots(self.rules, observations, masks)
        return (1 - _TREMBLE) * chances + _TREMBLE * good / good.sum(axis=1, keepdims=True)
