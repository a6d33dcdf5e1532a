"""Policy gradient on priced samples of the tree, with the whole loss.

In self-play the weights circle an equilibrium, as each side answers the other's last move. Entropy and optimistic
steps make the circles shrink, and the average of the weights lies near their centre. That average is the Bot.

A gradient hardly sees a shot that is all but never played, such as a low serve that keeps high cards back. So a
critic learns every serve's price from the noisy samples, and the policy is drawn towards the best that it knows.
Its advice is rough, so a run may end with a polish: the end of the schedules again, without it.
"""

from copy import deepcopy

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ..networks.arrays import Arrays, load_moments, load_weights, moments_of, prefixed, weights_of, within
from ..networks.network import ILLEGAL, Network
from ..networks.settings import torch_settings
from ..networks.soap import Soap
from ..recipes.recipe import TreeRecipe
from .pricing import Priced, Sample, price_sample

_OPTIMISM = 2.0  # steps ahead that the weights are played at. Momentum would do the opposite, and widen the circles.
_WARM_UP = 20  # updates over which the learning rate rises, while the optimizer finds its directions
_VALUE_WEIGHT = 0.02  # no price rests on the values: they are learned for the Bot's users
_LEAST_EXPLORATION = 5e-5  # costs that much of a point in each position, and keeps a way back to every good shot
_POLISH_FROM = 0.35  # of the schedules: enough to let the policy move again, without starting over

_CRITIC_HIDDEN, _CRITIC_LEARNING_RATE = (96, 64), 3e-3
_USUAL_SERVE = 0.6  # the critic's first guess at the chance of winning
_ADVICE = 0.1  # its first weight in the loss: less misses the rare serves, and more teaches its errors too
_TEMPERATURE = 0.01  # it mixes serves whose chances of winning are this close


class TreeLearner:
    """`network` is the average. Each round draws on a generator made from the seed and the steps done."""

    def __init__(self, recipe: TreeRecipe, network: Network) -> None:
        self.recipe, self.network = recipe, network
        on_hard = recipe.rules.surface == "hard"  # the tree is in the frame, where hard is clay
        self._playing = Network.of(recipe, recipe.rules.replace(surface="clay")) if on_hard else deepcopy(network)
        with torch_settings(recipe):  # the first weights depend on the number of threads
            self._critic = Network(self._playing.rules, _CRITIC_HIDDEN, recipe.seed)
        self._optimizer = Soap(
            self._playing.parameters(),
            recipe.learning_rate,
            momentum=0,
            optimism=_OPTIMISM,
            weight_decay=recipe.weight_decay,
        )
        self._critics_optimizer = Soap(self._critic.parameters(), _CRITIC_LEARNING_RATE)

    def learn(self, done: int) -> tuple[int, dict[str, float]]:
        """Do the round that follows this many steps. Return how many are then done, and figures to log."""
        recipe, generator = self.recipe, np.random.default_rng([self.recipe.seed, done])
        if not done:  # by now it has the weights of any Bot that the run starts from
            load_weights(self._playing, weights_of(self.network))
        end, polishing = done + recipe.games * recipe.rollout, done >= _steps_before_the_polish(recipe)
        with torch_settings(recipe):
            for steps in range(done, end, recipe.batch_size):
                figures = self._update(steps, polishing, generator)
        return end, figures

    def _update(self, steps: int, polishing: bool, generator: np.random.Generator) -> dict[str, float]:
        recipe = self.recipe
        updates, left = steps / recipe.batch_size, _schedule_left(recipe, steps, polishing)
        sample = price_sample(self._playing, recipe.batch_size, generator, recipe.focus)
        terms = [_terms(priced) for priced in (sample.serves, sample.later) if priced]
        wins, entropy, mean_log_chance, value_loss = torch.stack(terms).sum(dim=0)
        loss = _VALUE_WEIGHT * value_loss - wins
        loss -= (recipe.final_entropy + (recipe.entropy - recipe.final_entropy) * left**2) * entropy
        loss -= (_LEAST_EXPLORATION + recipe.exploration * left**3) * mean_log_chance
        if not polishing:
            loss += _ADVICE * left**2 * cross_entropy(sample.serves.logits, self._teach_the_critic(sample, left))
        learning_rate = recipe.final_learning_rate + (recipe.learning_rate - recipe.final_learning_rate) * left
        _step(self._optimizer, loss, learning_rate * min((updates + 1) / _WARM_UP, 1))

        with torch.no_grad():
            for average, weights in zip(self.network.parameters(), self._playing.parameters(), strict=True):
                average.lerp_(weights, 1 / (recipe.averaging * updates + 1))
        return {"entropy": entropy.item(), "value_loss": value_loss.item()}

    def _teach_the_critic(self, sample: Sample, left: float) -> Tensor:
        """Return how it would have served, by [server, action]."""
        legal, to_win = torch.from_numpy(sample.serves.good), torch.from_numpy(sample.serves.chances_to_win)
        above_usual: Tensor = self._critic(torch.from_numpy(sample.servers), legal)[0]
        priced = legal & torch.from_numpy(sample.serves.weights > 0)[:, None]  # a small deck may leave no returner
        errors = torch.where(priced, above_usual + _USUAL_SERVE - to_win, 0)
        _step(self._critics_optimizer, (errors**2).sum(dim=1).mean(), _CRITIC_LEARNING_RATE * left)
        return (above_usual.detach() / _TEMPERATURE).softmax(dim=1)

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


def _schedule_left(recipe: TreeRecipe, steps: int, polishing: bool) -> float:
    """From 1 to 0, and once more from part of the way down."""
    if polishing:
        return _POLISH_FROM * max((recipe.steps - steps) / recipe.polish, 0)
    return max(1 - steps / _steps_before_the_polish(recipe), 0)


def _steps_before_the_polish(recipe: TreeRecipe) -> int:
    """A run that is cut too short for its polish goes without."""
    return recipe.steps - recipe.polish if recipe.steps > recipe.polish else recipe.steps


def _step(optimizer: Soap, loss: Tensor, learning_rate: float) -> None:
    optimizer.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    optimizer.param_groups[0]["lr"] = learning_rate
    optimizer.step()


def _terms(priced: Priced) -> Tensor:
    """The parts of the loss, each summed over a point."""
    good, to_win, weights = map(torch.from_numpy, (priced.good, priced.chances_to_win, priced.weights))
    logits = torch.where(good, priced.logits, ILLEGAL)
    chances, log_chances = logits.softmax(dim=1), logits.log_softmax(dim=1)
    wins = (chances * to_win).sum(dim=1)
    entropy = -(chances * log_chances).sum(dim=1)
    # Entropy lets go of a shot whose chance is near zero. The mean log-chance of the good shots does not.
    mean_log_chance = (good * log_chances).sum(dim=1) / good.sum(dim=1)
    # Sampling can put a price beyond a sure win. That is no bias in `wins`, but its square would swamp the rest.
    reward = (2 * wins.detach() - 1).clamp(-3, 3)
    return torch.stack([wins, entropy, mean_log_chance, (priced.values - reward) ** 2]) @ weights
