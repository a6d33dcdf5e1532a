"""Policy gradient on samples of the tree, with the whole loss.

In self-play the weights circle an equilibrium, as each side answers the other's last move. Entropy and optimistic
steps make the circles shrink, and the average of the weights lies near their centre. That average is the Bot.

A gradient hardly sees a shot that is all but never played, such as a low serve that keeps high cards back. So a
critic learns every serve's value from the noisy samples, and the policy is drawn towards the best that it knows.
"""

from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from card_tennis_env import Side
from card_tennis_env.symmetry import OWN, swap_hands

from ..annealing import Annealed
from ..network import ILLEGAL, HalfPrecisionNetwork, Network
from ..recipes.recipe import POSITIONS_FOR_A_THREAD, Recipe
from ..soap import Soap
from ..tensors import Arrays, load_moments, load_weights, moments_of, prefixed, torch_settings, weights_of, within
from .values import Positions, sample_positions

_OPTIMISM = 2.0  # steps ahead that the weights are played at. Momentum would do the opposite, and widen the circles.
_VALUE_WEIGHT = 0.02  # nothing here rests on the network's own values: they are learned for the Bot's users
_LEAST_EXPLORATION = 1e-5  # costs that much of a point in each position, and keeps a way back to every good shot
_FINE_TUNE_FROM = 0.35  # of the schedules: enough to let the policy move again, without starting over

_CRITIC_HIDDEN, _CRITIC_LEARNING_RATE = (96, 64), 8e-3
_NEAR_THE_BEST = 0.1  # a serve that wins this much less counts half in the critic's loss
_ADVICE = 0.03  # its first weight in the loss: less misses the rare serves, and more teaches its errors too
_TEMPERATURE = 0.003  # it mixes serves whose chances of winning are this close


class _UpdateSettings(NamedTuple):
    """What one update takes from the recipe. The last three weigh their terms in the loss."""

    learning_rate: float
    critics_learning_rate: float
    entropy: float
    exploration: float
    advice: float

    @classmethod
    def at(cls, recipe: Recipe, steps: int) -> "_UpdateSettings":
        tail = recipe.fine_tune_steps if recipe.steps > recipe.fine_tune_steps else 0  # too short a run goes without
        fine_tuning = tail and steps >= recipe.steps - tail
        left = _FINE_TUNE_FROM * (recipe.steps - steps) / tail if fine_tuning else 1 - steps / (recipe.steps - tail)
        left = max(left, 0)
        annealed = Annealed.for_an_update(recipe, steps, left)
        return cls(
            annealed.learning_rate,
            _CRITIC_LEARNING_RATE * left,
            annealed.entropy,
            _LEAST_EXPLORATION + annealed.exploration,
            0 if fine_tuning else _ADVICE * left,
        )


class TreeLearner:
    """The tree learner, one round at a time. `network` is the average of the weights.

    Each round draws on a generator made from the seed and the steps done, so a checkpoint needs to hold none.
    """

    def __init__(self, recipe: Recipe, network: Network) -> None:
        self.recipe, self.network = recipe, network
        rules = recipe.rules
        if rules.surface == "hard":  # which the network sees as clay
            rules = rules.replace(surface="clay")
        with torch_settings(threads=1):  # the first weights depend on the number of threads
            self._playing = HalfPrecisionNetwork.of(recipe, rules)
            self._critic = HalfPrecisionNetwork(rules, _CRITIC_HIDDEN, recipe.seed)
        self._swap_hands = torch.from_numpy(swap_hands(rules, OWN).observation)
        self._optimizer = Soap(
            self._playing.parameters(), 0, momentum=0, optimism=_OPTIMISM, weight_decay=recipe.weight_decay
        )
        self._critics_optimizer = Soap(self._critic.parameters(), 0)

    def learn(self, done: int) -> tuple[int, dict[str, float]]:
        """Do the round that follows this many steps. Return how many are then done, and figures to log."""
        recipe, generator = self.recipe, np.random.default_rng([self.recipe.seed, done])
        if not done:  # by now it has the weights of any Bot that the run starts from
            load_weights(self._playing, weights_of(self.network))
        end = done + recipe.round_steps
        pool = ThreadPoolExecutor(recipe.threads, initializer=partial(torch.set_flush_denormal, True))
        with torch_settings(threads=1), pool:
            for steps in range(done, end, recipe.batch_size):
                figures = self._update(steps, generator, pool)
        return end, figures

    def _update(self, steps: int, generator: np.random.Generator, pool: Executor) -> dict[str, float]:
        """Take one gradient step. The threads' samples are added up in order, so their timing changes nothing."""
        recipe, settings = self.recipe, _UpdateSettings.at(self.recipe, steps)
        learning = [(self._playing, self._optimizer, settings.learning_rate)]
        if settings.advice:
            learning.append((self._critic, self._critics_optimizer, settings.critics_learning_rate))
        parameters = [weights for network, _, _ in learning for weights in network.parameters()]
        samples = max(min(recipe.threads, recipe.batch_size // POSITIONS_FOR_A_THREAD), 1)

        def gradients_and_figures(generator: np.random.Generator) -> tuple[tuple[Tensor, ...], dict[str, float]]:
            positions = sample_positions(self._playing, recipe.batch_size // samples, generator, recipe.focus)
            loss, figures = self._loss(positions, settings)
            return torch.autograd.grad(loss / samples, parameters), figures

        gradients, figures = zip(*pool.map(gradients_and_figures, generator.spawn(samples)), strict=True)
        for weights, *parts in zip(parameters, *gradients, strict=True):
            weights.grad = sum(parts)
        for _, optimizer, learning_rate in learning:
            optimizer.param_groups[0]["lr"] = learning_rate
            optimizer.step(pool.map)
        with torch.no_grad():
            for average, weights in zip(self.network.parameters(), self._playing.parameters(), strict=True):
                average.lerp_(weights, 1 / (recipe.averaging * steps / recipe.batch_size + 1))
        return dict(figures[0])

    def _loss(self, by_shot: list[Positions], settings: _UpdateSettings) -> tuple[Tensor, dict[str, float]]:
        """Return the loss of the policy and the critic together, and figures to log."""
        serves, *later = by_shot
        serve_logits, rewards = self._playing(serves.inputs, serves.good)
        terms = _policy_terms(serves, serve_logits, rewards)
        if later:
            replies = Positions.joined(later)
            outputs = self._playing.through_layers(replies.inputs)
            terms = terms + _policy_terms(replies, outputs[:, : replies.good.shape[1]], outputs[:, -1])
        wins, entropy, mean_log_probability, value_loss = terms
        loss = (
            _VALUE_WEIGHT * value_loss - wins - settings.entropy * entropy - settings.exploration * mean_log_probability
        )

        if settings.advice:
            believed = self._believed(serves)
            advice = (believed.detach() / _TEMPERATURE).softmax(dim=1)
            loss = loss - settings.advice * (advice * serve_logits.log_softmax(dim=1)).sum(dim=1) @ serves.frequency
            loss = loss + _critics_loss(serves, believed)
        return loss, {"entropy": entropy.item(), "value_loss": value_loss.item()}

    def _believed(self, serves: Positions) -> Tensor:
        """Return the critic's value of each serve. It takes each hand in turn as the left, so both teach it alike."""
        swapped = serves.inputs @ self._swap_hands
        features, _ = self._critic.features(torch.cat([serves.inputs, swapped]))
        from_the_left = self._critic.through_layers(features)[:, : serves.good.shape[1] // len(Side)]
        to_the_left = from_the_left[:, Side.LEFT :: len(Side)]
        by_card = torch.hstack(to_the_left.chunk(len(Side)))
        return torch.where(serves.good, by_card.repeat_interleave(len(Side), dim=1), ILLEGAL)

    def state(self) -> Arrays:
        arrays: Arrays = {}
        for name, network in self._networks().items():
            arrays |= prefixed(name, weights_of(network))
        for name, optimizer in self._optimizers().items():
            arrays |= prefixed(name, moments_of(optimizer))
        return arrays

    def restore(self, arrays: Arrays) -> None:
        for name, network in self._networks().items():
            load_weights(network, within(name, arrays))
        for name, optimizer in self._optimizers().items():
            load_moments(optimizer, within(name, arrays))

    def _networks(self) -> dict[str, Network]:
        return {"network": self.network, "playing": self._playing, "critic": self._critic}

    def _optimizers(self) -> dict[str, Soap]:
        return {"optimizer": self._optimizer, "critics_optimizer": self._critics_optimizer}


def _policy_terms(positions: Positions, logits: Tensor, expected_rewards: Tensor) -> Tensor:
    """Return the parts of the policy's loss, each summed over a point."""
    good, logits = positions.good, torch.where(positions.good, logits, ILLEGAL)
    probabilities, log_probabilities = logits.softmax(dim=1), logits.log_softmax(dim=1)
    wins = (probabilities * positions.wins).sum(dim=1)
    entropy = -(probabilities * log_probabilities).sum(dim=1)
    # Entropy lets go of a shot whose probability is near zero. The mean log-probability of the good shots does not.
    mean_log_probability = (good * log_probabilities).sum(dim=1) / good.sum(dim=1)
    # Sampling can put a value beyond a sure win. That is no bias in `wins`, but its square would swamp the rest.
    rewards = (2 * wins.detach() - 1).clamp(-3, 3)
    return torch.stack([wins, entropy, mean_log_probability, (expected_rewards - rewards) ** 2]) @ positions.frequency


def _critics_loss(serves: Positions, believed: Tensor) -> Tensor:
    """Return the squared error, less what a holding's serves share of it: only their differences matter."""
    behind = (believed.amax(dim=1, keepdim=True) - believed).detach()
    weights = serves.good / (1 + (behind / _NEAR_THE_BEST) ** 2)
    errors = torch.where(serves.good, believed - serves.wins, 0)
    shared = (weights * errors).sum(dim=1, keepdim=True) / weights.sum(dim=1, keepdim=True)
    return (weights * (errors - shared) ** 2).sum(dim=1) @ serves.frequency / 2
