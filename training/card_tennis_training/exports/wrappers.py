"""What stood between the game and a model in training. An agent meets the game bare, so none of it may matter."""

import io
import pickle
import re
import warnings
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import cloudpickle
import gymnasium
import numpy as np
from gymnasium.wrappers import FrameStackObservation
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper, VecFrameStack, VecNormalize

from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.agent import require_same_cards
from card_tennis_env.faces.single import SingleSeatEnv

from .model import POLICY_ADAPTER, WITH_MEMORY, Inputs

WAYS_OUT = (
    "Put that step and the model's policy into one torch module, which takes the game's own observation and mask. "
    f"{WITH_MEMORY} {POLICY_ADAPTER}"
)
_LIBRARIES = ("gymnasium", "stable_baselines3", "sb3_contrib")
# Those of Gymnasium and SB3 that only watch. Some hold files, and so cannot be copied and tried like the rest.
_WATCHERS = {
    *("Monitor", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics", "RecordVideo", "TimeLimit"),
    *("VecCheckNan", "VecMonitor", "VecVideoRecorder"),
}
_TRIAL_SHOTS = 200  # enough to reach a second set, whose score a wrapper may hide


def checked_wrappers(env: Any, rules: Rules, model: object) -> list[Any]:
    """The wrappers around the whole env, innermost first. Raise on other rules, or any change but `VecNormalize`'s."""
    outer, games = _peeled(env)
    if not isinstance(games, VecEnv | gymnasium.Env):
        raise CardTennisError(f"env takes a Gymnasium env or an SB3 VecEnv, not {type(games).__name__}.")
    builds = {}
    for single in games.envs if isinstance(games, DummyVecEnv) else [games]:
        inner, game = _peeled(single)
        for trained_on in _rules_elsewhere(game) if hasattr(game, "remotes") else [getattr(game, "rules", None)]:
            if isinstance(trained_on, Rules):
                require_same_cards(model, trained_on, rules)
            else:
                warnings.warn("The model's env is not ours, so its rules and observations go unchecked.", stacklevel=5)
        builds[str(single)] = game, inner + outer
    for game, wrappers in builds.values():
        _try_out(game, wrappers, rules)
    return outer


def by_name(observation: Any) -> Inputs:
    """The parts of an observation or of its space, be it a dict or the bare vector."""
    return dict(observation) if isinstance(observation, Mapping) else {"observation": observation}


def in_form_of(space: Any, inputs: Inputs) -> Any:
    """A dict or the bare vector, whichever the space holds."""
    return {name: inputs[name] for name in space} if isinstance(space, Mapping) else inputs["observation"]


def has_last_point(space: Any, rules: Rules) -> bool:
    """Whether this observation space is that of `last_point=True`."""
    vector = by_name(space).get("observation")
    return getattr(vector, "shape", None) == (layout(rules, last_point=True).size,)


def is_users_own(code: Any) -> bool:
    """Whether this class or method is the user's, and not a library's."""
    return getattr(code, "__module__", "").partition(".")[0] not in _LIBRARIES


def normalised(wrapper: VecNormalize, inputs: Inputs) -> Inputs:
    return inputs | by_name(wrapper.normalize_obs(in_form_of(wrapper.observation_space, inputs)))


def _peeled(env: Any) -> tuple[list[Any], Any]:
    """The wrappers, innermost first, and what they wrap."""
    wrappers: list[Any] = []
    while isinstance(env, VecEnvWrapper | gymnasium.Wrapper):
        wrappers.insert(0, env)
        env = env.venv if isinstance(env, VecEnvWrapper) else env.env
    return wrappers, env


def _rules_elsewhere(games: Any) -> Any:
    """The rules of each game in a `SubprocVecEnv`, which tells only the names of its wrappers."""
    stand_in = "Pass env= one env that is built in the same way, but in this process."
    if games.closed:
        raise CardTennisError(f"The model's env is closed, so its rules and wrappers cannot be checked. {stand_in}")
    for description in games.env_method("__str__"):  # such as <Monitor<SingleSeatEnv<CardTennis-v0>>>
        *outer, _ = re.findall(r"<(\w+)(?=<| instance)", description) or [None]
        for name in sorted(set(outer) - _WATCHERS):
            unchecked = f"{name} is in another process, where it cannot be checked. {stand_in}"
            if name != "ActionMasker":  # which nearly always gives the game's own mask
                raise CardTennisError(unchecked)
            warnings.warn(unchecked, stacklevel=6)
    return games.get_attr("rules") if games.has_attr("rules") else [None]


def _try_out(real: Any, wrappers: list[Any], rules: Rules) -> None:
    """Stack copies of the wrappers on a new game, and play through each. The user's env is left as it was."""
    game = _Game(real.observation_space, rules)
    stack: Any = game
    stand_ins: dict[int, Any] = {id(real): game}
    for wrapper in wrappers:
        name = type(wrapper).__name__
        if isinstance(wrapper, VecFrameStack | FrameStackObservation):
            raise CardTennisError(f"{name} changes the observations: it adds earlier ones. {WITH_MEMORY}")
        if isinstance(wrapper, VecEnvWrapper) and not isinstance(stack, VecEnv):
            stack = stand_ins[id(wrapper.venv)] = _InEveryRow(stack, wrapper.num_envs)
        masks_another_env = isinstance(wrapper, ActionMasker) and not isinstance(real, SingleSeatEnv)
        if masks_another_env or (name in _WATCHERS and not is_users_own(type(wrapper))):
            stack = stand_ins[id(wrapper)] = stack if isinstance(stack, VecEnv) else gymnasium.Wrapper(stack)
            continue
        try:
            stack = _copy_of(wrapper, stand_ins)
            changed = _change_made_by(stack if isinstance(stack, VecEnv) else _InEveryRow(stack, 1), game)
        except Exception as error:  # whatever the wrapper raises
            raise CardTennisError(
                f"{name} may change what the model sees, and could not be tried ({type(error).__name__}: {error}). "
                "If it changes nothing, pass env= the same env without it."
            ) from error
        if changed:
            raise CardTennisError(f"{name} changes the {changed}, and an agent would play without it. {WAYS_OUT}")


def _copy_of(wrapper: Any, stand_ins: dict[int, Any]) -> Any:
    """A copy that holds the stand-ins in the place of the user's envs, which they are listed by the ids of.

    It is made with cloudpickle, since `deepcopy` would leave the user's env in a function's closure.
    """
    copy = stand_ins[id(wrapper)] = object.__new__(type(wrapper))

    class Writer(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, item: Any) -> int | None:
            if isinstance(item, type):  # classes are shared
                stand_ins[id(item)] = item
            return id(item) if id(item) in stand_ins else None

    class Reader(pickle.Unpickler):
        def persistent_load(self, key: int) -> Any:
            return stand_ins[key]

    # By its attributes, as a whole VecEnvWrapper recurses for ever, and VecNormalize leaves some out.
    attributes, content = vars(wrapper).copy(), io.BytesIO()
    vars(copy)["class_attributes"] = attributes.pop("class_attributes", None)
    Writer(content).dump(attributes)
    vars(copy).update(Reader(io.BytesIO(content.getvalue())).load())
    return copy


def _change_made_by(stack: VecEnv, game: "_Game") -> str | None:
    generator = np.random.default_rng(0)
    normalisers = [one for one in _peeled(stack)[0] if isinstance(one, VecNormalize)]
    stack.seed(0)
    seen = stack.reset()
    for _ in range(_TRIAL_SHOTS):
        expected, mask = game.gave, game.action_masks()
        for normaliser in normalisers:
            expected = normalised(normaliser, expected)
        for name, rows in by_name(seen).items():
            if name not in expected or rows.shape[1:] != expected[name].shape or (rows != expected[name]).any():
                return "observations"
        if not np.array_equal(np.asarray(stack.env_method("action_masks")[0], bool), mask):
            return "masks"
        action = generator.choice(np.flatnonzero(mask))
        with warnings.catch_warnings(action="ignore"):  # a changed action may be illegal
            seen = stack.step(np.full(stack.num_envs, action))[0]
        if not np.array_equal(action, game.got):
            return "actions"
    return None


class _Game(SingleSeatEnv):
    """Notes what it gave and got. It gives a dict if the env that it stands in for does."""

    def __init__(self, space: Any, rules: Rules) -> None:
        super().__init__(last_point=has_last_point(space, rules), **rules.cards_only.options)
        self.observation_space = space

    def reset(self, **options: Any) -> Any:
        return self._noted(*super().reset(**options))

    def step(self, action: Any) -> Any:
        self.got = action
        return self._noted(*super().step(action))

    def _noted(self, vector: Any, *rest: Any) -> Any:
        self.gave = {"observation": vector, "action_mask": self.action_masks().astype(np.int8)}
        return deepcopy(in_form_of(self.observation_space, self.gave)), *rest


class _InEveryRow(VecEnvWrapper):
    """One game as a `VecEnv` of any size."""

    def __init__(self, env: Any, rows: int) -> None:
        super().__init__(DummyVecEnv([lambda: env]))
        self.num_envs = rows

    def reset(self) -> Any:
        return self._repeated(self.venv.reset())

    def step_wait(self) -> Any:
        return tuple(map(self._repeated, self.venv.step_wait()))

    def env_method(self, *args: Any, **options: Any) -> Any:
        return self._repeated(self.venv.env_method(*args, **options))

    def _repeated(self, row: Any) -> Any:
        if isinstance(row, dict):
            return {name: self._repeated(part) for name, part in row.items()}
        return row * self.num_envs if isinstance(row, list) else row.repeat(self.num_envs, axis=0)
