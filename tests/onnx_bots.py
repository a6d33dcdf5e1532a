"""Bots that are written or edited by hand, in ONNX's text syntax."""

import json

import numpy as np
import onnx
import onnx.parser

from card_tennis_env import Rules, layout
from card_tennis_env.game.actions import action_count

DEFAULT = Rules()
EVENLY = "legal = Cast <to = 1> (action_mask)  probabilities = LpNormalization <p = 1> (legal)"


def written_model(nodes, rules=DEFAULT, functions="", opset=18, **constants):
    actions = action_count(rules)
    model = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": {opset}, "mine": 1]>
        bot (float[batch, {layout(rules).size}] observation, int8[batch, {actions}] action_mask)
            => (float[batch, {actions}] probabilities) {{ {nodes} }}
        {functions}"""
    )
    for name, value in constants.items():
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == float else array
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.helper.set_model_props(model, {"card_tennis": json.dumps({"version": 1, "rules": rules.unusual})})
    return model


def written_bot(nodes, rules=DEFAULT, **more):
    return written_model(nodes, rules, **more).SerializeToString()


def counting_bot(rules):
    """A Bot whose state sums all that it has seen, and tilts its choice. A test writes it again in JavaScript."""
    size, actions = layout(rules, last_point=True).size, action_count(rules)
    model = written_model(
        """seen = MatMul (observation, ones)  next_state = Add (state, seen)  wave = Sin (next_state)
        tilt = Mul (wave, slope)  liking = Exp (tilt)  legal = Cast <to = 1> (action_mask)
        weights = Mul (liking, legal)  probabilities = LpNormalization <p = 1> (weights)""",
        rules,
        ones=np.full((size, 1), 0.01),
        slope=np.arange(actions) / 8,
    )
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_value = size
    for tensors, name in (model.graph.input, "state"), (model.graph.output, "next_state"):
        tensors.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", 1]))
    onnx.helper.set_model_props(model, {"card_tennis": json.dumps({"version": 2, "rules": rules.unusual})})
    return model.SerializeToString()
