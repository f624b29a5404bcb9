"""The parser of the tree language: tokens in, nodes in preorder out.

tree = class | column 0 tree 1 tree 2 tree | if test then tree else tree | ( tree )
test = column op value | not test | test and test | test or test | ( test )
"""

from typing import NamedTuple

import numpy as np

from gedt_lab.jit import inline, kernel, to_int64, unsigned
from gedt_lab.trees import tokenizer
from gedt_lab.trees.tokenizer import AND, CLOSE, NOT, OPEN, OR, ZERO

MAX_LEVELS = 100  # limits the depth of a tree, and the nesting within one test
LEAF, SPLIT, CONDITION = range(3)
# What the parser expected at a syntax error: one of these symbols, or a token.
TREE, COLUMN, OPERATOR, VALUE, END, LESS_NESTING = range(-1, -7, -1)


class FlatTree(NamedTuple):
    """A parsed tree as arrays indexed by node, with the parser's buffers."""

    kind: np.ndarray
    token_position: np.ndarray  # the position of its first token
    parent: np.ndarray  # -1 for the root
    branch: np.ndarray  # its index among its parent's children
    depth: np.ndarray  # 0 for the root
    bracket_count: np.ndarray  # the brackets around its subtree
    postfix_start: np.ndarray  # node n tests postfix[postfix_start[n] : postfix_start[n + 1]]
    postfix: np.ndarray  # token positions of comparisons' columns and of and, or, not
    children: np.ndarray  # [node, branch]
    operator_stack: np.ndarray  # token positions
    error: np.ndarray  # (position, expected symbol)


def allocate_flat_tree(token_count: int) -> FlatTree:
    """Allocate the buffers to parse any sentence of up to `token_count` tokens."""
    node_arrays = np.empty((8, token_count + 2), np.int64)
    children, stack = np.empty((token_count + 2, 3), np.int64), np.empty(MAX_LEVELS, np.int64)
    return FlatTree._make([*node_arrays, children, stack, np.zeros(2, np.int64)])


@inline
def _peek_token(tokens: np.ndarray, position: int) -> int:
    return tokens[unsigned(position)] if position < len(tokens) else END


@inline
def _record_error(out: FlatTree, position: int, expected: int) -> int:
    out.error[0], out.error[1] = position, expected
    return -1


@inline
def _get_precedence(token: int) -> int:
    return 3 if token == NOT else 2 if token == AND else 1 if token == OR else 0


@inline
def _parse_condition(tokens: np.ndarray, position: int, out: FlatTree, node: int) -> int:
    """Parse a two-way test by the shunting-yard algorithm. Return its end position, or -1."""
    operators, length, top = out.operator_stack, out.postfix_start[node], 0
    while True:
        while top < len(operators) - 1 and _peek_token(tokens, position) in (NOT, OPEN):
            operators[top] = position
            top, position = top + 1, position + 1
        if top >= len(operators) - 1:
            return _record_error(out, position, LESS_NESTING)
        if _peek_token(tokens, position) < ZERO:
            return _record_error(out, position, COLUMN)
        if not tokenizer.EQ <= _peek_token(tokens, position + 1) <= tokenizer.GE:
            return _record_error(out, position + 1, OPERATOR)
        if _peek_token(tokens, position + 2) < ZERO:
            return _record_error(out, position + 2, VALUE)
        out.postfix[length] = position
        length, position = length + 1, position + 3
        while True:  # pop the operators whose precedence is at least that of the next token
            token = _peek_token(tokens, position)
            while top and _get_precedence(tokens[operators[top - 1]]) >= (2 if token == AND else 1):
                out.postfix[length] = operators[top - 1]
                length, top = length + 1, top - 1
            if token != CLOSE or top == 0:
                break
            top, position = top - 1, position + 1
        if token != AND and token != OR:
            out.postfix_start[node + 1] = length
            return _record_error(out, position, CLOSE) if top else position
        operators[top] = position
        top, position = top + 1, position + 1


@inline
def _close_subtrees(tokens: np.ndarray, position: int, out: FlatTree, leaf: int) -> tuple[int, int]:
    """Consume the closing brackets of every subtree that ends at `leaf`.

    Return the position after them, or -1, and the root of the largest such subtree.
    """
    node = unsigned(leaf)
    while True:
        for _ in range(out.bracket_count[node]):
            if _peek_token(tokens, position) != CLOSE:
                return _record_error(out, position, CLOSE), 0
            position += 1
        parent = unsigned(out.parent[node])
        if not node or out.branch[node] < (2 if out.kind[parent] == SPLIT else 1):
            return position, to_int64(node)
        node = parent


@inline
def parse_tree(tokens: np.ndarray, out: FlatTree, max_depth: int) -> int:
    """Parse into `out`. Return the node count, or -1 with the cause in `out.error`."""
    position = node = branch = depth = out.postfix_start[0] = 0
    parent = -1
    while True:
        start = position
        while _peek_token(tokens, position) == OPEN:
            position += 1
        token = _peek_token(tokens, position)
        if position - start > MAX_LEVELS:
            return _record_error(out, start, LESS_NESTING)
        if token != tokenizer.IF and token < ZERO:
            return _record_error(out, position, TREE)
        # A class is never followed by 0, so one token of lookahead tells a split from a leaf.
        is_split = _peek_token(tokens, position + 1) == ZERO
        kind = CONDITION if token == tokenizer.IF else SPLIT if is_split else LEAF
        i = unsigned(node)
        out.kind[i], out.token_position[i], out.depth[i] = kind, position, depth
        out.parent[i], out.branch[i], out.bracket_count[i] = parent, branch, position - start
        out.postfix_start[unsigned(node + 1)] = out.postfix_start[i]
        position += 1
        if kind == LEAF:
            position, sibling = _close_subtrees(tokens, position, out, node)
            if position >= 0 and not sibling:
                return node + 1 if position == len(tokens) else _record_error(out, position, END)
            i = unsigned(sibling)
            parent, branch, depth = out.parent[i], out.branch[i] + 1, out.depth[i]
        elif depth >= max_depth:
            return _record_error(out, position - 1, LESS_NESTING)
        else:
            parent, branch, depth = node, 0, depth + 1
            if kind == CONDITION:
                position = _parse_condition(tokens, position, out, node)
        if position < 0:
            return -1
        keyword = branch + (ZERO if out.kind[unsigned(parent)] == SPLIT else tokenizer.THEN)
        if _peek_token(tokens, position) != keyword:
            return _record_error(out, position, keyword)
        position, node = position + 1, node + 1
        out.children[unsigned(parent), unsigned(branch)] = node


@kernel
def parse_tokens(tokens: np.ndarray, out: FlatTree, max_depth: int) -> int:
    """Call `parse_tree` from Python."""
    return parse_tree(tokens, out, max_depth)
