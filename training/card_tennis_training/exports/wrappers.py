"""What stood between the game and a model in training: `VecNormalize` is kept, and no other wrapper may matter."""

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
import torch
from gymnasium.wrappers import FrameStackObservation
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper, VecFrameStack, VecNormalize
from torch import nn

from card_tennis_env import CardTennisError, Rules, SingleSeatEnv, layout
from card_tennis_env.agent import require_same_cards
from card_tennis_env.spaces import vector_space

from ..tensors import Constant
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
_ROUNDING = 1e-5  # VecNormalize works in float64, and a Bot in float32
_PASS_THEM = "Pass env=VecNormalize.load(path, venv), with the statistics that env.save(path) wrote after training."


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


class _Normaliser(nn.Module):
    """A `VecNormalize` in torch, with its statistics as they now stand."""

    def __init__(self, wrapper: VecNormalize) -> None:
        super().__init__()
        self._clip = float(wrapper.clip_obs)
        self._tables: Any = nn.ModuleDict()
        all_statistics = by_name(wrapper.obs_rms) if wrapper.norm_obs else {}
        for name, statistics in all_statistics.items():
            mean, spread = statistics.mean, np.sqrt(statistics.var + wrapper.epsilon)
            lost = mean - mean.astype(np.float32)  # which matters where the spread is tiny
            self._tables[name] = Constant([mean, lost, spread])
        self.is_blank = any(not one.mean.any() for one in all_statistics.values())
        # Testing sets both of these to False, and nothing records what norm_reward was in training.
        knows_rewards = wrapper.training or wrapper.norm_reward
        self.reward_unit = np.asarray(wrapper.unnormalize_reward(np.ones(1))).item() if knows_rewards else None

    def forward(self, inputs: Inputs) -> Inputs:
        inputs = inputs.copy()
        for name, table in self._tables.items():
            mean, lost, spread = table.value
            inputs[name] = ((inputs[name] - mean - lost) / spread).clamp(-self._clip, self._clip)
        return inputs


def normalisers_of(model: Any, env: Any, rules: Rules) -> list[_Normaliser]:
    """The normalisers in `env`, or else in the model's own, innermost first. Raise if another wrapper matters."""
    env = getattr(model, "env", None) if env is None and not isinstance(model, nn.Module) else env
    wrappers = [] if env is None else _checked_wrappers(env, rules, model)
    normalisers = [_Normaliser(one) for one in wrappers if isinstance(one, VecNormalize)]
    if not normalisers:
        _require_plain_observations(model, rules)
    if env is None:
        _check_without_env(model, rules)
    if getattr(model, "num_timesteps", 0) and any(one.is_blank for one in normalisers):
        raise CardTennisError(
            f"This VecNormalize has seen nothing, so the model was trained under another. {_PASS_THEM}"
        )
    return normalisers


def _check_without_env(model: Any, rules: Rules) -> None:
    """Raise if the model's action space is from other rules. Those of older zips and of other envs tell none."""
    trained_on = getattr(getattr(model, "action_space", None), "rules", None)
    if trained_on is not None:
        require_same_cards(model, trained_on, rules)
    if not isinstance(model, nn.Module):
        unchecked = "rules and wrappers" if trained_on is None else "wrappers"
        warnings.warn(f"The model holds no env, so its {unchecked} go unchecked. Pass env= too.", stacklevel=5)


def _require_plain_observations(model: Any, rules: Rules) -> None:
    """Raise if the last observation, which a saved model keeps as it saw it and before `VecNormalize`, was changed."""
    space = vector_space(rules, has_last_point(getattr(model, "observation_space", None), rules))

    def is_foreign(observations: Any) -> bool:
        rows: Any = by_name(observations).get("observation")
        fits = isinstance(rows, np.ndarray) and rows.shape[1:] == space.shape
        return fits and not ((rows >= space.low - 1e-6) & (rows <= space.high + 1e-6)).all()

    seen, original = getattr(model, "_last_obs", None), getattr(model, "_last_original_obs", None)
    off_policy = hasattr(model, "replay_buffer")  # these keep an original whether or not anything is normalised
    if original is not None and (not off_policy or (is_foreign(seen) and not is_foreign(original))):
        raise CardTennisError(f"The model was trained under VecNormalize, which is saved apart from it. {_PASS_THEM}")
    if is_foreign(seen):
        raise CardTennisError(f"The model was trained on observations that these rules never give. {WAYS_OUT}")


def _checked_wrappers(env: Any, rules: Rules, model: object) -> list[Any]:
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


def _peeled(env: Any) -> tuple[list[Any], Any]:
    """The wrappers, innermost first, and what they wrap."""
    wrappers: list[Any] = []
    while isinstance(env, VecEnvWrapper | gymnasium.Wrapper):
        wrappers.insert(0, env)
        env = env.venv if isinstance(env, VecEnvWrapper) else env.env
    return wrappers, env


def _rules_elsewhere(games: Any) -> Any:
    """The rules of each game in a `SubprocVecEnv`, which tells only the names of its wrappers."""
    way_out = "Pass env= one env that is built in the same way, but in this process."
    if games.closed:
        raise CardTennisError(f"The model's env is closed, so its rules and wrappers cannot be checked. {way_out}")
    for description in games.env_method("__str__"):  # such as <Monitor<SingleSeatEnv<CardTennis-v0>>>
        *outer, _ = re.findall(r"<(\w+)(?=<| instance)", description) or [None]
        for name in sorted(set(outer) - _WATCHERS):
            unchecked = f"{name} is in another process, where it cannot be checked. {way_out}"
            if name != "ActionMasker":  # which nearly always gives the game's own mask
                raise CardTennisError(unchecked)
            warnings.warn(unchecked, stacklevel=6)
    return games.get_attr("rules") if games.has_attr("rules") else [None]


def _try_out(real: Any, wrappers: list[Any], rules: Rules) -> None:
    """Stack copies of the wrappers on a new game, and play through each. The user's env is left as it was."""
    game = _Game(real.observation_space, rules)
    stack: Any = game
    substitutes: dict[int, Any] = {id(real): game}
    for wrapper in wrappers:
        name = type(wrapper).__name__
        if isinstance(wrapper, VecFrameStack | FrameStackObservation):
            raise CardTennisError(f"{name} changes the observations: it adds earlier ones. {WITH_MEMORY}")
        if isinstance(wrapper, VecEnvWrapper) and not isinstance(stack, VecEnv):
            stack = substitutes[id(wrapper.venv)] = _InEveryRow(stack, wrapper.num_envs)
        masks_another_env = isinstance(wrapper, ActionMasker) and not isinstance(real, SingleSeatEnv)
        if masks_another_env or (name in _WATCHERS and not is_users_own(type(wrapper))):
            stack = substitutes[id(wrapper)] = stack if isinstance(stack, VecEnv) else gymnasium.Wrapper(stack)
            continue
        try:
            stack = _copy_of(wrapper, substitutes)
            changed = _change_made_by(stack if isinstance(stack, VecEnv) else _InEveryRow(stack, 1), game)
        except Exception as error:  # whatever the wrapper raises
            raise CardTennisError(
                f"{name} may change what the model sees, and could not be tried ({type(error).__name__}: {error}). "
                "If it changes nothing, pass env= the same env without it."
            ) from error
        if changed:
            raise CardTennisError(f"{name} changes the {changed}, and an agent would play without it. {WAYS_OUT}")


def _copy_of(wrapper: Any, substitutes: dict[int, Any]) -> Any:
    """A copy that holds the substitutes in the place of the user's envs, which they are listed by the ids of.

    It is made with cloudpickle, since `deepcopy` would leave the user's env in a function's closure.
    """
    copy = substitutes[id(wrapper)] = object.__new__(type(wrapper))

    class Writer(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, item: Any) -> int | None:
            if isinstance(item, type):  # classes are shared
                substitutes[id(item)] = item
            return id(item) if id(item) in substitutes else None

    class Reader(pickle.Unpickler):
        def persistent_load(self, key: int) -> Any:
            return substitutes[key]

    # By its attributes, as a whole VecEnvWrapper recurses for ever, and VecNormalize leaves some out.
    attributes, content = vars(wrapper).copy(), io.BytesIO()
    vars(copy)["class_attributes"] = attributes.pop("class_attributes", None)
    Writer(content).dump(attributes)
    vars(copy).update(Reader(io.BytesIO(content.getvalue())).load())
    return copy


def _change_made_by(stack: VecEnv, game: "_Game") -> str | None:
    """What the stack changes in some shots of the game, beyond what our `_Normaliser`s do too."""
    generator, normalisers = np.random.default_rng(0), nn.Sequential()
    for wrapper in _peeled(stack)[0]:
        if isinstance(wrapper, VecNormalize):
            wrapper.training = False  # so that its statistics stand still
            normalisers.append(_Normaliser(wrapper))
    stack.seed(0)
    seen = stack.reset()
    for _ in range(_TRIAL_SHOTS):
        mask = game.action_masks()
        expected = normalisers({name: torch.tensor(part) for name, part in game.gave.items()})
        for name, rows in by_name(seen).items():
            fits = name in expected and rows.shape[1:] == expected[name].shape
            if not fits or not np.allclose(rows, expected[name].numpy(), _ROUNDING, _ROUNDING):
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
    """Notes what it gave and got. It gives a dict if the env that it replaces does."""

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
