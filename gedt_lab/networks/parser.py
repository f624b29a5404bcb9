"""The parser of the network language: tokens in, weighted nodes in postfix order out.

value = number | input | x[number] | value op value | -value | (value) | function([value, ...])

Constant expressions are folded, and `number * value` becomes the weight of that value.
"""

from typing import NamedTuple

import numpy as np

from gedt_lab.jit import inline, kernel, unsigned
from gedt_lab.networks import tokenizer
from gedt_lab.networks.tokenizer import CLOSE, DIVIDE, FIRST_INPUT, MINUS, OPEN, PDIV, PLUS, TIMES

MAX_NESTING = 400  # the capacity of the operator stack
NUMBER = 0  # a node's kind is NUMBER, or the token of an operator, a function or an input
FIRST_CHILD = 0  # the `parent_kind` of a first child and of the root
_NEGATE = 1  # unary minus
_NO_CONSTANTS = np.empty(0)


class Programs(NamedTuple):
    """Concatenated parsed networks. An invalid sentence has no nodes."""

    first: np.ndarray  # network i has the nodes first[i] to first[i + 1] - 1; the last is its root
    layers: np.ndarray  # [network]: the most neurons between an input and the output
    end_position: np.ndarray  # [network]: the token position at which parsing stopped
    kind: np.ndarray  # [node]
    weight: np.ndarray  # [node]: the multiplier of its value; a NUMBER's value is 1
    parent_kind: np.ndarray  # [node]: the operation that combines it with its earlier siblings


def parse_networks(
    tokens: np.ndarray, first: np.ndarray, input_count: int, constants: np.ndarray = _NO_CONSTANTS
) -> Programs:
    """Parse each sentence ``tokens[first[i] : first[i + 1]]``. A token ~n is ``constants[n]``."""
    count, capacity = len(first) - 1, int(first[-1] - first[0]) + 1
    out = Programs(
        first=np.zeros(count + 1, np.int64),
        layers=np.zeros(count, np.int64),
        end_position=np.zeros(count, np.int64),
        kind=np.empty(capacity, np.int32),
        weight=np.empty(capacity),
        parent_kind=np.empty(capacity, np.int8),
    )
    # Rows of (first node, layer count); the row after the last operand holds the end.
    operand_stack = np.empty((int(np.diff(first).max(initial=0)) + 2, 2), np.int64)
    # Rows of (operator or function, operand count when it was pushed).
    operator_stack = np.empty((MAX_NESTING, 2), np.int64)
    _parse_sentences(tokens, first, input_count, constants, out, (operand_stack, operator_stack))
    return Programs._make([*out[:3], *(by_node[: out.first[-1]] for by_node in out[3:])])


def parse_network_tokens(tokens: list[int], input_count: int) -> Programs:
    """Parse one sentence."""
    return parse_networks(np.array(tokens, np.int32), np.array([0, len(tokens)]), input_count)


@inline
def _peek_token(tokens: np.ndarray, position: int) -> int:
    return tokens[unsigned(position)] if position < len(tokens) else CLOSE


@inline
def _get_precedence(token: int) -> int:
    return 3 if token == _NEGATE else (PLUS <= token <= DIVIDE) + (TIMES <= token <= DIVIDE)


@inline
def _parse_number(tokens: np.ndarray, position: int) -> tuple[float, int]:
    """Return the value, or NaN if there is no digit, and the end position."""
    digit_count, scale, has_point, value = 0, 1.0, False, 0.0
    while 0 <= _peek_token(tokens, position) < tokenizer.POINT + (not has_point):
        if tokens[position] == tokenizer.POINT:
            has_point = True
        else:
            value, digit_count = 10 * value + tokens[position], digit_count + 1
            scale *= 10 if has_point else 1
        position += 1
    return value / scale if digit_count else np.nan, position


@inline
def _parse_leaf(
    tokens: np.ndarray, position: int, input_count: int, constants: np.ndarray
) -> tuple[int, float, int]:
    """Return the kind, or -1 if no leaf starts at `position`, the weight and the end position."""
    token = _peek_token(tokens, position)
    if token < 0:
        return NUMBER, constants[~token], position + 1
    if token >= FIRST_INPUT:
        return token, 1.0, position + 1
    value, end = _parse_number(tokens, position + (token == tokenizer.INDEX))
    if token != tokenizer.INDEX:
        return (-1 if np.isnan(value) else NUMBER), value, end
    if _peek_token(tokens, end) == tokenizer.END_LIST and value < input_count and value % 1 == 0:
        return FIRST_INPUT + int(value), 1.0, end + 1
    return -1, value, end


@inline
def _emit_node(out: Programs, node: int, kind: int, weight: float) -> int:
    i = unsigned(node)
    out.kind[i], out.weight[i], out.parent_kind[i] = kind, weight, FIRST_CHILD
    return node + 1


@inline
def _fold_constants(operator: int, left: float, right: float) -> float:
    if operator == DIVIDE:
        return left / right if right else 1.0
    return left * right if operator == TIMES else left + right if operator == PLUS else left - right


@inline
def _combine_operands(kind: int, operands: np.ndarray, base: int, top: int, out: Programs) -> None:
    """Make ``operands[base:top]`` the children of one node, or fold their constants."""
    start, last, end = operands[base, 0], operands[top - 1, 0], operands[top, 0]
    is_left_constant = kind <= DIVIDE and out.kind[last - 1] == NUMBER
    is_right_constant = kind <= DIVIDE and out.kind[end - 1] == NUMBER
    for child in range(base + 1, top):
        operands[base, 1] = max(operands[base, 1], operands[child, 1])
    if is_left_constant and is_right_constant:
        value = _fold_constants(kind, out.weight[start], out.weight[last])
        end = _emit_node(out, start, NUMBER, value)
    elif kind == TIMES and (is_left_constant or is_right_constant):
        weight = out.weight[last - 1] * out.weight[end - 1]
        end -= 1
        for node in range(start, end if is_left_constant else start):
            out.kind[node], out.weight[node] = out.kind[node + 1], out.weight[node + 1]
            out.parent_kind[node] = out.parent_kind[node + 1]
        out.weight[end - 1] = weight
        if weight == 0:  # an input with zero weight does not count as a variable
            end, operands[base, 1] = _emit_node(out, start, NUMBER, 0.0), 0
    else:
        for child in range(base + 1, top):
            out.parent_kind[operands[child + 1, 0] - 1] = kind
        end = _emit_node(out, end, kind, 1.0)
        operands[base, 1] += kind >= tokenizer.ACTIVATE
    operands[base + 1, 0] = end


@inline
def _reduce_operators(token: int, stacks: tuple, top: int, depth: int, out: Programs) -> tuple:
    """Apply stacked operators of at least the precedence of `token`; return both stack sizes."""
    operands, operators = stacks
    precedence = 2 if TIMES <= token <= DIVIDE else 1
    while depth and _get_precedence(operators[depth - 1, 0]) >= precedence:
        depth -= 1
        if operators[depth, 0] == _NEGATE:
            out.weight[operands[top, 0] - 1] *= -1
        else:
            _combine_operands(operators[depth, 0], operands, top - 2, top, out)
            top -= 1
    return top, depth


@inline
def _parse_sentence(
    tokens: np.ndarray, input_count: int, constants: np.ndarray, out: Programs, stacks: tuple
) -> tuple[bool, int]:
    """Parse by the shunting-yard algorithm. Return the validity and the end position."""
    operands, operators = stacks
    position = top = depth = 0  # `top` counts operands, and `depth` counts operators
    expects_operand = True
    while depth < MAX_NESTING:
        token, next_token = _peek_token(tokens, position), _peek_token(tokens, position + 1)
        if expects_operand and (token in (MINUS, OPEN) or PDIV <= token < FIRST_INPUT):
            if token >= PDIV and next_token != OPEN:
                return False, position + 1
            operators[depth, 0], operators[depth, 1] = _NEGATE if token == MINUS else token, top
            has_list = _peek_token(tokens, position + 2) == tokenizer.LIST
            depth, position = depth + 1, position + (1 if token < PDIV else 2 + has_list)
        elif expects_operand:
            kind, weight, end = _parse_leaf(tokens, position, input_count, constants)
            if kind < 0:
                break
            operands[top + 1, 0] = _emit_node(out, operands[top, 0], kind, weight)
            operands[top, 1] = 0
            top, position, expects_operand = top + 1, end, False
        else:
            top, depth = _reduce_operators(token, stacks, top, depth, out)
            if position == len(tokens):
                return depth == 0, position
            function, base = (operators[depth - 1, 0], operators[depth - 1, 1]) if depth else (0, 0)
            if PLUS <= token <= DIVIDE:
                operators[depth, 0], depth, expects_operand = token, depth + 1, True
            elif token == tokenizer.COMMA and function >= PDIV and function != tokenizer.ACTIVATE:
                expects_operand = True
            elif token == CLOSE and depth and (function != PDIV or top - base == 2):
                if function != OPEN:
                    kind = DIVIDE if function == PDIV else function
                    _combine_operands(kind, operands, base, top, out)
                top, depth = base + 1, depth - 1
            elif token != tokenizer.END_LIST or function < PDIV or next_token != CLOSE:
                break
            position += 1
    return False, position


@kernel
def _parse_sentences(
    tokens: np.ndarray,
    first: np.ndarray,
    input_count: int,
    constants: np.ndarray,
    out: Programs,
    stacks: tuple,
) -> None:
    operands = stacks[0]
    for i in range(len(out.layers)):
        operands[0, 0] = out.first[i + 1] = out.first[i]
        sentence = tokens[first[i] : first[i + 1]]
        is_valid, end = _parse_sentence(sentence, input_count, constants, out, stacks)
        out.end_position[i] = end
        if is_valid:
            out.first[i + 1], out.layers[i] = operands[1, 0], operands[0, 1]
