"""PPO, one round at a time. Stable-Baselines3 plays the rollouts, and the whole loss is here."""

from copy import deepcopy
from functools import cached_property

import numpy as np
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.utils import explained_variance
from torch import Tensor

from card_tennis_agents import load
from card_tennis_agents.policy import declares
from card_tennis_agents.positions import example_positions
from card_tennis_env import Agent, BatchEnv, CardTennisError, Rules
from card_tennis_env.agent import Floats, checked_agent, may_remember, needs_copies, reseed
from card_tennis_env.seat import as_actor

from ..annealing import Annealed
from ..importance import FORMAT
from ..network import Network, NetworkPolicy, exploration_bonus
from ..recipes.recipe import OWN_OPPONENTS, Recipe, is_a_label
from ..soap import Soap
from ..tensors import Arrays, load_moments, load_weights, moments_of, prefixed, torch_settings, weights_of, within
from .rollouts import Games, MaskedPolicy, Minibatch, TwoSeatBuffer

OPPONENTS_PLAY = "opponents_play"  # among a checkpoint's arrays, from version 0.4.0 on
# The first two are SB3's defaults.
_VALUE_WEIGHT = 0.5  # more sharpens the baseline, and leaves less of the shared layers to the policy
_MAX_GRADIENT_NORM = 0.5  # less guards against a bad batch, and slows the first rounds
_ADAM_EPSILON = 1e-7  # SB3's 1e-5 would damp the weights that only rare positions move
_POOL_SIZE = 16  # past selves, evenly spaced over the run: more are more varied, and make checkpoints larger
_SAMPLED_EVERY = 25  # of the example positions: an opponent is known again by its play in 256 of them
_SAME_PLAY = 1e-3  # the gap between probabilities that another machine's rounding could make


class TwoSeatPPO(OnPolicyAlgorithm):
    """SB3's loop of rollouts and updates, with our own policy, buffer and loss."""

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
        self.annealed = Annealed.for_a_round(recipe, progress=0)
        self.figures: dict[str, float] = {}  # of the last round, for the log

    def train(self) -> None:
        """Learn from the round that has just been played."""
        optimizer, buffer, figures = self.policy.optimizer, self.rollout_buffer, []
        for group in optimizer.param_groups:
            group["lr"] = self.annealed.learning_rate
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
        loss = policy_loss + self.vf_coef * value_loss - self.annealed.entropy * entropy

        if self.annealed.exploration:
            loss = loss - self.annealed.exploration * mean(exploration_bonus(log_probabilities))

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


class PPOLearner:
    """PPO, one round at a time. `opponent` replaces the one that the recipe names.

    Each round draws on a generator made from the seed and the steps done, so a checkpoint needs to hold none.
    """

    def __init__(self, recipe: Recipe, network: Network, opponent: Agent | None = None) -> None:
        self.recipe, self.network = recipe, network
        self._pool: list[Arrays] = []
        self._past_self = NetworkPolicy(deepcopy(network))
        rules = _rules_in_play(recipe)
        opponent = self._named_opponent(rules) if opponent is None else checked_agent(opponent, rules)
        if recipe.reward == "point" and (opponent is None or declares(opponent, "ignores_score")):
            rules = rules.cards_only  # nobody reads the score, so a seed gives the same run in every format
        batch = BatchEnv(recipe.games, recipe.seed, reward="point", **rules.options)
        self._games = Games(batch, opponent)
        self.ppo = TwoSeatPPO(recipe, network, self._games)

    def _named_opponent(self, rules: Rules) -> Agent | None:
        name = self.recipe.opponent
        if name == "self":
            return None
        if name == "pool":
            return self._past_self
        if is_a_label(name):
            raise CardTennisError(f"The opponent {name} was a Python object. Give it to train() again, as opponent.")
        return load(name, rules, 0)

    def learn(self, done: int) -> tuple[int, dict[str, float]]:
        """Do the round that follows this many steps. Return how many are then done, and figures to log."""
        recipe = self.recipe
        with torch_settings(recipe.threads):
            self._play_and_learn(done / recipe.steps, np.random.default_rng([recipe.seed, done]))
        return done + recipe.round_steps, self.ppo.figures

    def _play_and_learn(self, progress: float, generator: np.random.Generator) -> None:
        recipe = self.recipe
        self._games.generator = generator
        if not may_remember(self._games.opponent):  # one that may is reset before each match, and never within one
            reseed(self._games.opponent, int(generator.integers(2**31)))
        if self._games.opponent is self._past_self:
            if len(self._pool) <= progress * _POOL_SIZE:
                self._pool.append(weights_of(self.network))
            load_weights(self._past_self.network, self._pool[generator.integers(len(self._pool))])

        self.ppo.annealed = Annealed.for_a_round(recipe, progress)
        self.ppo.learn(recipe.round_steps, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]

    def state(self) -> Arrays:
        arrays = prefixed("network", weights_of(self.network)) | self._games.state()
        arrays |= prefixed("optimizer", moments_of(self.ppo.policy.optimizer))
        for number, weights in enumerate(self._pool):
            arrays |= prefixed(f"pool/{number}", weights)
        if self._opponents_play is not None:
            arrays[OPPONENTS_PLAY] = self._opponents_play
        return arrays

    def restore(self, arrays: Arrays) -> None:
        """Go back to what `state` gave, or raise if that was with another opponent."""
        if OPPONENTS_PLAY in arrays and not _alike(arrays[OPPONENTS_PLAY], self._opponents_play):
            problem = f"{self.recipe.opponent} does not play as it did when this run began."
            way_out = "Give the same opponent, or export the run and name its Bot as start_from in a new one."
            raise CardTennisError(f"{problem} {way_out}")
        load_weights(self.network, within("network", arrays))
        self._games.restore(arrays)
        if not self.resumes_exactly:  # or the opponent would join matches of which it knows nothing
            self._games.last = self._games.batch.reset()
        self.ppo.set_env(self._games)  # which has SB3 reset it before the next round
        load_moments(self.ppo.policy.optimizer, within("optimizer", arrays))
        self._pool = [weights for number in range(_POOL_SIZE) if (weights := within(f"pool/{number}", arrays))]

    @property
    def resumes_exactly(self) -> bool:
        """Whether a checkpoint holds all that decides the opponent's shots."""
        return self.recipe.opponent in OWN_OPPONENTS or self._opponents_play is not None

    @cached_property
    def _opponents_play(self) -> Floats | None:
        """A sample of how it plays, since its name may come to mean another. None if its play has hidden causes."""
        opponent, rules = self._games.opponent, self._games.batch.rules
        if self.recipe.opponent in OWN_OPPONENTS or needs_copies(opponent):
            return None
        first, again = _sample_of_play(opponent, rules), _sample_of_play(opponent, rules)
        return first if _alike(first, again) else None


def _rules_in_play(recipe: Recipe) -> Rules:
    """Return the recipe's rules, in the format that the opponent is met in."""
    if recipe.reward == "match":
        return recipe.rules.cards_only.replace(match=FORMAT)
    if recipe.rules.independent_points:
        return recipe.rules  # the network ignores the score, but the opponent may not
    return recipe.rules.cards_only  # whole matches, so that a Bot that reads the score has met them all


def _sample_of_play(agent: Agent | None, rules: Rules) -> Floats:
    """Return the agent's probabilities in some fixed positions, with the memory that it begins a match with."""
    actor = as_actor(agent, rules)
    observations, masks = example_positions(rules, actor.last_point)
    observations, masks = observations[::_SAMPLED_EVERY], masks[::_SAMPLED_EVERY]
    states = actor.start(np.arange(len(masks)), np.random.default_rng(0), seed=0)
    probabilities, _ = actor.step(observations, masks, states)
    return probabilities


def _alike(play: Floats, other: Floats | None) -> bool:
    return other is not None and np.allclose(play, other, atol=_SAME_PLAY)
