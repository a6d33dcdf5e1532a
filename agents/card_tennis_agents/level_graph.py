"""What makes a level of a Bot, as ONNX nodes: random shots, the guard at match point, and cards for a lone point.

The nodes mean the same in every opset from 9. Loading onnx takes most of a second, so import this only where needed.
"""

import json

import numpy as np
import onnx
import onnx.parser
from numpy.typing import ArrayLike

from card_tennis_env import Rules, Score, layout
from card_tennis_env.engine import good_replies
from card_tennis_env.game import action_count
from card_tennis_env.observation import for_each_action, score_values

from .bot import METADATA_KEY
from .match_points import a_miss_can_pay, match_point_tests

_RANDOM_SHOTS = """random_shots (float[batch, actions] best, int8[batch, actions] action_mask)
    => (float[batch, actions] probabilities)
{
    legal = Cast <to = 1> (action_mask)
    choices = MatMul (legal, every_action)
    evenly = Div (legal, choices)
    difference = Sub (evenly, best)
    shift = Mul (share, difference)
    probabilities = Add (best, shift)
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
# A shot is left in only if no legal shot is harder to answer: their count is then 0, and its own mask 1.
_HARDEST = """hardest (float[batch, size] observation, int8[batch, actions] action_mask)
    => (int8[batch, actions] hardest_mask)
{
    legal = Cast <to = 1> (action_mask)
    harder_if_lower = MatMul (legal, before_lower)
    harder_if_higher = MatMul (legal, before_higher)
    reply_direction = MatMul (observation, to_reply_direction)
    must_be_lower = Less (reply_direction, nearly_nought)
    harder_shots = Where (must_be_lower, harder_if_lower, harder_if_higher)
    is_hardest = Less (harder_shots, legal)
    hardest_mask = Cast <to = 3> (is_hardest)
}"""
_OTHER_SCORE = """other_score (float[batch, size] observation) => (float[batch, size] shown)
{
    cards = Mul (observation, is_a_card)
    shown = Add (cards, score)
}"""


def saving_no_card(bot: bytes, rules: Rules) -> bytes:
    """A Bot's file that plays as at its own match point, and only the cards that are hardest to answer.

    At love-all it would aim so as to draw out good cards for later. `with_level` keeps it to good shots.
    """
    model, plan = onnx.load_from_string(bot), layout(rules)
    is_a_card, score = np.ones(plan.size), np.zeros(plan.size)
    is_a_card[plan.score_columns] = 0
    score[plan.score_columns] = score_values(Score(Rules(match="set"), 0, points=(7, 6), games=(6, 6)), seat=0)
    _join(model.graph, _graph(_OTHER_SCORE, is_a_card=is_a_card, score=score), "observation", "shown")
    lower, _, higher = for_each_action(good_replies(rules).sum(axis=2))  # how many ranks answer each action
    hardest = _graph(
        _HARDEST,
        before_lower=np.less.outer(lower, lower),
        before_higher=np.less.outer(higher, higher),
        to_reply_direction=np.eye(plan.size)[:, plan.columns("directions")[1:2]],
        nearly_nought=0.25,
    )
    _join(model.graph, hardest, "action_mask", "hardest_mask")
    return model.SerializeToString()


def with_level(bot: bytes, rules: Rules, level: str, random_share: float) -> bytes:
    """Any Bot's file, with this share of its shots played at random, and with no needless miss at a match point."""
    model = onnx.load_from_string(bot)
    if random_share:
        every_action = np.ones((action_count(rules), 1))
        _join(
            model.graph, _graph(_RANDOM_SHOTS, share=random_share, every_action=every_action), "probabilities", "best"
        )
        amend_metadata(model, level=level, slips=random_share)
    if a_miss_can_pay(rules):  # the guard comes first, so that it holds for the random shots too
        _join(model.graph, _guard(rules, _observation_size(model.graph)), "action_mask", "fighting_mask")
        amend_metadata(model, ignores_score=False)
    return model.SerializeToString()


def guard_alone(rules: Rules) -> bytes:
    """A model that gives the `fighting_mask` of an `observation` and its `action_mask`."""
    graph = _guard(rules, layout(rules).size)
    model = onnx.helper.make_model_gen_version(graph, opset_imports=[onnx.helper.make_opsetid("", 18)])
    return model.SerializeToString()


def amend_metadata(model: onnx.ModelProto, **entries: object) -> None:
    """Add these entries. An easier level loses the measured figures, which were of the Bot that it was."""
    item = next(item for item in model.metadata_props if item.key == METADATA_KEY)
    metadata = json.loads(item.value)
    if "level" in entries:
        metadata.pop("measured", None)
    item.value = json.dumps(metadata | entries)


def _observation_size(graph: onnx.GraphProto) -> int:
    (tensor,) = (tensor for tensor in graph.input if tensor.name == "observation")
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
