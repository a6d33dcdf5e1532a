"""How a Stable-Baselines3 model is called: for its distribution or its Q-values.

A subclass with a `predict` or `_predict` of its own may choose by anything, and returns only actions. It must end in
torch's draw or argmax, and what goes into that is taken for its scores.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from copy import copy
from inspect import signature
from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.common.recurrent.type_aliases import RNNStates
from sb3_contrib.qrdqn.policies import QRDQNPolicy
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.game import action_count

from .model import POLICY_ADAPTER, WITH_MEMORY, Answer, Inputs, Model, ModelState
from .wrappers import WAYS_OUT, by_name, has_last_point, in_form_of, is_users_own

_LEAST_CHANCE = 1e-35  # its logarithm is finite in every runtime
_UNKNOWN_CHOICE = (
    "The model's predict returns other actions than come from a draw or an argmax in torch, so their probabilities are "
    f"unknown. Make your change in the policy's get_distribution or its Q-network. {POLICY_ADAPTER}"
)


class SB3Model(Model):
    """The `policy` of `owner`, which is an algorithm or that policy itself."""

    _gives_values = False  # an agent has no use for the critic

    def __init__(self, owner: Any, policy: Any, normalisers: Sequence[nn.Module], rules: Rules) -> None:
        super().__init__(policy, normalisers, rules, has_last_point(policy.observation_space, rules))
        _require_spaces(policy, rules, self.last_point)
        if any(weights.isnan().any() for weights in policy.parameters()):
            raise CardTennisError("The model's weights hold NaN, as after too high a learning rate. Train it again.")
        self.recurrent = isinstance(policy, RecurrentActorCriticPolicy)
        self.greedy = self._has_q_values = isinstance(policy, DQNPolicy | QRDQNPolicy)

        # A stock algorithm only passes predict on to its policy, and an agent is easier to copy without it.
        self._algorithm = owner if owner is not policy and is_users_own(owner.predict) else None
        if any(map(is_users_own, (owner.predict, policy.predict, policy.obs_to_tensor))):
            self.untraced = f"{type(owner).__name__}.predict"
        self._chooses_itself = any(
            is_users_own(part._predict) for part in policy.modules() if hasattr(part, "_predict")
        )
        self._asks_predict = self._chooses_itself or bool(self.untraced)

    def call(self, inputs: Inputs, mask: Tensor, state: ModelState) -> Answer:
        if self._asks_predict:
            return self._through_predict(inputs, mask, state)
        observation = in_form_of(self.module.observation_space, inputs)
        scores, state = self._scores(observation, mask, state)
        return Answer(scores, self.module.predict_values(observation) if self._gives_values else None, state)

    def check(self, observations: Floats, masks: Masks) -> None:
        """Training calls `forward` and `predict` does not, so a change to it alone leaves two players in one."""
        super().check(observations, masks)
        policy = self.module
        if self.greedy or not is_users_own(policy.forward) or not hasattr(policy, "get_distribution"):
            return
        inputs, mask = self.as_tensors(observations, masks)
        observation, memory = in_form_of(policy.observation_space, inputs), self._memory(mask, None)
        if memory:
            state, no_starts = memory
            memory = RNNStates(state, state), no_starts
        with self._random_numbers_left_alone():
            actions, _, log_chances, *_ = policy(observation, *memory, **self._mask_for(policy.forward, mask))
        predicted = self._scores(observation, mask, None)[0].softmax(dim=1).gather(1, actions[:, None])
        if not torch.allclose(log_chances.exp(), predicted[:, 0], atol=1e-4):
            raise CardTennisError(
                f"{type(policy).__name__} chooses in one way in forward, which trains, and in another in predict. "
                "Make the change in _get_action_dist_from_latent, which both call."
            )

    def for_tracing(self) -> Self:
        other = super().for_tracing()
        other._asks_predict = False  # which works on NumPy's arrays
        # A recurrent critic has a state of its own, which predict does not carry.
        other._gives_values = hasattr(self.module, "predict_values") and not self.recurrent
        if self.recurrent:
            other.module._process_sequence = _one_step
        return other

    def __getstate__(self) -> dict[str, Any]:
        """Leave out of a copy what the algorithm needs only for training."""
        state = vars(self).copy()
        if self._algorithm:
            state["_algorithm"] = bare = copy(self._algorithm)
            vars(bare).update(dict.fromkeys(["env", "_vec_normalize_env", "_logger", "replay_buffer"]))
        return state

    def _scores(self, observation: Any, mask: Tensor, state: ModelState) -> tuple[Tensor, ModelState]:
        """What the policy chooses by, in torch alone, and its next state."""
        policy, memory = self.module, self._memory(mask, state)
        if self._chooses_itself:
            options = self._mask_for(policy._predict, mask)
            with _Choice(mask, draws=False) as choice:
                result = policy._predict(observation, *memory, deterministic=self.greedy, **options)
            if choice.scores is None:
                raise CardTennisError(_UNKNOWN_CHOICE)
            return choice.scores, result[1] if self.recurrent else None
        if isinstance(policy, DQNPolicy):
            return policy.q_net(observation), None
        if isinstance(policy, QRDQNPolicy):
            return policy.quantile_net(observation).mean(dim=1), None
        result = policy.get_distribution(observation, *memory, **self._mask_for(policy.get_distribution, mask))
        distribution, state = result if self.recurrent else (result, None)
        return distribution.distribution.logits, state

    def _through_predict(self, inputs: Inputs, mask: Tensor, state: ModelState) -> Answer:
        """The scores behind the actions of `predict`. Each call is checked, as it may depart from them at one score."""
        predict = (self._algorithm or self.module).predict
        arrays = {name: rows.float().cpu().numpy() for name, rows in inputs.items()}
        options = self._mask_for(predict, mask.cpu().numpy())
        if self._has_q_values:
            options["deterministic"] = True  # or it explores
        if self.recurrent:
            options["state"] = state and tuple(part.cpu().numpy() for part in state)
            options["episode_start"] = np.full(len(mask), state is None)
        with self._random_numbers_left_alone(), _Choice(mask, draws=True) as choice:
            actions, state = predict(in_form_of(self.module.observation_space, arrays), **options)
        if state is not None and not self.recurrent:
            raise CardTennisError(f"The model's predict carries a state, and it is no RecurrentPPO. {WITH_MEMORY}")

        actions = torch.as_tensor(actions, device=mask.device)
        if choice.scores is not None and torch.equal(choice.actions, actions):
            self.greedy = choice.greedy
            return Answer(choice.scores, state=state and tuple(map(torch.as_tensor, state)))
        if self._has_q_values and mask.gather(1, actions[:, None]).all():  # it found its best legal action itself
            return Answer(torch.eye(mask.shape[1], device=mask.device)[actions])
        raise CardTennisError(_UNKNOWN_CHOICE)

    def _memory(self, mask: Tensor, state: ModelState) -> tuple[Any, ...]:
        """What a recurrent policy takes after the observation: its state, and `episode_starts` that leave it be."""
        if not self.recurrent:
            return ()
        (layers, _, size), rows = self.module.lstm_hidden_state_shape, mask.shape[0]
        return state or tuple(self.any_weights.new_zeros(2, layers, rows, size)), self.any_weights.new_zeros(rows)

    def _mask_for(self, method: Callable[..., Any], mask: Any) -> dict[str, Any]:
        maskable = isinstance(self.module, MaskableActorCriticPolicy)
        return {"action_masks": mask} if maskable or "action_masks" in signature(method).parameters else {}

    def _random_numbers_left_alone(self) -> AbstractContextManager[None]:
        """Put torch's generator back afterwards, so that training takes the course that it would have."""
        device = self.any_weights.device
        return torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type)


class _Choice(TorchFunctionMode):
    """Notes the last draw or argmax over the actions. Unless it `draws`, a draw takes the likeliest, and so traces."""

    scores: Tensor | None = None

    def __init__(self, mask: Tensor, draws: bool) -> None:
        super().__init__()
        self._shape, self._draws = mask.shape, draws

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(function, "__name__", None)
        if name not in ("multinomial", "argmax") or not args or args[0].shape != self._shape:
            return function(*args, **kwargs or {})
        self.greedy = name == "argmax"
        self.scores = args[0] if self.greedy else args[0].clamp(min=_LEAST_CHANCE).log()
        result = function(*args, **kwargs or {}) if self.greedy or self._draws else args[0].argmax(dim=1, keepdim=True)
        self.actions = result.flatten().clone()  # the model may go on to edit the result
        return result


def _one_step(features: Tensor, state: ModelState, episode_starts: Tensor, lstm: nn.LSTM) -> tuple[Tensor, ModelState]:
    """One turn of the LSTM. sb3-contrib's own way branches on `episode_starts`, and so cannot be traced."""
    output, state = lstm(features[None], state)
    return output[0], state


def _require_spaces(policy: Any, rules: Rules, last_point: bool) -> None:
    shapes = {name: part.shape for name, part in by_name(policy.observation_space).items()}
    given = {"observation": (layout(rules, last_point).size,), "action_mask": (action_count(rules),)}
    if not shapes.items() <= given.items() or policy.action_space != spaces.Discrete(action_count(rules)):
        raise CardTennisError(
            f"The model does not fit these rules: it takes {shapes} and plays {policy.action_space}, and they give "
            f"{given}. Pass the rules that it was trained under. If it was trained behind a wrapper: {WAYS_OUT}"
        )
