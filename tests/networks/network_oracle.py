"""A reference evaluator of networks, using Python's parser and float64, and a sample grammar."""

import ast
import operator
from functools import reduce

import numpy as np
from scipy.special import expit

# In the style of ATHENA's grammars: no bias, no minus sign, and a placeholder for the inputs.
ATHENA_STYLE = """
<net> ::= <kind>(<list>)
<kind> ::= PA
    | PS
    | PM
    | PD
<list> ::= [<in>,<in>]
    | [<in>,<in>,<in>]
    | [<in>, <in>, <in>, <in>]
<in> ::= (<w> * <v>)
        | (<w> * <net>)
<w> ::= (<w> <op> <w>) | pdiv(<w>,<w>) | float(<num>)
<op> ::= + | - | *
<num> ::= <dig>.<dig> | .<dig><dig>
<dig> ::= 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9
<v> ::= x[0] | x[1] | x[2]
"""


def pdiv(first, *rest):
    zero = reduce(np.logical_or, [np.equal(b, 0) for b in rest], False)
    return np.where(zero, 1, reduce(np.divide, rest, np.asarray(first, float)))


def create_gate(operation, negated=False):
    return lambda values: (reduce(operation, [np.greater(v, 0) for v in values]) != negated) * 1.0


FUNCTIONS = {
    "float": float,
    "pdiv": pdiv,
    "activate": expit,
    "PA": lambda values: expit(reduce(operator.add, values)),
    "PS": lambda values: expit(reduce(operator.sub, values)),
    "PM": lambda values: expit(reduce(operator.mul, values)),
    "PD": lambda values: expit(pdiv(*values)),
    "PAND": create_gate(np.logical_and),
    "POR": create_gate(np.logical_or),
    "PXOR": create_gate(np.logical_xor),
    "PNAND": create_gate(np.logical_and, negated=True),
    "PNOR": create_gate(np.logical_or, negated=True),
}
OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: pdiv}


def evaluate_formula(text, inputs):
    """Evaluate `text` on `inputs`, an ordered mapping from names to arrays."""

    def evaluate_node(node):
        match node:
            case ast.Constant(value):
                return float(value)
            case ast.Name(name):
                return inputs[name]
            case ast.Subscript(_, index):
                return list(inputs.values())[index.value]
            case ast.List(items):
                return [evaluate_node(item) for item in items]
            case ast.UnaryOp(_, operand):
                return -evaluate_node(operand)
            case ast.BinOp(left, op, right):
                return OPERATORS[type(op)](evaluate_node(left), evaluate_node(right))
        return FUNCTIONS[node.func.id](*map(evaluate_node, node.args))

    with np.errstate(all="ignore"):
        return np.broadcast_to(
            evaluate_node(ast.parse(text).body[0].value), len(next(iter(inputs.values())))
        )


def encode_ott(X):
    inputs = {}
    for name, calls in X.items():
        inputs[f"{name}_a"] = calls.to_numpy(float) - 1
        inputs[f"{name}_b"] = np.where(calls == 1, 2.0, -1.0)
    return inputs
