"""How a plain torch module is called. docs/own-models.md states the contract."""

from collections.abc import Sequence
from inspect import Parameter, signature
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from card_tennis_agents.measure.positions import example_positions
from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.agent import Floats, Masks

from .model import CHECKED_ROWS, MODULE_ADAPTER, Answer, Inputs, Model, ModelState, at_rest

_ARGUMENTS = ("observation", "action_mask", "state")
_MASK_NAMES = ("action_mask", "action_masks", "mask", "masks")
_STATE_NAMES = ("state", "states", "hidden", "hidden_state", "memory", "carry", "h", "hc", "hx", "hxs")
_TRANSPARENT = (nn.DataParallel, nn.parallel.DistributedDataParallel, AveragedModel)
_SAY_SO = (
    'Say what it takes, in order, as in inputs=("observation", "action_mask", "state") or inputs=("observation",). '
    + MODULE_ADAPTER
)


class TorchModel(Model):
    """A module that takes `inputs` in order, or else what the names in its signature ask for."""

    def __init__(
        self, module: nn.Module, normalisers: Sequence[nn.Module], rules: Rules, last_point: bool, inputs: Any
    ) -> None:
        super().__init__(module, normalisers, rules, last_point)
        self._positional, self._keywords = _read_signature(module) if inputs is None else (_checked_inputs(inputs), {})
        self.arguments = (*self._positional, *self._keywords)
        self.recurrent = "state" in self.arguments

    def initial_state(self, count: int) -> ModelState:
        make = getattr(self.module, "initial_state", None)
        return make(count) if self.recurrent and callable(make) else None

    def call(self, inputs: Inputs, mask: Tensor, state: ModelState) -> Answer:
        state = self.initial_state(mask.shape[0]) if state is None else state
        given = {"observation": inputs["observation"], "action_mask": mask, "state": state}
        keywords = {name: given[argument] for argument, name in self._keywords.items()}
        result = self.module(*(given[argument] for argument in self._positional), **keywords)
        parts = list(result) if isinstance(result, tuple | list) else [result]
        if self.recurrent and (len(parts) < 2 or parts[-1] is None):
            raise ValueError(
                "it must return (logits, state) or (logits, values, state). If it has no memory, leave its state out "
                'with inputs=("observation",)'
            )
        state = parts.pop() if self.recurrent else None
        parts = [part for part in parts if part is not None]
        _require_logits_and_values(parts, mask)
        return Answer(*parts)._replace(state=state)

    def try_turns(self, observations: Floats, masks: Masks) -> None:
        """Play a first and a second turn, which may take another branch."""
        state = self.answer(observations, masks).state
        self.answer(observations, masks, state)


def torch_model(
    module: nn.Module, normalisers: Sequence[nn.Module], rules: Rules, inputs: Any, last_point: bool | None
) -> TorchModel:
    """The module, with the size of observation that it takes. If it takes both, one with a state gets the longer."""
    observations, masks = example_positions(rules, last_point=True)
    choices = (False, True) if last_point is None else (last_point,)
    models = [TorchModel(module, normalisers, rules, choice, inputs) for choice in choices]
    if models[0].recurrent:
        models.reverse()
    errors = {}
    for model in models:
        try:
            with at_rest(module):
                model.try_turns(observations[-CHECKED_ROWS:], masks[-CHECKED_ROWS:])
            return model
        except Exception as error:  # whatever the user's code raises
            errors[model.size] = error

    causes = [f"With {size} inputs: {str(error).strip().rstrip('.')}." for size, error in errors.items()]
    if "action_mask" in model.arguments:
        causes.append("The mask is of bool.")
    if model.recurrent and not hasattr(module, "initial_state"):
        causes.append("Its first state is None, unless you give it a method initial_state(count).")
    raise CardTennisError(
        f"The model fails when it is given {', '.join(model.arguments)}. These rules have {layout(rules).size} inputs, "
        f"or {observations.shape[1]} with last_point, and {masks.shape[1]} actions. {' '.join(causes)} {MODULE_ADAPTER}"
    ) from errors[models[0].size]


def unwrapped(model: Any) -> Any:
    """The module within those of torch's wrappers that only pass a call on, and so hide its signature."""
    if isinstance(model, torch.export.ExportedProgram):
        return model.module()
    if type(model) in _TRANSPARENT:
        return unwrapped(model.module)
    if isinstance(model, nn.Module) and hasattr(model, "_orig_mod"):  # from torch.compile
        return unwrapped(model._orig_mod)
    return model


def _checked_inputs(inputs: Any) -> tuple[str, ...]:
    names = tuple(inputs) if isinstance(inputs, tuple | list) else ()
    if "observation" not in names or not all(name in _ARGUMENTS and names.count(name) == 1 for name in names):
        raise CardTennisError(
            'inputs lists what forward takes, in order: "observation", and perhaps "action_mask" and "state". '
            f"It cannot be {inputs!r}."
        )
    return names


def _read_signature(module: nn.Module) -> tuple[tuple[str, ...], dict[str, str]]:
    """What `forward` takes in order, and the keywords for the rest. One from torch.export takes no keywords."""
    parameters, forward = _parameters_of(module), f"{type(module).__name__}.forward"
    if any(one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD) for one in parameters):
        if isinstance(module, nn.Sequential) and all(map(_takes_one_input, module)):
            return ("observation",), {}  # as with TorchRL's MLP: no layer could take a mask or a state
        raise CardTennisError(f"{forward} has *args or **kwargs, which do not show what it takes. {_SAY_SO}")
    positional, keywords = ["observation"], dict[str, str]()
    for place, parameter in enumerate(parameters[1:], start=1):
        argument = _argument_for(parameter)
        if argument is None and parameter.default is not None:
            continue
        if argument is None or argument in (*positional, *keywords):  # it may be a mask or a state, which would be lost
            raise CardTennisError(
                f"{forward} has an argument {parameter.name}, whose name does not say what it is. {_SAY_SO}"
            )
        if place == len(positional) and parameter.kind != parameter.KEYWORD_ONLY:
            positional.append(argument)
        else:
            keywords[argument] = parameter.name
    return tuple(positional), keywords


def _takes_one_input(layer: nn.Module) -> bool:
    return [parameter.kind for parameter in _parameters_of(layer)] == [Parameter.POSITIONAL_OR_KEYWORD]


def _argument_for(parameter: Parameter) -> str | None:
    if parameter.name in _STATE_NAMES:
        return "state"
    if parameter.name in _MASK_NAMES or parameter.default is parameter.empty:
        return "action_mask"
    return None


def _parameters_of(module: nn.Module) -> list[Parameter]:
    if not isinstance(module, torch.jit.ScriptModule):
        return list(signature(module.forward).parameters.values())
    forward: Any = module.forward
    _, *arguments = forward.schema.arguments  # the first is self
    defaults = {one.name: one.default_value if one.has_default_value() else Parameter.empty for one in arguments}
    return [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=default) for name, default in defaults.items()]


def _require_logits_and_values(parts: list[Any], mask: Tensor) -> None:
    rows = mask.shape[0]
    shapes = [tuple(part.shape) if isinstance(part, Tensor) else type(part).__name__ for part in parts]
    fits = shapes[:1] == [tuple(mask.shape)] and shapes[1:] in ([], [(rows,)], [(rows, 1)])
    if not fits and rows > 1:  # a squeeze() may take the dimension of a single row, and does no harm
        raise ValueError(f"for {rows} observations it returned {shapes}, not logits or (logits, values)")
