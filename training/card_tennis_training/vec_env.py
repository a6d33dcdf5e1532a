"""The batch engine in the shape that Stable-Baselines3 takes."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv, VecMonitor

from card_tennis_agents import load
from card_tennis_env import ActionSpace, Agent, CardTennisError, IllegalAction, Rules
from card_tennis_env.aec import PLAYERS, reset_options
from card_tennis_env.agent import AgentOrName, Floats, Masks
from card_tennis_env.game import checked_seed, whole_number
from card_tennis_env.spaces import vector_space
from card_tennis_env.vector import Outcome, VectorGames

_INSTEAD = """For that, give Stable-Baselines3's own make_vec_env the id "card_tennis_env:CardTennis-v0"."""
_FIXED = ("rules", "last_point", "observation_space", "action_space", "render_mode", "metadata")


def make_vec_env(
    num_envs: int,
    opponent: AgentOrName = "random",
    seed: int | None = 0,
    *,
    seat: str = "player_0",
    on_illegal: str = "raise",
    **options: Any,
) -> VecEnv:
    """Make an environment for MaskablePPO: one seat of many matches, against an agent, its name or its file.

    Other keywords go to `BatchEnv`.
    """
    env = BatchVecEnv(VectorGames(num_envs, seat, on_illegal, _INSTEAD, options), opponent)
    env.seed(seed)
    return VecMonitor(env)


class BatchVecEnv(VecEnv):
    """One batch as SB3's vector of games. The methods that take `indices` answer as if each game were an object."""

    render_mode = None

    def __init__(self, games: VectorGames, opponent: AgentOrName) -> None:
        self._games, self.batch = games, games.batch
        self.rules: Rules = self.batch.rules
        self.last_point = games.last_point
        self.opponent = opponent
        self._generator = np.random.default_rng()
        self.num_envs = self.batch.num_envs
        self._own_attributes: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        super().__init__(self.num_envs, vector_space(self.rules, self.last_point), ActionSpace(self.rules))

    @property
    def opponent(self) -> Agent | None:
        return self._games.opponent

    @opponent.setter
    def opponent(self, opponent: AgentOrName) -> None:
        self.set_opponent(opponent)

    def set_opponent(self, opponent: AgentOrName) -> None:
        """From its next shot on, the other seat of every game is played by this agent, name or Bot's path."""
        self._games.set_opponent(load(opponent, self.rules) if isinstance(opponent, str | os.PathLike) else opponent)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next `reset`. The whole batch takes the first of the seeds returned."""
        return super().seed(None if seed is None else checked_seed(seed))

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        if isinstance(options, list) and len(options) != self.num_envs:
            raise CardTennisError(f"options must be one dict, or a list of {self.num_envs}, not of {len(options)}.")
        super().set_options(options)

    def reset(self) -> Floats:
        seed, options = self._seeds[0], [reset_options(one, self.rules) for one in self._options]
        if seed is not None:
            self._generator = np.random.default_rng(seed)
        self._games.reset(self._generator, seed, options)
        self._reset_seeds()
        self._reset_options()
        return self._games.observations()

    def step_async(self, actions: NDArray[np.int64]) -> None:
        self._actions = np.array(actions)

    def step_wait(self) -> tuple[Floats, Floats, NDArray[np.bool_], list[dict[str, Any]]]:
        try:
            outcome = self._games.step(self._actions, self._generator)
        except IllegalAction as error:
            error.add_note('For a learner that ignores masks, such as PPO or DQN, pass on_illegal="forfeit".')
            raise
        infos = [{"TimeLimit.truncated": False} for _ in range(self.num_envs)]
        for game in np.flatnonzero(outcome.done).tolist():
            infos[game] |= _result(outcome, game)
        return self._games.observations(), outcome.rewards, outcome.done, infos

    def action_masks(self) -> Masks:
        return self._games.masks()

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        if method_name == "action_masks":
            return list(self.action_masks(*args, **kwargs)[self._chosen(indices)])
        if method_name == "set_opponent":
            if len(set(self._chosen(indices))) < self.num_envs:
                raise CardTennisError(f"A batch has one opponent, not one for each game. {_INSTEAD}")
            self.set_opponent(*args, **kwargs)
            return [None] * self.num_envs
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        games = self._chosen(indices)
        if attr_name == "action_masks":
            return [lambda game=game: self.action_masks()[game] for game in games]
        if attr_name in (*_FIXED, "opponent", "set_opponent", "batch"):
            return [getattr(self, attr_name)] * len(games)
        if any(attr_name not in self._own_attributes[game] for game in games):
            raise AttributeError(f"The games of a batch have no {attr_name} of their own. {_INSTEAD}")
        return [self._own_attributes[game][attr_name] for game in games]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        games = self._chosen(indices)
        if attr_name in (*_FIXED, "action_masks", "batch"):
            raise CardTennisError(f"A batch keeps its {attr_name}. Make another with make_vec_env.")
        if attr_name == "opponent":
            self.env_method("set_opponent", value, indices=indices)
            return
        for game in games:
            self._own_attributes[game][attr_name] = value

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._chosen(indices)]

    def get_images(self) -> Sequence[None]:
        raise CardTennisError(f"The batch engine draws nothing. {_INSTEAD}")

    def close(self) -> None:
        """There is nothing to release."""

    def _chosen(self, indices: Any) -> list[int]:
        count = self.num_envs
        if indices is None:
            return list(range(count))
        listed = indices if np.iterable(indices) else [indices]
        return [whole_number("An index", index, -count, count - 1) % count for index in listed]


def _result(outcome: Outcome, game: int) -> dict[str, Any]:
    result = {
        "terminal_observation": outcome.last_observation[game].copy(),
        "winner": PLAYERS[outcome.winner[game]],
        "points_played": int(outcome.points_played[game]),
    }
    if outcome.forfeited[game]:
        result["illegal_action"] = True
    return result
