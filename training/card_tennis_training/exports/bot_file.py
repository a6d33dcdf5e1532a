"""From a torch module to the bytes of a Bot file."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.distributions import Distribution

from card_tennis_agents.bot import METADATA_KEY, PLAIN_VERSION, RECURRENT_VERSION, Bot
from card_tennis_agents.positions import example_positions
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.agent import Floats, Masks

from ..tensors import at_rest

_OPSET = 18  # the oldest that torch's exporter writes directly, so the most runtimes take it
_TRACED_ROWS = 64
_TOLERANCE = 1e-4  # in a probability: well above rounding, and too small to change play


def require_exporter() -> None:
    """Raise if onnxscript is missing. torch looks for it only when it exports, which may be an hour away."""
    if not find_spec("onnxscript"):
        raise ModuleNotFoundError(name="onnxscript")


def bot_model(policy: nn.Module, rules: Rules, training: dict[str, Any]) -> bytes:
    """A Bot's file for `policy`, which takes observations and masks, and gives masked logits and perhaps values."""
    content, positions = unchecked_model(policy, rules, training), example_positions(rules)
    with torch.no_grad():
        expected = _Graph(policy)(*map(torch.tensor, positions))[0].numpy()
    require_match(Bot(content, "The export").probabilities(*positions), expected)
    return content


def unchecked_model(policy: nn.Module, rules: Rules, training: dict[str, Any], state_size: int = 0) -> bytes:
    """A Bot's file that has not been compared with `policy`, for a caller that compares it with the user's model."""
    if state_size:
        model = to_onnx(policy, example_positions(rules, last_point=True), ["next_state", "value"], state=state_size)
    else:
        model = to_onnx(policy, example_positions(rules), ["value"])
    metadata = {
        "version": RECURRENT_VERSION if state_size else PLAIN_VERSION,
        "package_version": version("card-tennis"),
        "rules": rules.card_rules,
        **training,
    }
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(metadata)})
    return model.SerializeToString()


def require_match(exported: Floats, expected: Floats, cause: str = "", what: str = "probabilities") -> None:
    gap = np.abs(exported - expected).max(initial=0)
    if not gap < _TOLERANCE:
        fault = f"The exported {what} differ from the model's by {gap:.2g}, so no Bot was written."
        raise CardTennisError(f"{fault} {cause}".strip())


def to_onnx(
    policy: nn.Module, positions: tuple[Floats, Masks], further_outputs: list[str], **further_input: int
) -> onnx.ModelProto:
    """The graph for any number of rows. A keyword gives the name and width of any input after the mask."""
    require_exporter()
    graph = _Graph(policy)
    inputs = [torch.tensor(rows[-_TRACED_ROWS:]) for rows in positions]
    inputs += [torch.zeros(_TRACED_ROWS, width) for width in further_input.values()]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it warns about torchvision
    batch = {0: torch.export.Dim("batch", min=2)}  # torch 2.9 cannot trace a size that may be 1; the Bot takes 1 too
    try:
        with at_rest(graph):
            results = graph(*inputs)
        outputs = ["probabilities", *further_outputs][: len(results)]
        with warnings.catch_warnings(action="ignore"), at_rest(graph), _unchecked_distributions():
            program = torch.onnx.export(
                graph,
                tuple(inputs),
                input_names=["observation", "action_mask", *further_input],
                output_names=outputs,
                dynamic_shapes=(batch,) * len(inputs),
                opset_version=_OPSET,
                verbose=False,
            )
        assert program is not None
        model: onnx.ModelProto = program.model_proto
    except MemoryError:
        raise
    except Exception as error:  # even an ImportError: the extra is there, so installing it would not help
        raise CardTennisError(f"torch could not export the model to ONNX: {_first_cause(error)}.") from error
    if not results[0].isfinite().all():
        raise CardTennisError("The model gives NaN, as after too high a learning rate, so no Bot was written.")
    described = model.graph
    for item in (described, *described.node, *described.input, *described.output, *described.value_info):
        item.ClearField("metadata_props")  # stack traces, with the paths of this machine
    return model


@contextmanager
def _unchecked_distributions() -> Iterator[None]:
    """Turn off their checks of arguments, which depend on the data, and so cannot be traced."""
    before = Distribution._validate_args
    Distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        Distribution.set_default_validate_args(before)


def _first_cause(error: BaseException) -> str:
    """The first line of the innermost error, which torch wraps in pages of advice."""
    while error.__cause__:
        error = error.__cause__
    first_line = str(error).strip().partition("\n")[0].rstrip(".")
    return f"{type(error).__name__}: {first_line}"


class _Graph(nn.Module):
    """Gives the policy its mask as floats, and turns its logits into probabilities."""

    def __init__(self, policy: nn.Module) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, observation: Tensor, action_mask: Tensor, further: Tensor | None = None) -> tuple[Tensor, ...]:
        inputs = observation, action_mask.float()
        logits, *others = self.policy(*inputs) if further is None else self.policy(*inputs, further)
        return logits.softmax(dim=1), *others
