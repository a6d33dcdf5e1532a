"""How a Stable-Baselines3 model is called: for its distribution or its Q-values, which `predict` must choose by."""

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

from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.game.actions import action_count

from .model import POLICY_ADAPTER, WITH_MEMORY, Answer, Inputs, Model, ModelState
from .wrappers import WAYS_OUT, by_name, has_last_point, in_form_of, is_users_own


class SB3Model(Model):
    """The `policy` of `owner`, which is an algorithm or that policy itself."""

    _gives_values = False  # an agent has no use for the critic

    def __init__(self, owner: Any, policy: Any, normalisers: Sequence[nn.Module], rules: Rules) -> None:
        super().__init__(policy, normalisers, rules, has_last_point(policy.observation_space, rules))
        _require_spaces(policy, rules, self.last_point)
        self.recurrent = isinstance(policy, RecurrentActorCriticPolicy)
        self.greedy = self._has_q_values = isinstance(policy, DQNPolicy | QRDQNPolicy)
        if not self._has_q_values and not hasattr(policy, "get_distribution"):
            raise CardTennisError(f"{type(policy).__name__} has no distribution and no Q-values. {POLICY_ADAPTER}")
        if any(weights.isnan().any() for weights in policy.parameters()):
            raise CardTennisError("The model's weights hold NaN, as after too high a learning rate. Train it again.")
        # A stock algorithm only passes predict on to its policy, and an agent is easier to copy without it.
        self._algorithm = owner if owner is not policy and is_users_own(owner.predict) else None
        methods = owner.predict, policy.predict, policy._predict, policy.obs_to_tensor
        self._overrides_predict = any(map(is_users_own, methods))

    def call(self, inputs: Inputs, mask: Tensor, state: ModelState) -> Answer:
        policy, observation = self.module, in_form_of(self.module.observation_space, inputs)
        if isinstance(policy, DQNPolicy):
            return Answer(policy.q_net(observation))
        if isinstance(policy, QRDQNPolicy):
            return Answer(policy.quantile_net(observation).mean(dim=1))
        distribution, state = self._distribution(observation, mask, state)
        return Answer(distribution.logits, policy.predict_values(observation) if self._gives_values else None, state)

    def ask(self, observations: Floats, masks: Masks, state: ModelState = None) -> tuple[Floats, ModelState]:
        if self._overrides_predict:  # it may depart from the policy only at a rare score, or later in training
            self._require_predict_to_agree(observations, masks, state)
        return super().ask(observations, masks, state)

    def check(self, observations: Floats, masks: Masks) -> None:
        super().check(observations, masks)
        if not self._predict_agrees(observations, masks):
            self.greedy = True  # the one other way in which predict may choose
        self._require_predict_to_agree(observations, masks)
        if is_users_own(self.module.forward) and not self._has_q_values:
            self._require_forward_to_agree(observations, masks)

    def for_tracing(self) -> Self:
        twin = super().for_tracing()
        if self.recurrent:  # its critic has a state of its own, which predict does not carry, so it gives no values
            twin.module._process_sequence = _one_step
        else:
            twin._gives_values = True
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """Leave out of a copy what the algorithm needs only for training."""
        state = vars(self).copy()
        if self._algorithm:
            state["_algorithm"] = bare = copy(self._algorithm)
            vars(bare).update(dict.fromkeys(["env", "_vec_normalize_env", "_logger", "replay_buffer"]))
        return state

    def _distribution(self, observation: Any, mask: Tensor, state: ModelState) -> tuple[Any, ModelState]:
        """torch's own `Categorical` over the actions, and the next state."""
        method = self.module.get_distribution
        if not self.recurrent:
            return method(observation, **self._mask_for(method, mask)).distribution, None
        first_state, no_starts = self._zeros(mask)
        distribution, state = method(observation, state or first_state, no_starts, **self._mask_for(method, mask))
        return distribution.distribution, state

    def _zeros(self, mask: Tensor) -> tuple[ModelState, Tensor]:
        """The state that an LSTM starts from, and `episode_starts` that keep any state as it is."""
        (layers, _, size), rows = self.module.lstm_hidden_state_shape, mask.shape[0]
        return tuple(self.any_weights.new_zeros(2, layers, rows, size)), self.any_weights.new_zeros(rows)

    def _mask_for(self, method: Callable[..., Any], mask: Any) -> dict[str, Any]:
        maskable = isinstance(self.module, MaskableActorCriticPolicy)
        return {"action_masks": mask} if maskable or "action_masks" in signature(method).parameters else {}

    def _predict_agrees(self, observations: Floats, masks: Masks, state: ModelState = None) -> bool:
        """Whether `predict` returns the best actions, if greedy, or else the draws, from the same random numbers."""
        inputs, mask = self.as_tensors(observations, masks)
        space, predict = self.module.observation_space, (self._algorithm or self.module).predict
        options = self._mask_for(predict, masks > 0)
        if self._has_q_values:
            options["deterministic"] = True  # or it explores
        if self.recurrent:
            options["state"] = state and tuple(part.cpu().numpy() for part in state)
            options["episode_start"] = np.full(len(masks), state is None)
        with self._same_random_numbers():
            arrays = {name: rows.float().cpu().numpy() for name, rows in inputs.items()}
            actions, next_state = predict(in_form_of(space, arrays), **options)
        if next_state is not None and not self.recurrent:
            raise CardTennisError(f"The model's predict carries a state, and it is no RecurrentPPO. {WITH_MEMORY}")

        actions = torch.as_tensor(actions, device=mask.device)
        if self.greedy:
            scores = self.call(inputs, mask, state).scores
            best_legal = scores.masked_fill(~mask, -torch.inf).amax(dim=1)
            return bool((scores.gather(1, actions[:, None])[:, 0] >= best_legal - 1e-6).all())
        with self._same_random_numbers():
            return torch.equal(actions, self._distribution(in_form_of(space, inputs), mask, state)[0].sample())

    def _require_predict_to_agree(self, observations: Floats, masks: Masks, state: ModelState = None) -> None:
        if not self._predict_agrees(observations, masks, state):
            source = "the Q-values of its network" if self._has_q_values else "the policy's get_distribution"
            raise CardTennisError(
                f"The model's predict returns other actions than come from {source}, so their probabilities are "
                f"unknown. Make your change there. {POLICY_ADAPTER}"
            )

    def _require_forward_to_agree(self, observations: Floats, masks: Masks) -> None:
        """Training calls `forward` and `predict` does not, so a change to it alone leaves two players in one."""
        policy, (inputs, mask) = self.module, self.as_tensors(observations, masks)
        observation, options = in_form_of(policy.observation_space, inputs), self._mask_for(policy.forward, mask)
        if self.recurrent:
            state, no_starts = self._zeros(mask)
            options |= {"lstm_states": RNNStates(state, state), "episode_starts": no_starts}
        with self._same_random_numbers():
            actions, _, log_probabilities, *_ = policy(observation, **options)
        predicted = self._distribution(observation, mask, None)[0].log_prob(actions)
        if not torch.allclose(log_probabilities.exp(), predicted.exp(), atol=1e-4):
            raise CardTennisError(
                f"{type(policy).__name__} chooses in one way in forward, which trains, and in another in predict. "
                "Make the change in _get_action_dist_from_latent, which both call."
            )

    def _same_random_numbers(self) -> AbstractContextManager[None]:
        """Put torch's generator back afterwards, which also leaves the course of training as it would be."""
        device = self.any_weights.device
        return torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type)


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
