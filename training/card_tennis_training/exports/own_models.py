"""A model of the user's own, as an agent or as a Bot."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from card_tennis_agents import Policy, RecurrentPolicy
from card_tennis_agents.bot import Bot, RecurrentBot
from card_tennis_agents.files import AnyPath, names_a_folder, require_writable, user_path, write_whole
from card_tennis_agents.positions import example_positions, example_turns
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.agent import Floats, Masks, States, checked_rules
from card_tennis_env.game import true_or_false

from ..tensors import at_rest, torch_settings
from .model import Model, StateRows
from .modules import torch_model, unwrapped

_DECLARATIONS = ("ignores_score", "left_right_symmetric")


def as_agent(
    model: Any,
    rules: Rules,
    seed: int | None = None,
    *,
    env: Any = None,
    inputs: Sequence[str] | None = None,
    last_point: bool | None = None,
) -> Policy | Any:
    """A Stable-Baselines3 model or a torch module as an agent for these rules, which plays only legal actions.

    A Stable-Baselines3 model draws from its policy's distribution; DQN and QR-DQN play their best legal action. A
    module takes a batch of observation vectors, and perhaps an `action_mask`, and returns a logit for each action or
    (logits, values). The model is not copied, so the agent goes on learning with it. It runs in eval mode and without
    gradients.

    `RecurrentPPO` becomes a `RecurrentPolicy`, as does a module whose `forward` also takes a `state` and returns the
    next one last, and any model that reads the observations of `last_point=True`. Any other becomes a `Policy`.

    Where a module's signature does not say what it takes, `inputs` does, in order: ("observation", "action_mask",
    "state") or fewer. `last_point` says which observation it reads, if it can take both.

    `env` is the one that the model was trained in, if it no longer holds it. Its `VecNormalize` becomes part of the
    agent. A model that cannot be matched is refused with a `CardTennisError`.
    """
    checked, name = _checked_model(model, rules, env, inputs, last_point), type(model).__name__
    if checked.remembers:
        return _RecurrentAgent(StateRows(checked, rules), name, rules, seed)
    agent = _ModelAgent(checked, name, rules, seed)
    vars(agent).update(_declarations(model, checked))
    return agent


def export_bot(
    model: Any,
    rules: Rules,
    path: AnyPath,
    *,
    env: Any = None,
    inputs: Sequence[str] | None = None,
    last_point: bool | None = None,
    force: bool = False,
) -> None:
    """Write a model as a Bot for these rules. `model`, `env`, `inputs` and `last_point` are as for `as_agent`.

    Nothing is written unless the Bot plays as the model itself does, on thousands of positions from real matches.
    A model that remembers is followed through those matches turn by turn, and its states must agree too.
    Without `force`, the only file that is replaced is a Bot that this function wrote.
    """
    file = user_path(path)
    if names_a_folder(path):
        raise CardTennisError(f"{path} is a folder. Name a file in it.")
    if file.exists() and not force and not _holds_nothing_else(file):
        raise CardTennisError(f"{file} exists, and would be lost. Choose another name, or pass force=True.")
    require_writable(file.parent)
    with torch.compiler.set_stance("force_eager"):  # for any compiled part
        checked = _checked_model(model, rules, env, inputs, last_point)
        metadata = {"source": type(model).__name__, **_declarations(model, checked)}
        with torch_settings(torch.get_num_threads()):
            content = _bot_file(checked, rules, metadata)
    write_whole(file, content)


def _checked_model(given: Any, rules: Rules, env: Any, inputs: Any, last_point: bool | None) -> Model:
    checked_rules(rules)
    owner = unwrapped(given)
    module = owner if isinstance(owner, nn.Module) else unwrapped(getattr(owner, "policy", None))
    if not isinstance(module, nn.Module):
        raise CardTennisError(f"This takes a Stable-Baselines3 model or a torch module, not {type(given).__name__}.")
    normalisers = []
    is_sb3 = hasattr(module, "obs_to_tensor")
    if is_sb3 or module is not owner or env is not None:
        from .wrappers import normalisers_of  # a plain module does without SB3

        normalisers = normalisers_of(owner, env, rules)

    model: Model
    if not is_sb3:
        model = torch_model(module, normalisers, rules, inputs, last_point)
    elif inputs is None and last_point is None:
        from .sb3 import SB3Model

        model = SB3Model(owner, module, normalisers, rules)
    else:
        raise CardTennisError("A Stable-Baselines3 model says itself what it takes. Leave out inputs and last_point.")
    with at_rest(module):
        model.check(*example_positions(rules, last_point=True))
    return model


def _declarations(given: Any, model: Model) -> dict[str, bool]:
    """What the user's model or its policy says of itself, in attributes such as an agent has."""
    return {
        name: true_or_false(name, getattr(owner, name))
        for name in _DECLARATIONS
        for owner in (model.module, given)
        if hasattr(owner, name)
    }


def _bot_file(model: Model, rules: Rules, metadata: dict[str, Any]) -> bytes:
    """The bytes of a Bot, which has been compared with the model."""
    from .bot_file import require_match, unchecked_model  # as_agent does without onnx

    if any(isinstance(layer, torch.jit.ScriptModule) for layer in model.modules()):
        raise CardTennisError("torch's ONNX exporter does not take TorchScript. Export the module that it was made of.")
    model = deepcopy(model).cpu().float()
    traced = model.for_tracing()
    with at_rest(model), at_rest(traced):
        if model.remembers:
            state_rows = StateRows(model, rules)
            content = unchecked_model(StateRows(traced, rules), rules, metadata, state_rows.size)
            observations, masks, before, expected, tied, after = _own_play(state_rows, traced, rules)
            exported, states = RecurrentBot(content, "The export").probabilities_and_states(observations, masks, before)
            scale = 1 + np.abs(after)  # a count may grow large, and its rounding with it
            require_match(states / scale, after / scale, _likely_cause(model), "states")
        else:
            content = unchecked_model(traced, rules, metadata)
            observations, masks = example_positions(rules)
            expected, tied = model.ask(observations, masks)[0], traced.tied(observations, masks)
            exported = Bot(content, "The export").probabilities(observations, masks)
        drops_values = not model.knows_rewards and traced.answer(observations, masks).values is not None
    require_match(exported[~tied], expected[~tied], _likely_cause(model))

    if model.untraced:
        warnings.warn(f"The Bot leaves out {model.untraced}, which changed nothing in the comparison.", stacklevel=3)
    if drops_values:
        warnings.warn(
            "VecNormalize is set for testing, which hides whether rewards were normalised in training, so the Bot has "
            "no value output. For one, export with its training and norm_reward as they were in training.",
            stacklevel=3,
        )
    return content


def _likely_cause(model: Model) -> str:
    """Why a Bot would differ from this model."""
    if model.untraced:
        return f"A Bot leaves out {model.untraced}. Put what that does and the policy into one torch module."
    if model.recurrent:
        return "If the model starts from a state other than zeros, let a method initial_state(count) return that state."
    return ""


def _own_play(state_rows: StateRows, traced: Model, rules: Rules) -> list[NDArray[Any]]:
    """For each of many turns: the observation, mask and state, and the model's probabilities, tie and next state.

    The model gets its state back just as it gave it. A Bot that agrees at every one of these turns, from a state of
    zeros on, is faithful. Left to carry its own state, it could drift away by rounding alone.
    """
    (observations, masks), model = example_turns(rules), state_rows.model
    games, state, turns = masks.shape[1], None, []
    before = np.zeros((games, state_rows.size), np.float32)
    for position in zip(observations, masks, strict=True):
        tied = traced.tied(*position, state)
        probabilities, state = model.ask(*position, state)
        after = state_rows.for_a_bot(state, games).numpy()
        turns.append((*position, before, probabilities, tied, after))
        before = after
    return [np.concatenate(column) for column in zip(*turns, strict=True)]


def _holds_nothing_else(file: Path) -> bool:
    """Whether it is an earlier export, or as empty as a temporary file."""
    with suppress(CardTennisError):
        return not file.stat().st_size or "source" in Bot.read(file).metadata
    return False


class _ModelAgent(Policy):
    """Not thread safe: each call switches the model to eval mode and back, and SB3 keeps its last distribution."""

    def __init__(self, model: Model, name: str, rules: Rules, seed: int | None) -> None:
        super().__init__(rules, seed)
        self._model, self.name = model, name

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        with at_rest(self._model.module):
            return self._model.ask(observations, masks)[0]


class _RecurrentAgent(RecurrentPolicy):
    def __init__(self, state_rows: StateRows, name: str, rules: Rules, seed: int | None) -> None:
        super().__init__(rules, seed)
        self._state_rows, self.name = state_rows, name

    def initial_states(self, count: int, generator: np.random.Generator) -> States:
        with at_rest(self._state_rows.model.module):
            return self._state_rows.initial_states(count).cpu().numpy()

    def probabilities_and_states(self, observations: Floats, masks: Masks, states: States) -> tuple[Floats, States]:
        self._check_batch(observations, masks)
        with at_rest(self._state_rows.model.module):
            return self._state_rows.ask(observations, masks, states)
