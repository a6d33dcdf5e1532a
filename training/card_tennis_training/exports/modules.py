"""How a torch module is called: by the names in its signature, or as `inputs` says. See docs/train/own-models.md."""

from collections.abc import Sequence
from inspect import Parameter, signature
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from card_tennis_agents.positions import example_positions
from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.game import true_or_false

from ..tensors import at_rest
from .model import CHECKED_ROWS, MODULE_ADAPTER, Answer, Inputs, Model, ModelState

_ARGUMENTS = ("observation", "action_mask", "state")
_MASK_NAMES = ("action_mask", "action_masks", "mask", "masks")
_STATE_NAMES = ("state", "states", "hidden", "hidden_state", "memory", "carry", "h", "hc", "hx", "hxs")
_MASK_TYPES = (torch.bool, torch.int8, torch.float32)
_UNNAMED = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_TRANSPARENT = (nn.DataParallel, nn.parallel.DistributedDataParallel, AveragedModel)
_SAY_SO = (
    'Say what it takes, in order, as in inputs=("observation", "action_mask", "state") or inputs=("observation",). '
    + MODULE_ADAPTER
)

Arguments = dict[str, str | None]  # what a module takes, in order, each with its keyword if it needs one


def unwrapped(model: Any) -> Any:
    """The module within those of torch's wrappers that only pass a call on, and so hide its signature."""
    if isinstance(model, torch.export.ExportedProgram):
        return model.module()
    if type(model) in _TRANSPARENT:
        return unwrapped(model.module)
    if isinstance(model, nn.Module) and hasattr(model, "_orig_mod"):  # from torch.compile
        return unwrapped(model._orig_mod)
    return model


def torch_model(
    module: nn.Module, normalisers: Sequence[nn.Module], rules: Rules, inputs: Any, last_point: Any
) -> Model:
    """The module, with the first size of observation and type of mask that it accepts."""
    arguments = _read_signature(module) if inputs is None else _checked_inputs(inputs)
    recurrent, mask_types = "state" in arguments, _MASK_TYPES if "action_mask" in arguments else _MASK_TYPES[:1]
    last_points = [recurrent, not recurrent] if last_point is None else [true_or_false("last_point", last_point)]
    observations, masks = example_positions(rules, last_point=True)
    observations, masks = observations[-CHECKED_ROWS:], masks[-CHECKED_ROWS:]

    errors: dict[str, Exception] = {}
    for reads_last_point, mask_type in product(last_points, mask_types):
        model = _TorchModel(module, normalisers, rules, reads_last_point, arguments, mask_type)
        try:
            with at_rest(module):
                state = model.answer(observations, masks).state
                model.answer(observations, masks, state)  # a second turn may take another branch
            return model
        except Exception as error:  # whatever the user's code raises
            errors[f"With {model.size} inputs: {str(error).strip().rstrip('.')}."] = error

    causes = list(errors)
    if recurrent and not hasattr(module, "initial_state"):
        causes.append("Its first state is None, unless you give it a method initial_state(count).")
    raise CardTennisError(
        f"The model fails when it is given {', '.join(arguments)}. These rules have {layout(rules).size} inputs, "
        f"or {observations.shape[1]} with last_point, and {masks.shape[1]} actions. {' '.join(causes)} {MODULE_ADAPTER}"
    ) from errors[causes[0]]


class _TorchModel(Model):
    def __init__(
        self,
        module: nn.Module,
        normalisers: Sequence[nn.Module],
        rules: Rules,
        last_point: bool,
        arguments: Arguments,
        mask_type: torch.dtype,
    ) -> None:
        super().__init__(module, normalisers, rules, last_point)
        self._arguments, self._mask_type = arguments, mask_type
        self.recurrent = "state" in arguments

    def initial_state(self, count: int) -> ModelState:
        make = getattr(self.module, "initial_state", None)
        return make(count) if self.recurrent and callable(make) else None

    def call(self, inputs: Inputs, mask: Tensor, state: ModelState) -> Answer:
        state = self.initial_state(mask.shape[0]) if state is None else state
        given = {"observation": inputs["observation"], "action_mask": mask.to(self._mask_type), "state": state}
        in_order = [given[argument] for argument, keyword in self._arguments.items() if not keyword]
        by_name = {keyword: given[argument] for argument, keyword in self._arguments.items() if keyword}
        result = self.module(*in_order, **by_name)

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


def _require_logits_and_values(parts: list[Any], mask: Tensor) -> None:
    rows = mask.shape[0]
    shapes = [tuple(part.shape) if isinstance(part, Tensor) else type(part).__name__ for part in parts]
    fits = shapes[:1] == [tuple(mask.shape)] and shapes[1:] in ([], [(rows,)], [(rows, 1)])
    if not fits and rows > 1:  # a squeeze() may take the dimension of a single row, and does no harm
        raise ValueError(f"for {rows} observations it returned {shapes}, not logits or (logits, values)")


def _checked_inputs(inputs: Any) -> Arguments:
    names = tuple(inputs) if isinstance(inputs, tuple | list) else ()
    if "observation" not in names or not all(name in _ARGUMENTS and names.count(name) == 1 for name in names):
        raise CardTennisError(
            'inputs lists what forward takes, in order: "observation", and perhaps "action_mask" and "state". '
            f"It cannot be {inputs!r}."
        )
    return dict.fromkeys(names)


def _read_signature(module: nn.Module) -> Arguments:
    """What `forward` asks for. Raise where a mask or a state might be lost without a word."""
    parameters, forward = _parameters_of(module), f"{type(module).__name__}.forward"
    arguments: Arguments = {"observation": None}
    for place, parameter in enumerate(parameters[1:], start=1):
        argument = _argument_for(parameter)
        if parameter.kind in _UNNAMED or (argument is None and parameter.default is not None):
            continue
        if argument is None or argument in arguments:
            raise CardTennisError(
                f"{forward} has an argument {parameter.name}, whose name does not say what it is. {_SAY_SO}"
            )
        is_next = place == len(arguments) and parameter.kind != Parameter.KEYWORD_ONLY
        arguments[argument] = None if is_next else parameter.name  # a module from torch.export takes no keywords

    may_hide_a_mask = "action_mask" not in arguments and any(one.kind in _UNNAMED for one in parameters)
    if may_hide_a_mask and not _is_plain_sequence(module):
        raise CardTennisError(f"{forward} has *args or **kwargs, which do not show what it takes. {_SAY_SO}")
    return arguments


def _is_plain_sequence(module: nn.Module) -> bool:
    """Whether it is a `Sequential` in which each layer takes one input, as TorchRL's MLP is."""
    return isinstance(module, nn.Sequential) and all(
        [one.kind for one in _parameters_of(layer)] == [Parameter.POSITIONAL_OR_KEYWORD] for layer in module
    )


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
