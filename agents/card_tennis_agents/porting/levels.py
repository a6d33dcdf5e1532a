"""`easy` and `medium` as files: the champion's network, with its slips built in."""

import json

import numpy as np
import onnx
from onnx.helper import make_node

from ..players.bot import METADATA_KEY


def with_slips(champion: bytes, level: str, slips: float) -> bytes:
    """The Bot that plays this share of its shots evenly at random, as `Slipping` does."""
    model = onnx.load_from_string(champion)
    graph = model.graph
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = ["best" if name == "probabilities" else name for name in names]
    constants = {"slips": np.float32(slips), "each_row": np.array([1], np.int64)}
    graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items())
    graph.node.extend(
        [
            make_node("Cast", ["action_mask"], ["legal"], to=onnx.TensorProto.FLOAT),
            make_node("ReduceSum", ["legal", "each_row"], ["choices"]),
            make_node("Div", ["legal", "choices"], ["evenly"]),
            make_node("Sub", ["evenly", "best"], ["difference"]),
            make_node("Mul", ["slips", "difference"], ["slipped"]),
            make_node("Add", ["best", "slipped"], ["probabilities"]),
        ]
    )
    metadata = json.loads(next(item.value for item in model.metadata_props if item.key == METADATA_KEY))
    metadata.pop("measured", None)  # those figures are the champion's
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps({**metadata, "level": level, "slips": slips})})
    content: bytes = model.SerializeToString()
    return content
