"""Runs a Bot's program on one position. onnxruntime is its plain twin, and spends far longer between the nodes."""

import numpy as np
from numba import uint64 as u

from card_tennis_env.agent import Floats, Masks
from card_tennis_env.batch.compiled import Array, compiled, inlined

from .program import Op, Program

_MOST_OPERANDS = 3


class CompiledProgram:
    """Call it with one row of observations and of masks, for one row of probabilities. It holds no state."""

    def __init__(self, program: Program) -> None:
        rows, operands_at, weights_at = [], 0, 0
        for op, operands, results, weights in program.steps:
            rows.append([op, operands_at, operands.shape[1], results[0], len(results), weights_at])
            operands_at, weights_at = operands_at + operands.shape[1], weights_at + weights.size
        places = [np.resize(step.operands, (_MOST_OPERANDS, step.operands.shape[1])).T for step in program.steps]
        self._arrays = (
            program.memory,
            np.array(rows),  # a row for each step, which says where its parts lie in the next two
            np.concatenate(places).astype(np.uint32, order="C"),
            np.concatenate([step.weights.ravel() for step in program.steps]),
            program.probabilities.astype(np.uint32),
        )

    def __call__(self, observations: Floats, masks: Masks) -> Floats:
        probabilities = np.empty(masks.shape, np.float32)
        _run(observations, masks, probabilities, *self._arrays)
        return probabilities


@compiled
def _run(
    observations: Array, masks: Array, out: Array, start: Array, steps: Array, places: Array, weights: Array, end: Array
) -> None:
    memory, size = start.copy(), observations.shape[1]
    for column in range(size):
        memory[column] = observations[0, column]
    for action in range(masks.shape[1]):
        memory[size + action] = masks[0, action]
    live = np.empty(len(places), np.uint32)
    for op, at, count, first, width, weights_at in steps:
        operands, results = places[at : at + count], memory[first : first + width]
        if op == Op.MATMUL:
            _multiply(memory, operands, weights[weights_at:], results, live)
        elif op == Op.SOFTMAX:
            _softmax(memory, operands, results)
        else:
            for number in range(u(count)):
                x, y, z = operands[number, 0], operands[number, 1], operands[number, 2]
                results[number] = _value(op, memory[x], memory[y], memory[z])
    for action in range(len(end)):
        out[0, action] = memory[end[action]]


@inlined
def _multiply(memory: Array, operands: Array, weights: Array, results: Array, live: Array) -> None:
    """Most inputs, and most of a hidden layer, are zero. The others are listed first, which needs no branch."""
    count, width = u(0), u(len(results))
    for row in range(len(operands)):
        live[count] = row
        count += u(memory[operands[row, 0]] != 0)
    for row in live[:count]:
        factor = memory[operands[row, 0]]
        for column in range(width):
            results[column] += factor * weights[row * width + column]


@inlined
def _softmax(memory: Array, operands: Array, results: Array) -> None:
    top, total = np.float32(-np.inf), np.float32(0)
    for number in range(len(results)):
        top = max(top, memory[operands[number, 0]])
    for number in range(len(results)):
        results[number] = np.exp(memory[operands[number, 0]] - top)
        total += results[number]
    for number in range(len(results)):
        results[number] /= total


@inlined
def _value(op: int, x: Array, y: Array, z: Array) -> Array:
    match op:
        case Op.ABS:
            return abs(x)
        case Op.ADD:
            return x + y
        case Op.CLIP:
            return np.minimum(np.maximum(x, y), z)
        case Op.DIV:
            return x / y
        case Op.GREATER:
            return np.float32(x > y)
        case Op.LESS:
            return np.float32(x < y)
        case Op.MIN:
            return np.minimum(x, y)
        case Op.MUL:
            return x * y
        case Op.RELU:
            return np.maximum(x, np.float32(0))
        case Op.ROUND:
            return np.rint(x)
        case Op.SIGN:
            return np.sign(x)
        case Op.SUB:
            return x - y
        case Op.TANH:
            return np.tanh(x)
        case Op.TRUNCATE:
            return np.trunc(x)
        case _:
            return y if x else z
