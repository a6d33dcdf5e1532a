"""PPO as a recipe has it, one round at a time."""

from copy import deepcopy

import numpy as np

from card_tennis_agents import load
from card_tennis_env import Agent, BatchEnv, CardTennisError, Rules
from card_tennis_env.agent import checked_agent, may_remember, reseed

from ..networks.arrays import Arrays, load_moments, load_weights, moments_of, prefixed, weights_of, within
from ..networks.network import Network, NetworkPolicy
from ..networks.settings import torch_settings
from ..recipes.recipe import Recipe, is_a_label
from .algorithm import Round, TwoSeatPPO
from .games import Games
from .importance import FORMAT

_POOL_SIZE = 16  # past selves, evenly spaced over the run: more are more varied, and make checkpoints larger


class PPOLearner:
    """PPO, one round at a time. `opponent` stands in for the one that the recipe names.

    Each round draws on a generator made from the seed and the steps done, so a checkpoint needs to hold none.
    """

    def __init__(self, recipe: Recipe, network: Network, opponent: Agent | None = None) -> None:
        self.recipe, self.network = recipe, network
        # Whole matches, whatever the recipe's format, so that a Bot that reads the score has met them all.
        rules = recipe.rules.cards_only.replace(match=FORMAT) if recipe.reward == "match" else recipe.rules.cards_only
        batch = BatchEnv(recipe.games, recipe.seed, reward="point", **rules.options)
        self._pool: list[Arrays] = []
        self._past_self = NetworkPolicy(deepcopy(network))
        opponent = self._named_opponent(batch.rules) if opponent is None else checked_agent(opponent, recipe.rules)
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

        self.ppo.round = Round(
            learning_rate=_between(recipe.learning_rate, recipe.final_learning_rate, progress),
            entropy=_between(recipe.entropy, recipe.final_entropy, progress),
            exploration=recipe.exploration * (1 - progress) ** 3,
        )
        self.ppo.learn(recipe.round_steps, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]

    def state(self) -> Arrays:
        arrays = prefixed("network", weights_of(self.network)) | self._games.state()
        arrays |= prefixed("optimizer", moments_of(self.ppo.policy.optimizer))
        for number, weights in enumerate(self._pool):
            arrays |= prefixed(f"pool/{number}", weights)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        load_weights(self.network, within("network", arrays))
        self._games.start_from(arrays)
        self.ppo.set_env(self._games)  # which has SB3 reset it before the next round
        load_moments(self.ppo.policy.optimizer, within("optimizer", arrays))
        self._pool = [weights for number in range(_POOL_SIZE) if (weights := within(f"pool/{number}", arrays))]


def _between(first: float, last: float, progress: float) -> float:
    return first + (last - first) * progress
