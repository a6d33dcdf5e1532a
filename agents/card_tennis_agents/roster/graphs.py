"""Additions to a champion's ONNX graph: a level's slips, care at match point, and metadata."""

import json

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx.helper import make_node

from card_tennis_env import Rules, layout
from card_tennis_env.batch.tables import good_replies
from card_tennis_env.encoding.by_action import for_each_action

from ..players.bot import METADATA_KEY
from ..players.match_points import match_point_tests


def with_slips(champion: bytes, level: str, slips: float) -> bytes:
    """The Bot that plays this share of its shots evenly at random, as `Slipping` does."""
    model = onnx.load_from_string(champion)
    graph = model.graph
    _rename(graph, "probabilities", "best")
    _add_constants(graph, slips=np.float32(slips), each_row=np.array([1], np.int64))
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
    return with_metadata(model, level=level, slips=slips)


def with_metadata(model: onnx.ModelProto, **entries: object) -> bytes:
    """The Bot's file with these entries added. Its measured figures go, as they were of the Bot that it was."""
    metadata = json.loads(next(item.value for item in model.metadata_props if item.key == METADATA_KEY))
    metadata.pop("measured", None)
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(metadata | entries)})
    content: bytes = model.SerializeToString()
    return content


def fighting_match_points(bot: bytes, rules: Rules) -> bytes:
    """The Bot behind the mask that `without_thrown_match_points` gives."""
    model, plan = onnx.load_from_string(bot), layout(rules)
    graph, (counts, thresholds) = model.graph, match_point_tests(rules)
    lower, _, higher = for_each_action(good_replies(rules)).astype(np.float32)
    inputs = np.eye(plan.size, dtype=np.float32)
    ball, direction = inputs[:, plan.columns("ball")], inputs[:, plan.columns("directions")[:1]]
    _rename(graph, "action_mask", "fighting_mask")
    _add_constants(graph, to_counts=counts, thresholds=thresholds, by_case=np.array([-1, *thresholds.shape], np.int64))
    _add_constants(graph, to_lower=ball @ lower, to_higher=ball @ higher, to_direction=direction, nought=np.float32(0))
    _add_constants(graph, axis_1=np.array([1], np.int64), axis_2=np.array([2], np.int64))
    nodes = [
        make_node("MatMul", ["observation", "to_counts"], ["counts"]),
        make_node("Reshape", ["counts", "by_case"], ["counts_by_case"]),
        make_node("Sub", ["counts_by_case", "thresholds"], ["margins"]),
        make_node("ReduceMin", ["margins", "axis_2"], ["cases"], keepdims=0),
        make_node("ReduceMax", ["cases", "axis_1"], ["match_point"]),
        make_node("MatMul", ["observation", "to_lower"], ["lower_shots"]),
        make_node("MatMul", ["observation", "to_higher"], ["higher_shots"]),
        make_node("MatMul", ["observation", "to_direction"], ["direction"]),
        make_node("Less", ["direction", "nought"], ["must_be_lower"]),
        make_node("Where", ["must_be_lower", "lower_shots", "higher_shots"], ["beating_shots"]),
        make_node("Cast", ["action_mask"], ["legal_shots"], to=onnx.TensorProto.FLOAT),
        make_node("Mul", ["beating_shots", "legal_shots"], ["good_shots"]),
        make_node("ReduceMax", ["good_shots", "axis_1"], ["can_reply"]),
        make_node("Mul", ["match_point", "can_reply"], ["at_stake"]),
        make_node("Greater", ["at_stake", "nought"], ["must_reply"]),
        make_node("Where", ["must_reply", "good_shots", "legal_shots"], ["fighting_shots"]),
        make_node("Cast", ["fighting_shots"], ["fighting_mask"], to=onnx.TensorProto.INT8),
        *graph.node,
    ]
    graph.ClearField("node")
    graph.node.extend(nodes)
    content: bytes = model.SerializeToString()
    return content


def _rename(graph: onnx.GraphProto, old: str, new: str) -> None:
    """In the nodes alone, so that new ones can join it to the graph's own inputs and outputs."""
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [new if name == old else name for name in names]


def _add_constants(graph: onnx.GraphProto, **constants: ArrayLike) -> None:
    graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items())
