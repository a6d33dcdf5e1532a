"""Finding out how a user's model is to be called, by trying each way on real positions."""

import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import product
from typing import Any

import torch
from torch import nn

from card_tennis_agents.measure.positions import real_positions
from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.agent import checked_rules

from .choosers import WITH_MEMORY, Chooser, RecurrentChooser

_MASK_NAMES = ("mask", "masks", "action_mask", "action_masks")
_STATE_NAME = re.compile(r"state|hidden|memory|carry|hxs|^h[cx0]?$")
_MASK_TYPES = (torch.bool, torch.int8, torch.float32)  # bool first: ~mask runs on an int8 too, with another meaning


def chooser_for(model: Any, rules: Rules, env: Any) -> Chooser:
    checked_rules(rules)
    module = model if isinstance(model, nn.Module) else getattr(model, "policy", None)
    if not isinstance(module, nn.Module):
        raise CardTennisError(f"This takes a Stable-Baselines3 model or a torch module, not {type(model).__name__}.")
    normalisers = []
    if module is not model or env is not None:
        from .normalisers import normalisers_of  # a plain module does without SB3

        normalisers = normalisers_of(model, env, rules)
    if not hasattr(module, "obs_to_tensor"):
        return _first_that_works(_ways_to_call(module, normalisers, rules), rules)
    from .sb3_models import SB3Chooser

    chooser = SB3Chooser(model, module, normalisers, rules)
    if not chooser.recurrent:
        _require_no_layer(module, nn.RNNCellBase)
    return _first_that_works([chooser], rules)


@contextmanager
def at_rest(module: nn.Module) -> Iterator[None]:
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


def _ways_to_call(module: nn.Module, normalisers: list[Any], rules: Rules) -> list[Chooser]:
    """In the order in which they are tried."""
    further, choosers = _further_parameters(module), list[Chooser]()
    state_name = next((one.name for one in further if _STATE_NAME.search(one.name)), None)
    if state_name and not isinstance(module, nn.RNNCellBase | nn.RNNBase):  # a bare layer gives no logits
        mask_name = next((one.name for one in further if one.name != state_name and _is_for_the_mask(one)), None)
        choosers = [
            RecurrentChooser(module, normalisers, rules, *way, state_name=state_name, mask_name=mask_name)
            for way in product((True, False), _MASK_TYPES if mask_name else [None])
        ]
    # A cell is made to be stepped from call to call. A layer with no state to pass may just run over a rally's shots.
    stepped = (nn.RNNCellBase, nn.RNNBase) if any(one.name not in _MASK_NAMES for one in further) else nn.RNNCellBase
    if choosers and any(isinstance(layer, stepped) for layer in module.modules()):
        return choosers
    _require_no_layer(module, stepped)
    mask_types = _MASK_TYPES if further and _is_for_the_mask(further[0]) else [None]
    return choosers + [Chooser(module, normalisers, rules, *way) for way in product((False, True), mask_types)]


def _further_parameters(module: nn.Module) -> list[inspect.Parameter]:
    with suppress(ValueError):  # a module from torch.jit.trace has no signature
        return list(inspect.signature(module.forward).parameters.values())[1:]
    return []


def _require_no_layer(module: nn.Module, recurrent: type | tuple[type, ...]) -> None:
    for layer in module.modules():
        if isinstance(layer, recurrent):
            raise CardTennisError(f"The model is recurrent: it has a layer of {type(layer).__name__}. {WITH_MEMORY}")


def _is_for_the_mask(parameter: inspect.Parameter) -> bool:
    is_positional = parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
    return is_positional and (parameter.default is parameter.empty or parameter.name in _MASK_NAMES)


def _first_that_works(choosers: list[Chooser], rules: Rules) -> Chooser:
    observations, masks = real_positions(rules, last_point=True)
    likeliest, causes = choosers[0], dict[int, Exception]()  # by the size of the observation
    for chooser in choosers:
        try:
            with at_rest(chooser):
                chooser.try_out(observations, masks)
            return chooser
        except CardTennisError:
            raise
        except (AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
            if chooser.recurrent == likeliest.recurrent:
                causes[chooser.size] = error
    if any(weights.isnan().any() for weights in likeliest.parameters()):
        raise CardTennisError("The model's weights hold NaN, as after too high a learning rate. Train it again.")
    if not likeliest.recurrent:
        _require_no_layer(likeliest, nn.RNNBase)
    sizes = f"{layout(rules).size} inputs, or {observations.shape[1]} with last_point, and {masks.shape[1]} actions"
    faults = [f"With {size} inputs: {str(cause).rstrip('.')}." for size, cause in causes.items()]
    if isinstance(likeliest, RecurrentChooser) and not hasattr(likeliest.module, "initial_state"):
        faults.append("Its first state is None, unless you give it a method initial_state(count).")
    message = f"The model does not fit these rules, which have {sizes}. {' '.join(faults)}"
    raise CardTennisError(message) from causes[likeliest.size]
