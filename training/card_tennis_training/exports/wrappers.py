"""What stood between the game and a model in training. A Bot meets the game bare, so none of it may matter."""

import re
import warnings
from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper, VecNormalize

from card_tennis_env import CardTennisError, Rules
from card_tennis_env.agent import require_same_cards, sample
from card_tennis_env.faces.single import SingleSeatEnv

from ..ppo.vec_env import make_vec_env

WAY_OUT = "Make that step part of a torch module that takes the game's own observations, and export the module."
# Those of Gymnasium and SB3 that only watch. Some hold files, and so cannot be copied and tried like the rest.
_WATCHERS = {
    *("ActionMasker", "Monitor", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics", "RecordVideo"),
    *("TimeLimit", "VecCheckNan", "VecMonitor", "VecVideoRecorder"),
}
_TRIAL_SHOTS = 60  # enough to reach a score, which a wrapper may hide


def normalisers_in(env: Any, rules: Rules, model: object) -> list[VecNormalize]:
    """Each `VecNormalize`, the outermost first. Other rules, and any other wrapper that matters, are refused."""
    layers = [env]
    while isinstance(layers[-1], VecEnvWrapper):
        layers.append(layers[-1].venv)
    *wrappers, games = layers
    if not isinstance(games, VecEnv | gymnasium.Env):
        raise CardTennisError(f"env takes a Gymnasium env or an SB3 VecEnv, not {type(games).__name__}.")
    _check_games(games, rules, model)
    for wrapper in wrappers:
        if not isinstance(wrapper, VecNormalize) and not _only_watches(wrapper):
            _try_out(wrapper, wrapper.venv, _VecSpy(make_vec_env(wrapper.num_envs, **rules.card_rules)))
    return [wrapper for wrapper in wrappers if isinstance(wrapper, VecNormalize)]


def _check_games(games: Any, rules: Rules, model: object) -> None:
    if isinstance(games, DummyVecEnv | gymnasium.Env):
        singles = games.envs if isinstance(games, DummyVecEnv) else [games]
        for single in singles:
            _check_rules(getattr(single.unwrapped, "rules", None), rules, model)
        for single in {str(single): single for single in singles}.values():  # one of each build
            _check_single(single, rules)
    elif hasattr(games, "remotes"):
        _check_in_other_processes(games, rules, model)
    else:
        _check_rules(getattr(getattr(games, "batch", games), "rules", None), rules, model)


def _check_rules(trained_on: object, rules: Rules, model: object) -> None:
    if isinstance(trained_on, Rules):
        require_same_cards(model, trained_on, rules)
    else:
        warnings.warn("The model's env is not one of ours, so its rules and observations go unchecked.", stacklevel=2)


def _check_single(env: Any, rules: Rules) -> None:
    while isinstance(env, gymnasium.Wrapper):
        if not _only_watches(env):
            _try_out(env, env.env, _Spy(SingleSeatEnv(**rules.card_rules)))
        env = env.env


def _check_in_other_processes(games: Any, rules: Rules, model: object) -> None:
    """A `SubprocVecEnv` tells only the names of its wrappers."""
    stand_in = "Pass env= one env that is built in the same way, but in this process."
    if games.closed:
        raise CardTennisError(f"The model's env is closed, so its rules and wrappers cannot be checked. {stand_in}")
    for trained_on in games.get_attr("rules") if games.has_attr("rules") else [None]:
        _check_rules(trained_on, rules, model)
    for description in games.env_method("__str__"):  # such as <Monitor<SingleSeatEnv<CardTennis-v0>>>
        *outer, _ = re.findall(r"<(\w+)(?=<| instance)", description) or [None]
        for name in sorted(set(outer) - _WATCHERS):
            raise CardTennisError(f"{name} is in another process, where it cannot be checked. {stand_in}")


def _only_watches(wrapper: object) -> bool:
    kind = type(wrapper)
    return kind.__name__ in _WATCHERS and kind.__module__.startswith(
        ("gymnasium.", "stable_baselines3.", "sb3_contrib.")
    )


def _try_out(wrapper: Any, inner: Any, spy: "_Spy | _VecSpy") -> None:
    """Play through a copy of the wrapper, around a game of our own, so that the user's env is left as it was."""
    name, generator = type(wrapper).__name__, np.random.default_rng(0)
    try:
        changed = spy.changes_made_by(_copy_around(wrapper, inner, spy), generator)
    except Exception as error:  # whatever the wrapper raises
        raise CardTennisError(
            f"{name} may change what the model sees, and could not be tried ({type(error).__name__}: {error}). "
            "If it changes nothing, pass env= the env that it wraps."
        ) from error
    if changed:
        raise CardTennisError(f"{name} changes the {changed}, and a Bot would play without it. {WAY_OUT}")


def _copy_around(wrapper: Any, inner: Any, spy: Any) -> Any:
    """By its attributes, as `deepcopy` of a whole `VecEnvWrapper` recurses for ever."""
    copy = object.__new__(type(wrapper))
    stand_ins = {id(inner): spy, id(wrapper): copy}
    for name, value in vars(wrapper).items():
        vars(copy)[name] = value if name == "class_attributes" else deepcopy(value, stand_ins)
    return copy


def _any_legal(masks: Any, generator: np.random.Generator) -> Any:
    weights = np.atleast_2d(masks).astype(np.float32)
    return sample(weights, generator.random(len(weights), np.float32))


class _Spy(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Notes what the game gave and got."""

    def reset(self, **options: Any) -> Any:
        observation, info = self.env.reset(**options)
        self._gave = observation.copy()
        return observation, info

    def step(self, action: Any) -> Any:
        self._got = action
        observation, *rest = self.env.step(action)
        self._gave = observation.copy()
        return observation, *rest

    def changes_made_by(self, wrapper: Any, generator: np.random.Generator) -> str | None:
        seen, _ = wrapper.reset(seed=0)
        for _ in range(_TRIAL_SHOTS):
            if not np.array_equal(seen, self._gave):
                return "observations"
            action = _any_legal(self.get_wrapper_attr("action_masks")(), generator)[0]
            with warnings.catch_warnings(action="ignore"):  # a changed action may be illegal
                seen, _, terminated, truncated, _ = wrapper.step(action)
            if not np.array_equal(action, self._got):
                return "actions"
            if terminated or truncated:
                seen, _ = wrapper.reset()
        return None


class _VecSpy(VecEnvWrapper):
    """The same, for a `VecEnv`."""

    def reset(self) -> Any:
        observations = self.venv.reset()
        self._gave = np.array(observations)
        return observations

    def step_async(self, actions: Any) -> None:
        self._got = np.array(actions)
        self.venv.step_async(actions)

    def step_wait(self) -> Any:
        observations, *rest = self.venv.step_wait()
        self._gave = np.array(observations)
        return observations, *rest

    def changes_made_by(self, wrapper: Any, generator: np.random.Generator) -> str | None:
        seen = wrapper.reset()
        for _ in range(_TRIAL_SHOTS):
            if not np.array_equal(seen, self._gave):
                return "observations"
            actions = _any_legal(self.env_method("action_masks"), generator)
            seen, *_ = wrapper.step(actions.copy())
            if not np.array_equal(actions, self._got):
                return "actions"
        return None
