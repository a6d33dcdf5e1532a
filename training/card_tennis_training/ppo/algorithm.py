"""PPO. Stable-Baselines3 plays the rollouts, and the update, with the whole loss, is here."""

from typing import NamedTuple

import numpy as np
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.utils import explained_variance
from torch import Tensor

from ..networks.network import Network
from ..networks.soap import Soap
from ..recipes.recipe import Recipe
from .buffer import Minibatch, TwoSeatBuffer
from .games import Games
from .policy import MaskedPolicy

# The first two are SB3's defaults.
_VALUE_WEIGHT = 0.5  # more sharpens the baseline, and leaves less of the shared layers to the policy
_MAX_GRADIENT_NORM = 0.5  # less guards against a bad batch, and slows the first rounds
_ADAM_EPSILON = 1e-7  # SB3's 1e-5 would damp the weights that only rare positions move
_HOPELESS = -35.0  # a log-probability: that of a needless miss is far below it, and that of any good shot above


class Round(NamedTuple):
    """What changes as a run goes on."""

    learning_rate: float
    entropy: float
    exploration: float


class TwoSeatPPO(OnPolicyAlgorithm):
    policy: MaskedPolicy  # type: ignore[assignment]
    rollout_buffer: TwoSeatBuffer

    def __init__(self, recipe: Recipe, network: Network, games: Games) -> None:
        super().__init__(
            MaskedPolicy,  # type: ignore[arg-type]
            games,
            learning_rate=recipe.learning_rate,
            n_steps=recipe.rollout,
            gamma=1.0 if recipe.rules.independent_points else recipe.discount,
            gae_lambda=recipe.gae_lambda,
            ent_coef=recipe.entropy,
            vf_coef=_VALUE_WEIGHT,
            max_grad_norm=_MAX_GRADIENT_NORM,
            use_sde=False,
            sde_sample_freq=-1,
            rollout_buffer_class=TwoSeatBuffer,
            rollout_buffer_kwargs={"games": games, "plays_for_the_set": recipe.reward == "match"},
            policy_kwargs={"network": network, "optimizer": _optimizer(recipe, network), "games": games},
            device=network.device,
        )
        self.set_logger(Logger(None, []))
        self.recipe, self.network, self.games = recipe, network, games
        self.round = Round(recipe.learning_rate, recipe.entropy, recipe.exploration)
        self.figures: dict[str, float] = {}  # of the last round, for the log

    def train(self) -> None:
        """Learn from the round that has just been played."""
        optimizer, buffer, figures = self.policy.optimizer, self.rollout_buffer, []
        for group in optimizer.param_groups:
            group["lr"] = self.round.learning_rate
        for _ in range(self.recipe.epochs):
            for batch in buffer.shuffled(self.recipe.batch_size, self.games.generator):
                loss, parts = self.loss(batch)
                optimizer.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.max_grad_norm)
                optimizer.step()
                figures.append(parts)
        self.figures = {name: float(np.mean([parts[name] for parts in figures])) for name in figures[0]}
        self.figures["explained_variance"] = explained_variance(buffer.values.ravel(), buffer.returns.ravel())

    def loss(self, batch: Minibatch) -> tuple[Tensor, dict[str, float]]:
        """Return all that is minimised, and its parts."""

        def mean(by_decision: Tensor) -> Tensor:
            return by_decision.sum() / batch.steps  # a forced miss counts as zero

        logits, values = self.network(batch.observations, batch.masks)
        probabilities, log_probabilities = logits.softmax(dim=1), logits.log_softmax(dim=1)

        log_ratio = log_probabilities.gather(1, batch.actions[:, None])[:, 0] - batch.log_probabilities
        ratio = log_ratio.exp()
        clipped_ratio = ratio.clamp(1 - self.recipe.clip, 1 + self.recipe.clip)
        policy_loss = -mean(torch.minimum(batch.advantages * ratio, batch.advantages * clipped_ratio))
        value_loss = mean((values - batch.returns) ** 2)
        entropy = -mean(probabilities * log_probabilities)
        loss = policy_loss + self.vf_coef * value_loss - self.round.entropy * entropy

        if self.round.exploration:
            # Entropy lets go of a shot whose probability is near zero. This bonus does not.
            good = (log_probabilities > _HOPELESS).float()
            loss = loss - self.round.exploration * mean((good * log_probabilities).sum(dim=1) / good.sum(dim=1))

        parts = {
            "policy_gradient_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": entropy,
            "approx_kl": mean(ratio - 1 - log_ratio),
            "clip_fraction": mean(ratio != clipped_ratio),
        }
        return loss, {name: part.item() for name, part in parts.items()}


def _optimizer(recipe: Recipe, network: Network) -> torch.optim.Optimizer:
    if recipe.optimizer == "soap":
        return Soap(network.parameters(), recipe.learning_rate)
    return torch.optim.Adam(network.parameters(), recipe.learning_rate, eps=_ADAM_EPSILON, fused=True)
