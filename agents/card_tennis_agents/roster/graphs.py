"""Additions to the ONNX graph of any Bot: a level's slips, the guard at match point, and metadata.

The additions use only nodes that mean the same in every opset from 9.
"""

import json
from functools import cache
from typing import Any

import numpy as np
import onnx
import onnx.parser
from numpy.typing import ArrayLike

from card_tennis_env import Rules, layout
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.batch.tables import good_replies
from card_tennis_env.encoding.by_action import for_each_action

from ..players.bot_file import METADATA_KEY
from ..players.match_points import match_point_tests
from ..players.onnx_file import open_session

_SLIPS = """slips (float[batch, actions] best, int8[batch, actions] action_mask)
    => (float[batch, actions] probabilities)
{
    legal = Cast <to = 1> (action_mask)
    choices = MatMul (legal, every_action)
    evenly = Div (legal, choices)
    difference = Sub (evenly, best)
    slipped = Mul (slips, difference)
    probabilities = Add (best, slipped)
}"""
# A match point is a case in which no test falls short. There, if any shot is good, only good shots are legal.
_GUARD = """guard (float[batch, size] observation, int8[batch, actions] action_mask)
    => (int8[batch, actions] fighting_mask)
{
    counts = MatMul (observation, to_counts)
    shortfalls = Sub (thresholds, counts)
    failed_tests = Relu (shortfalls)
    failures = MatMul (failed_tests, by_case)
    holds = Less (failures, nearly_nought)
    cases = Cast <to = 1> (holds)
    match_point = MatMul (cases, every_case)

    lower_shots = MatMul (observation, to_lower)
    higher_shots = MatMul (observation, to_higher)
    direction = MatMul (observation, to_direction)
    must_be_lower = Less (direction, nearly_nought)
    beating_shots = Where (must_be_lower, lower_shots, higher_shots)
    legal_shots = Cast <to = 1> (action_mask)
    good_shots = Mul (beating_shots, legal_shots)
    can_reply = MatMul (good_shots, every_action)

    at_stake = Mul (match_point, can_reply)
    must_reply = Greater (at_stake, nearly_nought)
    fighting_shots = Where (must_reply, good_shots, legal_shots)
    fighting_mask = Cast <to = 3> (fighting_shots)
}"""


def with_slips(bot: bytes, level: str, slips: float) -> bytes:
    """The Bot that plays this share of its shots evenly at random, as `Slipping` does."""
    model = onnx.load_from_string(bot)
    actions = _width(model, "action_mask")
    _join(model.graph, _graph(_SLIPS, slips=slips, every_action=np.ones((actions, 1))), "probabilities", "best")
    return with_metadata(model, level=level, slips=slips)


def with_metadata(model: onnx.ModelProto, **entries: object) -> bytes:
    """The Bot's file with these entries added. Its measured figures go, as they were of the Bot that it was."""
    metadata = json.loads(next(item.value for item in model.metadata_props if item.key == METADATA_KEY))
    metadata.pop("measured", None)
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(metadata | entries)})
    content: bytes = model.SerializeToString()
    return content


def fighting_match_points(bot: bytes, rules: Rules) -> bytes:
    """The Bot behind the masks of `without_thrown_match_points`."""
    model = onnx.load_from_string(bot)
    _join(model.graph, _guard(rules, _width(model, "observation")), "action_mask", "fighting_mask")
    content: bytes = model.SerializeToString()
    return content


def without_thrown_match_points(rules: Rules, observations: Floats, masks: Masks) -> Masks:
    """The masks, less the needless misses at a match point. Classic only."""
    inputs = {"observation": np.asarray(observations, np.float32), "action_mask": np.asarray(masks, np.int8)}
    fighting: Masks = _guard_alone(rules).run(None, inputs)[0]
    return fighting


@cache
def _guard_alone(rules: Rules) -> Any:
    guard = _guard(rules, layout(rules).size)
    model = onnx.helper.make_model_gen_version(guard, opset_imports=[onnx.helper.make_opsetid("", 18)])
    return open_session(model.SerializeToString(), "The guard")


def _width(model: onnx.ModelProto, name: str) -> int:
    (tensor,) = (tensor for tensor in model.graph.input if tensor.name == name)
    return int(tensor.type.tensor_type.shape.dim[1].dim_value)


def _guard(rules: Rules, size: int) -> onnx.GraphProto:
    """`size` is that of the observation, which may go on with the last point."""
    plan, (counts, thresholds) = layout(rules), match_point_tests(rules)
    cases, tests = thresholds.shape
    lower, _, higher = for_each_action(good_replies(rules))
    inputs = np.eye(size, plan.size)
    ball = inputs[:, plan.columns("ball")]
    return _graph(
        _GUARD,
        to_counts=inputs @ counts,
        thresholds=thresholds.ravel(),
        by_case=np.eye(cases).repeat(tests, axis=0),
        every_case=np.ones((cases, 1)),
        to_lower=ball @ lower,
        to_higher=ball @ higher,
        to_direction=inputs[:, plan.columns("directions")[:1]],
        every_action=np.ones((lower.shape[1], 1)),
        nearly_nought=0.25,
    )


def _graph(text: str, **constants: ArrayLike) -> onnx.GraphProto:
    graph = onnx.parser.parse_graph(text)
    for name, value in constants.items():
        graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value, np.float32), name))
    return graph


def _join(graph: onnx.GraphProto, addition: onnx.GraphProto, outer: str, inner: str) -> None:
    """Put the addition between the graph's input or output `outer`, and its nodes, which get the addition's `inner`."""
    prefix = f"{addition.name}_{len(graph.node)}/"  # so that no name is one that the graph has already
    addition = onnx.compose.add_prefix_graph(addition, prefix)
    for name in ("observation", "action_mask", "probabilities"):
        _rename(addition, prefix + name, name)
    _rename(graph, outer, prefix + inner)
    nodes = [*graph.node, *addition.node] if outer == "probabilities" else [*addition.node, *graph.node]
    graph.ClearField("node")
    graph.node.extend(nodes)
    graph.initializer.extend(addition.initializer)


def _rename(graph: onnx.GraphProto, old: str, new: str) -> None:
    """In the nodes alone, so that the graph's own inputs and outputs keep their names."""
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [new if name == old else name for name in names]
        for attribute in node.attribute:
            _rename(attribute.g, old, new)  # the branches of an If
