"""A model of the user's own, as an agent or as a Bot."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from torch import nn

from card_tennis_agents.files.output import write_whole
from card_tennis_agents.files.paths import AnyPath, names_a_folder, require_writable, user_path
from card_tennis_agents.measure.positions import real_positions
from card_tennis_agents.players.bot import Bot
from card_tennis_agents.players.policy import Policy
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.agent import Floats, Masks, checked_rules

from .choosers import WAY_OUT, WITH_MEMORY, Chooser

_MASK_NAMES = ("mask", "masks", "action_mask", "action_masks")
_MASK_TYPES = (torch.bool, torch.int8, torch.float32)  # bool first: ~mask runs on an int8 too, with another meaning


def as_agent(model: Any, rules: Rules, seed: int | None = None, *, env: Any = None) -> Policy:
    """A Stable-Baselines3 model or a torch module as an agent for these rules, which plays only legal actions.

    A Stable-Baselines3 model chooses by its own `predict`; DQN and QR-DQN play their best legal action. A module takes
    a batch of observation vectors, and perhaps their masks, and returns a logit for each action or (logits, values).
    The model is not copied, so the agent goes on learning with it. It runs in eval mode and without gradients.

    `env` is the one that the model was trained in, if it no longer holds it. Its `VecNormalize` becomes part of the
    agent. A model that cannot be matched, such as one with a memory, is refused with a `CardTennisError`.
    """
    return _ModelAgent(_chooser(model, rules, env), type(model).__name__, rules, seed)


def export_bot(model: Any, rules: Rules, path: AnyPath, *, env: Any = None, force: bool = False) -> None:
    """Write a model as a Bot for these rules. `model` and `env` are as for `as_agent`.

    Nothing is written unless the Bot plays as the model itself does, on thousands of positions from real matches.
    Without `force`, the only file that is replaced is a Bot that this function wrote.
    """
    from .onnx_model import require_match, unchecked_model  # as_agent does without onnx

    file = user_path(path)
    if names_a_folder(path):
        raise CardTennisError(f"{path} is a folder. Name a file in it.")
    if file.exists() and not force and not _holds_nothing_else(file):
        raise CardTennisError(f"{file} exists, and would be lost. Choose another name, or pass force=True.")
    require_writable(file.parent)
    chooser = deepcopy(_chooser(model, rules, env)).cpu().float()
    content = unchecked_model(chooser, rules, {"source": type(model).__name__})
    with _at_rest(chooser):
        positions = chooser.without_ties(*real_positions(rules))
        expected, drops_values = chooser.ask(*positions), chooser.drops_values(*positions)
    left_out = f"A Bot holds only torch's work, and so leaves out {' and '.join(sorted(chooser.untraced))}."
    require_match(content, positions, expected, f"{left_out} {WAY_OUT}" if chooser.untraced else "")
    if chooser.untraced:
        warnings.warn(f"{left_out} That changed nothing in the {len(expected):,} positions tried.", stacklevel=2)
    if drops_values:
        warnings.warn(
            "VecNormalize is set for testing, which hides whether rewards were normalised in training, so the Bot has "
            "no value output. For one, export with its training and norm_reward as they were in training.",
            stacklevel=2,
        )
    write_whole(file, content)


def _holds_nothing_else(file: Path) -> bool:
    """Whether it is an earlier export, or as empty as a temporary file."""
    with suppress(CardTennisError):
        return not file.stat().st_size or "source" in Bot.read(file).metadata
    return False


class _ModelAgent(Policy):
    """Not thread safe: each call switches the model to eval mode and back, and SB3 keeps its last distribution."""

    def __init__(self, chooser: Chooser, name: str, rules: Rules, seed: int | None) -> None:
        super().__init__(rules, seed)
        self._chooser, self.name = chooser, name

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        with _at_rest(self._chooser.module):
            return self._chooser.ask(observations, masks)


def _chooser(model: Any, rules: Rules, env: Any) -> Chooser:
    checked_rules(rules)
    module = model if isinstance(model, nn.Module) else getattr(model, "policy", None)
    if not isinstance(module, nn.Module):
        raise CardTennisError(f"This takes a Stable-Baselines3 model or a torch module, not {type(model).__name__}.")
    is_sb3 = hasattr(module, "obs_to_tensor")
    further = [] if is_sb3 else _further_parameters(module)
    _require_no_layer(module, nn.RNNCellBase)  # made to be stepped from call to call, even if it starts afresh in each
    if any(one.name not in _MASK_NAMES for one in further):
        _require_no_layer(module, nn.RNNBase)  # without a state to pass, it may just run over one observation's shots

    normalisers = []
    if module is not model or env is not None:
        from .normalisers import normalisers_of  # a plain module does without SB3

        normalisers = normalisers_of(model, env, rules)
    if is_sb3:
        from .sb3_models import SB3Chooser

        return _first_that_works([SB3Chooser(model, module, normalisers, rules)], rules)
    mask_types = _MASK_TYPES if further and _is_for_the_mask(further[0]) else [None]
    return _first_that_works([Chooser(module, normalisers, mask_type) for mask_type in mask_types], rules)


def _further_parameters(module: nn.Module) -> list[inspect.Parameter]:
    with suppress(ValueError):  # a module from torch.jit.trace has no signature
        return list(inspect.signature(module.forward).parameters.values())[1:]
    return []


def _require_no_layer(module: nn.Module, recurrent: type) -> None:
    for layer in module.modules():
        if isinstance(layer, recurrent):
            raise CardTennisError(f"The model is recurrent: it has a layer of {type(layer).__name__}. {WITH_MEMORY}")


def _is_for_the_mask(second: inspect.Parameter) -> bool:
    is_positional = second.kind <= second.POSITIONAL_OR_KEYWORD
    return is_positional and (second.default is second.empty or second.name in _MASK_NAMES)


def _first_that_works(choosers: list[Chooser], rules: Rules) -> Chooser:
    observations, masks = real_positions(rules)
    for chooser in choosers:
        try:
            with _at_rest(chooser):
                chooser.try_out(observations, masks)
            return chooser
        except CardTennisError:
            raise
        except (AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
            cause = error
    if any(weights.isnan().any() for weights in chooser.parameters()):
        raise CardTennisError("The model's weights hold NaN, as after too high a learning rate. Train it again.")
    _require_no_layer(chooser, nn.RNNBase)
    sizes = f"{observations.shape[1]} inputs and {masks.shape[1]} actions"
    raise CardTennisError(f"The model does not fit these rules, which have {sizes}: {cause}") from cause


@contextmanager
def _at_rest(module: nn.Module) -> Iterator[None]:
    """In eval mode and without gradients, and afterwards as it was: it may be in the midst of training."""
    training = [layer for layer in module.modules() if layer.training]
    if training:
        module.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for layer in training:
            layer.training = True
