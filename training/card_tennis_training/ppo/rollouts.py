"""What Stable-Baselines3 plays PPO's rollouts with: the games, the policy, and a buffer in which both seats learn."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.buffers import DictRolloutBuffer
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from card_tennis_agents.baselines import good_shots
from card_tennis_env import ActionSpace, Agent, BatchEnv, BatchStep, layout
from card_tennis_env.game import action_count
from card_tennis_env.seat import Seat, after_replies
from card_tennis_env.spaces import vector_space

from ..importance import importance
from ..network import FORCED_MISS_VALUE, Network, a_miss_only_loses, draw
from ..tensors import Arrays, prefixed, within


class Games(VecEnv):
    """The games of whichever seat is to move; or of seat 0 alone, if there is an opponent. Rewards are the mover's.

    Where points are independent each is an episode, and otherwise each match is. `forced` marks the games in which
    every legal shot misses, and it does not matter which.
    """

    render_mode = None

    def __init__(self, batch: BatchEnv, opponent: Agent | None) -> None:
        self.batch, self.opponent, self._rules = batch, opponent, batch.rules
        self._other_seat = Seat(opponent, batch.rules, batch.num_envs)
        if self._other_seat.last_point:
            batch.engine.show_last_points()
        self.generator = np.random.default_rng(0)  # the learner brings a new one for each round
        self.last = batch.reset()
        seen = {
            "observation": vector_space(batch.rules),
            "action_mask": spaces.MultiBinary(action_count(batch.rules)),
            "forced": spaces.Box(0, 1, (), np.bool_),  # type: ignore[arg-type]
        }
        super().__init__(batch.num_envs, spaces.Dict(seen), ActionSpace(batch.rules))

    def state(self) -> Arrays:
        """Return a copy of the games, and of what a recurrent opponent remembers of them."""
        arrays = prefixed("games", self.batch.state())
        if self._other_seat.last_point:
            arrays |= prefixed("opponent", self._other_seat.saved())
        return arrays

    def restore(self, state: Arrays) -> None:
        """Go back to what `state` gave. A `reset` must follow."""
        games, memory = within("games", state), within("opponent", state)
        # Before version 0.4.0, an opponent that reads the score was met in best of three, whatever the recipe said.
        same_format = games["made_for"] == self.batch.state()["made_for"]
        self.last = self.batch.restore(games) if same_format else self.batch.reset()
        if memory and same_format:
            self._other_seat.restore(memory)
        else:
            self._other_seat.new_matches()

    def reset(self) -> Arrays:
        """Return the games as they stand. SB3 asks for this before its first step, even in a run that goes on."""
        return self._go_on_from(self.last)

    def step_async(self, actions: NDArray[np.int64]) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Arrays, NDArray[np.float32], NDArray[np.bool_], list[dict[str, Any]]]:
        movers = self.last.player
        seen = self._go_on_from(self.batch.step(self._actions))
        rewards = self.last.rewards[np.arange(self.num_envs), movers]
        ended = self.last.point_length > 0 if self._rules.independent_points else self.last.done
        return seen, rewards, ended, [{} for _ in range(self.num_envs)]

    def _go_on_from(self, step: BatchStep) -> Arrays:
        if self.opponent is not None:
            step = after_replies(self.batch, step, self._other_seat, self.generator)
            step = step._replace(observation=step.observation[:, : layout(self._rules).size])
        self.last = step
        return {"observation": step.observation, "action_mask": step.action_mask, "forced": self._forced(step)}

    def _forced(self, step: BatchStep) -> NDArray[np.bool_]:
        if not a_miss_only_loses(self._rules):
            return np.zeros(self.num_envs, bool)
        return np.asarray(~good_shots(self._rules, step.observation, step.action_mask).any(axis=1))

    # The games are rows of one batch, not objects, so they share this object's attributes.

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise NotImplementedError("The games of a batch have no attributes of their own.")

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        raise NotImplementedError("The games of a batch have no methods of their own.")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""


class Minibatch(NamedTuple):
    """The steps of one update, less the forced misses: those add nothing to the loss."""

    observations: Tensor
    masks: Tensor
    actions: Tensor
    log_probabilities: Tensor  # of those actions, when they were played
    advantages: Tensor  # normalised over all the steps
    returns: Tensor
    steps: int  # forced misses included


class TwoSeatBuffer(DictRolloutBuffer):
    """Credits each move with its own seat's rewards.

    A move's return rests on the value of that seat's next decision. The opponent's value would not do: it is
    blind to the cards that the move kept.
    """

    def __init__(self, *args: Any, games: Games, plays_for_the_set: bool = False, **kwargs: Any) -> None:
        self._games, self._plays_for_the_set = games, plays_for_the_set
        super().__init__(*args, **kwargs)
        self.movers = np.zeros((self.buffer_size + 1, self.n_envs), np.intp)  # [step, game], and who moves next

    def reset(self) -> None:
        if not hasattr(self, "movers"):  # every array is written whole in each round, so one set will do
            super().reset()
            return
        self.pos, self.full = 0, False
        self.movers[0] = self._games.last.player

    def add(self, *args: Any, **kwargs: Any) -> None:
        super().add(*args, **kwargs)
        self.movers[self.pos] = self._games.last.player

    def compute_returns_and_advantage(self, last_values: Tensor, dones: NDArray[Any]) -> None:
        """Work out the TD(lambda) return of each move. Less the move's value, that is its generalised advantage."""
        games, seats = np.arange(self.n_envs), np.array([[0], [1]])
        ended = np.vstack([self.episode_starts[1:], dones]).astype(bool)
        growth = self._growth_of_the_stakes()

        def by_seat(step: int, movers_gain: NDArray[np.float32]) -> NDArray[np.float32]:
            """Return gains by [seat, game]: what the mover gains, the other loses."""
            return np.where(self.movers[step] == seats, movers_gain, -movers_gain)

        ahead: NDArray[Any] = by_seat(self.buffer_size, last_values.cpu().numpy().ravel())
        for step in reversed(range(self.buffer_size)):
            ahead = by_seat(step, self.rewards[step]) + self.gamma * np.where(ended[step], 0, ahead) * growth[step]
            mover = self.movers[step], games
            self.returns[step] = ahead[mover]
            ahead[mover] = self.gae_lambda * self.returns[step] + (1 - self.gae_lambda) * self.values[step]
        self.advantages = self.returns - self.values

    def _growth_of_the_stakes(self) -> NDArray[np.float32]:
        """Return by [step, game] what the point in play after this step counts, where the one before it counts 1."""
        if not self._plays_for_the_set:
            return np.ones_like(self.rewards)
        seen = [*self.observations["observation"], self._games.last.observation]
        stakes = np.array([importance(self._games.batch.rules, observations) for observations in seen])
        return stakes[1:] / stakes[:-1]

    def shuffled(self, batch_size: int, generator: np.random.Generator) -> Iterator[Minibatch]:
        """Yield one pass over the round. SB3's own `get` would draw on NumPy's global generator."""
        seen = self.observations
        observations, masks = (
            np.reshape(seen[name], (-1, seen[name].shape[-1])) for name in ("observation", "action_mask")
        )
        order = generator.permutation(self.buffer_size * self.n_envs)
        for first in range(0, len(order), batch_size):
            steps = order[first : first + batch_size]
            advantages = self.advantages.take(steps)
            advantages = (advantages - advantages.mean()) / (advantages.std(ddof=1) + 1e-8)
            free = ~seen["forced"].take(steps)
            rows = steps[free]
            yield Minibatch(
                observations=self.to_torch(observations.take(rows, axis=0), copy=False),
                masks=self.to_torch(masks.take(rows, axis=0), copy=False),
                actions=self.to_torch(self.actions.take(rows)),
                log_probabilities=self.to_torch(self.log_probs.take(rows)),
                advantages=self.to_torch(advantages[free]),
                returns=self.to_torch(self.returns.take(rows)),
                steps=len(steps),
            )


class MaskedPolicy(BasePolicy):
    """Our network, as the policy that SB3 collects rollouts with."""

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        schedule: Any,
        use_sde: bool,
        network: Network,
        optimizer: torch.optim.Optimizer,
        games: Games,
    ) -> None:
        super().__init__(observation_space, action_space)  # SB3 passes the first four
        self.network, self.optimizer, self._games = network, optimizer, games

    def forward(self, seen: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Return each game's action, value and log-probability. Forced misses, four moves in ten, skip the network."""
        masks = seen["action_mask"]
        actions = masks.argmax(dim=1)
        values = torch.full_like(actions, FORCED_MISS_VALUE, dtype=torch.float32)
        log_probabilities = torch.zeros_like(values)

        free = torch.nonzero(~seen["forced"])[:, 0]
        logits, values[free] = self.network(seen["observation"].index_select(0, free), masks.index_select(0, free))
        probabilities = logits.softmax(dim=1)
        drawn = draw(probabilities, self._games.generator)[:, None]
        actions[free] = drawn[:, 0]
        log_probabilities[free] = probabilities.gather(1, drawn)[:, 0].log()
        return actions, values, log_probabilities

    def predict_values(self, seen: dict[str, Tensor]) -> Tensor:
        _, values = self.network(seen["observation"], seen["action_mask"])
        return values

    def _predict(self, observation: Any, deterministic: bool = False) -> Tensor:
        """Sample actions, whatever `deterministic` says. SB3 asks this method of every policy."""
        return self.forward(observation)[0]
