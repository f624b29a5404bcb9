"""The forward pass: evaluates networks on all samples in float32, for scoring and prediction.

A node accumulates its children in one row of a stack, so that each step is a loop over samples
which the compiler vectorises.
"""

from functools import cache
from math import factorial, log
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from gedt_lab.jit import inline, kernel
from gedt_lab.networks import tokenizer
from gedt_lab.networks.parser import (
    FIRST_CHILD,
    MAX_NESTING,
    NUMBER,
    Programs,
    parse_network_tokens,
)
from gedt_lab.networks.tokenizer import FIRST_INPUT

_TILE_SIZE = 2048  # samples per pass, so that the stack fits in the cache
_ZERO, _HALF, _ONE, _NAN = map(np.float32, (0, 0.5, 1, np.nan))
_SATURATION = np.float32(40)  # beyond it, the logistic function is within 5e-18 of 0 or 1
_OVERFLOW = np.float32(1e15)  # an output of this magnitude is replaced by 0
_MINUS_LOG2_E = np.float32(-1 / log(2))
_ROUNDING_BIAS = np.float32(1.5 * 2**23 + 127)  # adding it leaves an exponent in the low bits
_EXP2_SERIES = tuple(np.float32(log(2) ** n / factorial(n)) for n in range(6, -1, -1))
_NO_OUTPUTS, _NO_BITS = np.empty((0, 0), np.float32), np.empty((0, 0), np.uint64)
_ALL_SAMPLES = slice(None)


class _Stack(NamedTuple):
    """One accumulator for each incomplete node.

    A first child that is a leaf is not copied to it, but read when its sibling's value is known.
    """

    rows: np.ndarray  # [level, sample]; row 0 holds ones, the input of a NUMBER node
    deferred: np.ndarray  # [level]: the leaf that has not been read, or -1


class _Results(NamedTuple):
    """The kernel fills whichever of `outputs` and `bits` is not empty."""

    outputs: np.ndarray  # [network, sample]
    bits: np.ndarray  # [network, word]: whether each sample is predicted to be a case
    case_logit: np.float32  # the least logit that predicts a case


def compute_outputs(
    programs: Programs, indices: np.ndarray, inputs: np.ndarray, samples: slice = _ALL_SAMPLES
) -> np.ndarray:
    """Evaluate the networks at `indices` on float32 [input, sample]; return [network, sample]."""
    start, stop, _ = samples.indices(inputs.shape[1])
    out = _Results(np.empty((len(indices), stop - start), np.float32), _NO_BITS, _NAN)
    _evaluate_networks(programs, indices, inputs, start, stop, _allocate_stack(stop - start), out)
    return out.outputs


def predict_case_bits(programs: Programs, indices: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Compute ``pack_bits(compute_outputs(...) >= 0.5)``, without storing the outputs."""
    count = inputs.shape[1]
    bits = np.empty((len(indices), -(-count // 64)), np.uint64)
    out = _Results(_NO_OUTPUTS, bits, _find_least_case_logit())
    _evaluate_networks(programs, indices, inputs, 0, count, _allocate_stack(count), out)
    bits[:, -1] &= ~np.uint64(0) >> np.uint64(-count % 64)
    return bits


@cache
def _find_least_case_logit() -> np.float32:
    """Find the least z whose logistic function rounds to 0.5. It depends on the CPU's FMA."""
    estimate = np.array([[-3 * 2.0**-24]], np.float32)
    logits = (estimate.view(np.int32) + np.arange(-64, 64, dtype=np.int32)).view(np.float32)
    tokens = [tokenizer.ACTIVATE, tokenizer.OPEN, FIRST_INPUT, tokenizer.CLOSE]
    outputs = compute_outputs(parse_network_tokens(tokens, 1), np.zeros(1, np.int64), logits)
    return logits[outputs >= 0.5].min()


def _allocate_stack(sample_count: int) -> _Stack:
    rows = allocate_aligned(MAX_NESTING + 2, -(-min(_TILE_SIZE, sample_count) // 64) * 64)
    rows[0] = 1
    return _Stack(rows, np.empty(len(rows), np.int64))


def allocate_aligned(row_count: int, width: int) -> np.ndarray:
    """Allocate a float32 matrix that starts on a 64-byte cache line, which is a sixth faster."""
    buffer = np.empty(row_count * width + 16, np.float32)
    return buffer[-buffer.ctypes.data % 64 // 4 :][: row_count * width].reshape(row_count, width)


@intrinsic
def _compare_64_values(typing_context: Any, values: Any, threshold: Any) -> Any:
    """Set bit i if ``values[i] >= threshold``, with one vector comparison."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector_type = ir.VectorType(ir.FloatType(), 64)
        data = context.make_array(values)(context, builder, args[0]).data
        vector = builder.load(builder.bitcast(data, vector_type.as_pointer()), align=4)
        first = builder.insert_element(vector_type(None), args[1], ir.IntType(32)(0))
        limits = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), 64)(None))
        return builder.bitcast(builder.fcmp_ordered(">=", vector, limits), ir.IntType(64))

    return numba.uint64(values, numba.float32), generate_code


@intrinsic
def _multiply_add(typing_context: Any, left: Any, right: Any, addend: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        product = builder.fmul(args[0], args[1], flags=["contract"])
        return builder.fadd(product, args[2], flags=["contract"])

    return numba.float32(numba.float32, numba.float32, numba.float32), generate_code


@intrinsic
def _shift_into_exponent(typing_context: Any, number: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], context.get_value_type(numba.int32))
        return builder.bitcast(builder.shl(bits, bits.type(23)), args[0].type)

    return numba.float32(numba.float32), generate_code


@inline
def _compute_logistic(z: Any) -> Any:
    """Compute 1 / (1 + exp(-z)). The library's exp is scalar, and ten times as slow."""
    z = z if z > -_SATURATION else -_SATURATION
    power = (z if z < _SATURATION else _SATURATION) * _MINUS_LOG2_E
    rounded = power + _ROUNDING_BIAS
    fraction, series = power - (rounded - _ROUNDING_BIAS), _EXP2_SERIES[0]
    for coefficient in _EXP2_SERIES[1:]:
        series = _multiply_add(series, fraction, coefficient)  # type: ignore[call-arg]
    return _ONE / _multiply_add(series, _shift_into_exponent(rounded), _ONE)  # type: ignore[call-arg]


# `inline` would vectorise this before inlining it, with a scalar loop for when `out` is an operand.
@numba.njit(inline="always", no_cpython_wrapper=True)  # type: ignore[call-overload]
def _combine_rows(operator: int, out: np.ndarray, left: tuple, right: tuple) -> None:
    """Apply `operator` to two rows, each given as (weight, values)."""
    (u, a), (w, b), samples = left, right, range(len(out))
    if operator in (tokenizer.PLUS, tokenizer.PA, tokenizer.MINUS, tokenizer.PS):
        w = w if operator in (tokenizer.PLUS, tokenizer.PA) else -w
        for i in samples:
            out[i] = u * a[i] + w * b[i]
    elif operator in (tokenizer.TIMES, tokenizer.PM):
        for i in samples:
            out[i] = (u * a[i]) * (w * b[i])
    elif operator in (tokenizer.DIVIDE, tokenizer.PD):
        for i in samples:
            divisor = w * b[i]
            out[i] = u * a[i] / (divisor if divisor else _NAN)
    else:  # a gate is true for a range of counts of true inputs
        least = 2 if operator in (tokenizer.PAND, tokenizer.PNAND) else 1
        low, high = np.float32(least), np.float32(1 if operator == tokenizer.PXOR else 2)
        for i in samples:
            count = (_ONE if u * a[i] > 0 else _ZERO) + (_ONE if w * b[i] > 0 else _ZERO)
            out[i] = _ONE if (low <= count) & (count <= high) else _ZERO


@inline
def _apply_activation(kind: int, total: np.ndarray, weight: Any, keeps_logit: bool) -> None:
    """Replace a node's accumulated `total` with its value times `weight`, or with its logit."""
    samples = range(len(total))
    if kind in (tokenizer.DIVIDE, tokenizer.PD):
        for i in samples:
            total[i] = total[i] if total[i] == total[i] else _ONE
    if kind >= tokenizer.PAND:
        if_true, if_false = (_ZERO, weight) if kind >= tokenizer.PNAND else (weight, _ZERO)
        for i in samples:
            total[i] = if_true if total[i] > 0 else if_false
    elif kind >= tokenizer.ACTIVATE and not keeps_logit:
        for i in samples:
            total[i] = weight * _compute_logistic(total[i])
    elif weight != 1:
        for i in samples:
            total[i] *= weight


@inline
def _is_leaf(kind: int) -> bool:
    return kind >= FIRST_INPUT or kind == NUMBER


@inline
def _evaluate_tile(
    programs: Programs, index: int, inputs: np.ndarray, tile: tuple, stack: _Stack, as_logit: bool
) -> None:
    """Evaluate network `index` into ``stack.rows[1]``, on a `tile` of samples: (start, size)."""
    (start, size), (rows, deferred), top = tile, stack, 0
    root = programs.first[index + 1] - 1
    for node in range(programs.first[index], root + 1):
        kind, operator = programs.kind[node], programs.parent_kind[node]
        weight = np.float32(programs.weight[node])
        if not _is_leaf(kind):
            child = rows[top][:size]
            _apply_activation(kind, child, weight, as_logit and node == root)
            if operator == FIRST_CHILD:  # its row is already its parent's accumulator
                continue
            top, weight = top - 1, _ONE
        else:
            child = rows[0] if kind == NUMBER else inputs[kind - FIRST_INPUT][start:]
            if operator == FIRST_CHILD:
                top += 1
                has_sibling = node < root and _is_leaf(programs.kind[node + 1])
                deferred[top], total = node if has_sibling else -1, rows[top]
                for i in range(0 if has_sibling else size):
                    total[i] = weight * child[i]
                continue
        total, first = rows[top][:size], deferred[top]
        if first < 0:
            _combine_rows(operator, total, (_ONE, total), (weight, child))
        else:
            kind, deferred[top] = programs.kind[first], -1
            values = rows[0] if kind == NUMBER else inputs[kind - FIRST_INPUT][start:]
            left = np.float32(programs.weight[first]), values
            _combine_rows(operator, total, left, (weight, child))


@kernel
def _evaluate_networks(
    programs: Programs,
    indices: np.ndarray,
    inputs: np.ndarray,
    start: int,
    stop: int,
    stack: _Stack,
    out: _Results,
) -> None:
    for offset in range(0, stop - start, _TILE_SIZE):
        size = min(_TILE_SIZE, stop - start - offset)
        values = stack.rows[1][:size]
        for row, index in enumerate(indices):
            # The logistic function is monotonic, so a predicted class needs only the root's logit.
            root = programs.first[index + 1] - 1
            is_logistic = tokenizer.ACTIVATE <= programs.kind[root] <= tokenizer.PD
            as_logit = len(out.bits) > 0 and is_logistic and programs.weight[root] == 1
            _evaluate_tile(programs, index, inputs, (start + offset, size), stack, as_logit)
            if not as_logit:
                for i in range(size):
                    values[i] = values[i] if abs(values[i]) < _OVERFLOW else _ZERO
            if len(out.bits):
                words = out.bits[row][offset // 64 :]
                threshold = out.case_logit if as_logit else _HALF
                for i in range(0, size, 64):
                    words[i // 64] = _compare_64_values(values[i:], threshold)  # type: ignore[call-arg]
            else:
                outputs = out.outputs[row][offset:]
                for i in range(size):
                    outputs[i] = values[i]
