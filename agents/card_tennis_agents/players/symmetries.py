"""Whether a Bot ignores the score, and plays left and right alike: read from its graph, for all positions at once.

Positions from play could not tell, since a Bot may differ in a rare one. So its program is run on random whole
numbers, modulo a large prime. Sums, products and quotients keep their laws there. Every other operation is replaced
by a hash, in which any change of an operand shows, however small. Two outputs then agree only if they are the same
formula of the inputs, bar a chance of the order of one in a million (the Schwartz-Zippel lemma).

That holds for every network that `train` makes. A Bot that is symmetric for some subtler reason is not found to be.
"""

from hashlib import sha256

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Rules, layout
from card_tennis_env.agent import Floats
from card_tennis_env.encoding.symmetry import OPPONENT, OWN, swap_hands
from card_tennis_env.game.actions import action_count

from .program import Op, Program

Residues = NDArray[np.int64]

_PRIME = 2_147_483_629  # under 2**31, so that a product fits in 64 bits
_FLOAT_BITS, _EXPONENTS = 24, range(-150, 130)  # of float32
_POWERS = np.array([pow(2, exponent - _FLOAT_BITS, _PRIME) for exponent in _EXPONENTS])


def ignores_score(program: Program, rules: Rules) -> bool:
    observation, mask = _any_position(rules)
    at_love_all = observation.copy()
    at_love_all[layout(rules).score_columns] = 0
    return np.array_equal(_run(program, observation, mask), _run(program, at_love_all, mask))


def left_right_symmetric(program: Program, rules: Rules) -> bool:
    observation, mask = _any_position(rules)
    plain = _run(program, observation, mask)
    return all(
        np.array_equal(_run(program, _times(observation, matrix), mask[actions]), plain[actions])
        for matrix, actions in (swap_hands(rules, OWN), swap_hands(rules, OPPONENT))
    )


def _any_position(rules: Rules) -> tuple[Residues, Residues]:
    generator = np.random.default_rng(0)
    return generator.integers(_PRIME, size=layout(rules).size), generator.integers(_PRIME, size=action_count(rules))


def _run(program: Program, observation: Residues, mask: Residues) -> Residues:
    memory = _residues(program.memory)
    memory[: len(observation) + len(mask)] = [*observation, *mask]
    for step in program.steps:
        memory[step.results] = _results(step.op, list(memory[step.operands]), step.weights) % _PRIME
    return memory[program.probabilities]


def _results(op: Op, operands: list[Residues], weights: Floats) -> Residues:
    match op, operands:
        case Op.MATMUL, [x]:
            return _times(x, weights)
        case Op.ADD, [x, y]:
            return x + y
        case Op.SUB, [x, y]:
            return x - y
        case Op.MUL, [x, y]:
            return x * y
        case Op.DIV, [x, y]:
            inverses: Residues = np.array([pow(divisor, _PRIME - 2, _PRIME) for divisor in y.tolist()])
            return x * inverses
        case Op.SOFTMAX, [x]:  # each result depends on its own operand, and on the others in any order
            return _hash(op, x, np.full_like(x, _hash(op, x).sum()))
        case Op.ROUND | Op.SIGN, [x]:  # these are odd functions, by which a network tells its left from its right
            return _hash(op, x) - _hash(op, -x)
        case Op.CLIP, [x, low, high]:  # and so is this, between opposite bounds
            return _hash(op, x, low, high) - _hash(op, -x, -high, -low)
    return _hash(op, *operands)


def _times(row: Residues, weights: Floats) -> Residues:
    product: Residues = (row[:, None] * _residues(weights) % _PRIME).sum(axis=0) % _PRIME
    return product


def _hash(op: Op, *operands: Residues) -> Residues:
    rows = np.column_stack(operands) % _PRIME
    return np.array([int.from_bytes(sha256(bytes([op]) + row.tobytes()).digest()) % _PRIME for row in rows])


def _residues(numbers: Floats) -> Residues:
    """Exactly: a float is a whole number times a power of two."""
    fractions, exponents = np.frexp(numbers)
    whole = np.ldexp(fractions, _FLOAT_BITS).astype(np.int64)
    residues: Residues = whole * _POWERS[exponents - _EXPONENTS.start] % _PRIME
    return residues
