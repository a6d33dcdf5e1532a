"""A Bot's graph for one position, as a plain list of sums on one vector of numbers, its *memory*.

Nodes that only move numbers about, such as Slice and Concat, are worked out here once, and leave no step behind.
Two things read a program: `compiled_program.py` runs it quickly, and `symmetries.py` finds what it ignores.
"""

from enum import IntEnum, auto
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.reference import ReferenceEvaluator

from card_tennis_env import Rules, layout
from card_tennis_env.agent import Floats
from card_tennis_env.game.actions import action_count

Places = NDArray[np.intp]  # in the memory

_MOST_BYTES, _MOST_PLACES = 2**24, 2**16  # a larger network is better left to onnxruntime
_OLDEST_OPSET = 13  # before it, some of these nodes meant something else
_MOVES = {"Concat", "Gather", "Identity", "Reshape", "Slice", "Split"}


class Op(IntEnum):
    """Named after ONNX's operators. All but the first two work on each number alone.

    Numba caches their values with `compiled_program.py`, so add a new one last.
    """

    MATMUL = auto()
    SOFTMAX = auto()
    ABS = auto()
    ADD = auto()
    CLIP = auto()
    DIV = auto()
    GREATER = auto()
    LESS = auto()
    MIN = auto()
    MUL = auto()
    RELU = auto()
    ROUND = auto()
    SIGN = auto()
    SUB = auto()
    TANH = auto()
    TRUNCATE = auto()
    WHERE = auto()


class Step(NamedTuple):
    op: Op
    operands: Places  # [operand, number]
    results: Places  # an unbroken run
    weights: Floats  # [number, result] for MATMUL, and otherwise empty


class Program(NamedTuple):
    memory: Floats  # before the first step: room for the observation and then the mask, and the constants in place
    steps: list[Step]
    probabilities: Places


def program_of(content: bytes, rules: Rules) -> Program | None:
    """The program of a Bot's file, or None if its graph has anything that is not known here."""
    try:
        _require(len(content) <= _MOST_BYTES)
        return _Writer(onnx.load_from_string(content), rules).program()
    except (LookupError, RuntimeError, TypeError, ValueError):  # ours, and NumPy's and onnx's for unusual shapes
        return None


class _Writer:
    """Follows the graph with, for each tensor, the places of its numbers."""

    def __init__(self, model: onnx.ModelProto, rules: Rules) -> None:
        self._opsets = {opset.domain: opset.version for opset in model.opset_import}
        _require(self._opsets[""] >= _OLDEST_OPSET and not model.functions)
        self._graph, self._steps = model.graph, list[Step]()
        self._constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        self._memory: list[float] = []
        self._tensors = {"observation": self._keep(np.zeros((1, layout(rules).size)))}
        self._masks = {
            "action_mask": self._keep(np.zeros((1, action_count(rules))))
        }  # int8, so only Cast may read them

    def program(self) -> Program:
        for node in self._graph.node:
            _require(not node.domain)
            attributes = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
            if node.op_type in _MOVES:
                self._tensors.update(zip(node.output, self._moved(node), strict=True))
            elif node.op_type == "Cast":
                self._cast(node.input[0], node.output[0], attributes["to"])
            else:
                self._tensors[node.output[0]] = self._computed(node.op_type, list(node.input), attributes)
        (probabilities,) = self._tensors["probabilities"]
        _require(self._steps and probabilities.shape == self._masks["action_mask"].shape[1:])
        return Program(np.array(self._memory, np.float32), self._steps, probabilities)

    def _moved(self, node: onnx.NodeProto) -> list[Places]:
        """onnx's own evaluator moves the places as the node would move the numbers."""
        data = node.input if node.op_type == "Concat" else node.input[:1]
        inputs = {name: self._places(name) if name in data else self._constants[name] for name in node.input}
        moved: Any = ReferenceEvaluator(node, opsets=self._opsets).run(None, inputs)
        _require(all(places.size <= _MOST_PLACES for places in moved))
        return list(moved)

    def _cast(self, source: str, target: str, kind: int) -> None:
        places = self._masks[source] if source in self._masks else self._places(source)
        if kind == onnx.TensorProto.INT8:
            self._masks[target] = self._each(Op.TRUNCATE, places)
        else:
            _require(kind == onnx.TensorProto.FLOAT)
            self._tensors[target] = places

    def _computed(self, op_type: str, inputs: list[str], attributes: dict[str, Any]) -> Places:
        first = self._places(inputs[0])
        match op_type, inputs:
            case "MatMul", [_, weights]:
                return self._times(first, self._constants[weights])
            case "Gemm", [_, weights, bias]:
                _require([attributes.get(name, 1) for name in ("alpha", "beta")] == [1, 1])
                _require(not attributes.get("transA"))
                matrix = self._constants[weights].T if attributes.get("transB") else self._constants[weights]
                return self._each(Op.ADD, self._times(first, matrix), self._places(bias))
            case "ReduceSum", [_, axes]:
                _require(self._constants[axes].tolist() in ([1], [-1]))
                total = self._times(first, np.ones((first.size, 1), np.float32))
                return total if attributes.get("keepdims", 1) else total[0]
            case "Softmax", [_]:
                _require(first.shape == (1, first.size) and attributes.get("axis", -1) in (1, -1))
                return self._step(Op.SOFTMAX, first, first.shape)
        _require(len(inputs) == {"Clip": 3, "Min": 2}.get(op_type, len(inputs)))  # these two may have other counts
        return self._each(Op[op_type.upper()], *map(self._places, inputs))

    def _times(self, row: Places, weights: Floats) -> Places:
        _require(weights.ndim == 2 and row.shape == (1, len(weights)) and _is_plain(weights))
        return self._step(Op.MATMUL, row, (1, weights.shape[1]), weights)

    def _each(self, op: Op, *operands: Places) -> Places:
        alike = np.broadcast_arrays(*operands)
        _require(alike[0].size <= _MOST_PLACES)
        return self._step(op, np.reshape(alike, (len(alike), -1)), alike[0].shape)

    def _step(self, op: Op, operands: Places, shape: tuple[int, ...], weights: Floats | None = None) -> Places:
        results = self._keep(np.zeros(shape))
        self._steps.append(Step(op, operands, results.ravel(), np.zeros(0, np.float32) if weights is None else weights))
        return results

    def _places(self, name: str) -> Places:
        if name not in self._tensors:
            _require(_is_plain(self._constants[name]))
            self._tensors[name] = self._keep(self._constants[name])
        return self._tensors[name]

    def _keep(self, numbers: NDArray[Any]) -> Places:
        first = len(self._memory)
        _require(0 < numbers.size <= _MOST_PLACES - first)
        self._memory += numbers.ravel().tolist()
        return first + np.arange(numbers.size).reshape(numbers.shape)


def _is_plain(constant: NDArray[Any]) -> bool:
    return constant.dtype == np.float32 and bool(np.isfinite(constant).all())


def _require(condition: object) -> None:
    if not condition:
        raise NotImplementedError
