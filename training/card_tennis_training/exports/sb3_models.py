"""A Stable-Baselines3 model, asked through its own `predict`.

That returns only actions. The probabilities behind them are read as they pass into torch's draw.
"""

import inspect
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from copy import copy
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.common.recurrent.type_aliases import RNNStates
from torch import Tensor
from torch.overrides import TorchFunctionMode

from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.game.actions import action_count

from .choosers import WITH_MEMORY, Chooser, Seen, State, as_seen, has_last_point, in_form_of, own_code
from .normalisers import Normaliser
from .wrappers import WAYS_OUT

_LEAST_CHANCE = 1e-35  # so that a model that is sure of an illegal action still has a legal one


class SB3Chooser(Chooser):
    """`model` is an algorithm or its `policy`."""

    def __init__(self, model: Any, policy: Any, normalisers: Sequence[Normaliser], rules: Rules) -> None:
        super().__init__(policy, normalisers, rules, has_last_point(policy.observation_space, rules))
        _require_spaces(policy, rules, self.last_point)
        self.recurrent = isinstance(policy, RecurrentActorCriticPolicy)
        # A stock algorithm only passes predict on to its policy, and an agent is easier to copy without it.
        self._algorithm = model if model is not policy and own_code(model.predict) else None
        self._explores = hasattr(model, "exploration_rate")  # as DQN does, unless it is told to be deterministic
        self._generator = np.random.default_rng(0)
        self.untraced |= own_code(model.predict, policy.predict, policy.obs_to_tensor)

    def try_out(self, observations: Floats, masks: Masks) -> None:
        """Training calls `forward` and `predict` does not, so a change to it alone leaves two players in one."""
        super().try_out(observations, masks)
        policy = self.module
        if not own_code(policy.forward) or not hasattr(policy, "get_distribution"):
            return
        seen = in_form_of(policy.observation_space, {"observation": observations[:, : self.size], "action_mask": masks})
        tensors, state = policy.obs_to_tensor(seen)[0], self._zeros(len(masks))
        trained, predicted = (
            self._logits(self._scores_in(method, tensors, masks, given)[0].cpu(), torch.tensor(masks))
            for method, given in ((policy.forward, RNNStates(state, state)), (policy._predict, state))
        )
        if not torch.allclose(trained.softmax(dim=1), predicted.softmax(dim=1), atol=1e-4):
            raise CardTennisError(
                f"{type(policy).__name__} chooses in one way in forward, which trains, and in another in predict. "
                "Make the change in _get_action_dist_from_latent, which both call."
            )

    def __getstate__(self) -> dict[str, Any]:
        """For a copy, which can take neither an env nor the gradients in the policy's last distribution."""
        state = vars(self).copy()
        if hasattr(self.module, "action_dist"):
            self.module.action_dist.distribution = None
        if self._algorithm:
            state["_algorithm"] = bare = copy(self._algorithm)
            vars(bare).update(dict.fromkeys(["env", "_vec_normalize_env", "_logger", "replay_buffer"]))
        return state

    def _ask(self, seen: Seen, masks: Masks, state: State) -> tuple[Tensor, State]:
        predict = (self._algorithm or self.module).predict
        options = self._mask_for(predict, masks) | ({"deterministic": True} if self._explores else {})
        if self.recurrent:
            options["state"] = state and tuple(part.cpu().numpy() for part in state)
            options["episode_start"] = np.full(len(masks), state is None)
        choice = _Choice(masks.shape, self._generator.random((len(masks), 1), np.float32))
        with choice:
            actions, state = predict(in_form_of(self.module.observation_space, seen), **options)
        if self.recurrent:
            state = tuple(map(torch.as_tensor, state))
        elif state is not None:
            raise CardTennisError(
                f"The model's predict carries a state along, and it is no RecurrentPPO. {WITH_MEMORY}"
            )
        if choice.scores is not None and np.array_equal(choice.actions.cpu(), actions):
            self.greedy = choice.greedy
            return choice.scores, state
        if self._explores and masks[np.arange(len(masks)), actions].all():  # it found its best legal action itself
            self.greedy = True
            return torch.eye(masks.shape[1])[actions], state
        raise CardTennisError(
            "The model's predict returns other actions than torch drew, so their probabilities are unknown. "
            "Make that change to the logits, in the policy's get_distribution."
        )

    def _trace(self, seen: Seen, mask: Tensor, state: State) -> tuple[list[Tensor], State]:
        """A recurrent critic has a state of its own, which `predict` does not carry, so it gives no values."""
        policy, observation = self.module, in_form_of(self.module.observation_space, seen)
        has_values = hasattr(policy, "predict_values") and not self.recurrent
        values = [policy.predict_values(observation)] if has_values else []
        scores, result = self._scores_in(policy._predict, observation, mask, state or self._zeros(mask.shape[0]))
        return [scores, *values], result[1] if self.recurrent else None

    def _zeros(self, rows: int) -> State:
        """The state that `predict` starts from."""
        if not self.recurrent:
            return None
        layers, _, size = self.module.lstm_hidden_state_shape
        return tuple(torch.zeros(2, layers, rows, size, device=self.device))

    def _scores_in(self, method: Callable[..., Any], observation: Any, mask: Any, state: State) -> tuple[Tensor, Any]:
        """The scores that it chooses by, and what it returns."""
        choice, options = _Choice(mask.shape), self._mask_for(method, mask)
        if self.recurrent:
            options |= {"lstm_states": state, "episode_starts": torch.zeros(mask.shape[0], device=self.device)}
        with choice, _NoStarts() if self.recurrent else nullcontext():
            result = method(observation, deterministic=self.greedy, **options)
        if choice.scores is None:
            raise CardTennisError(f"{method.__qualname__} must choose by a distribution's sample, or by argmax.")
        return choice.scores, result

    def _mask_for(self, method: Callable[..., Any], mask: Any) -> dict[str, Any]:
        maskable = isinstance(self.module, MaskableActorCriticPolicy)
        return {"action_masks": mask > 0} if maskable or "action_masks" in inspect.signature(method).parameters else {}


class _Choice(TorchFunctionMode):
    """Notes the last draw or argmax over the actions. It draws by `draws`, so that torch's generator is left alone."""

    scores: Tensor | None = None

    def __init__(self, shape: Sequence[int], draws: Any = None) -> None:
        super().__init__()
        self._shape, self._draws = tuple(shape), draws

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(function, "__name__", None)
        if name not in ("multinomial", "argmax") or not args or args[0].shape != self._shape:
            return function(*args, **kwargs or {})
        self.greedy = name == "argmax"
        if self.greedy:
            self.scores, result = args[0], function(*args, **kwargs or {})
        else:
            self.scores, result = args[0].clamp(min=_LEAST_CHANCE).log(), self._draw(args[0])
        self.actions = result.flatten().clone()  # the model may go on to edit the result
        return result

    def _draw(self, probabilities: Tensor) -> Tensor:
        if self._draws is None:  # any action will do
            return probabilities.argmax(dim=1, keepdim=True)
        totals = probabilities.cumsum(dim=1)
        return torch.searchsorted(totals, (1 - torch.tensor(self._draws).to(totals)) * totals[:, -1:])


class _NoStarts(TorchFunctionMode):
    """sb3-contrib branches on `torch.all(episode_starts == 0)`, which cannot be traced. Here it always holds."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is torch.all and len(args) == 1 and not kwargs:
            return True
        return function(*args, **kwargs or {})


def _require_spaces(policy: Any, rules: Rules, last_point: bool) -> None:
    space = policy.observation_space
    shapes = {name: part.shape for name, part in as_seen(getattr(space, "spaces", space)).items()}
    given = {"observation": (layout(rules, last_point).size,), "action_mask": (action_count(rules),)}
    if not shapes.items() <= given.items() or policy.action_space != spaces.Discrete(action_count(rules)):
        raise CardTennisError(
            f"The model does not fit these rules: it takes {shapes} and plays {policy.action_space}, and they give "
            f"{given}. Pass the rules that it was trained under. If it was trained behind a wrapper: {WAYS_OUT}"
        )
