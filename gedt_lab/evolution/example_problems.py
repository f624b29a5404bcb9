"""The first problems of a course: match a string, and fit a curve by symbolic regression.

Each is a fitness function of the phenotype's text, from 0 to 1, with a grammar that suits it.
"""

import ast
from collections.abc import Callable
from difflib import SequenceMatcher
from string import ascii_lowercase

import numpy as np

from gedt_lab.errors import EvolutionError
from gedt_lab.grammar import Grammar

MAX_TARGET_LENGTH = 100
_STRING_GRAMMAR = "<string> ::= <letter><string> | <letter>\n<letter> ::= "
_CURVE_GRAMMAR = """\
<expr> ::= (<expr> <op> <expr>) | <atom>
<op>   ::= + | - | *
<atom> ::= x | x | sin(x) | <digit>
<digit> ::= 1 | 2 | 3
"""
_OPERATORS: dict[type, Callable[..., np.ndarray]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_FUNCTIONS = {name: getattr(np, name) for name in ("sin", "cos", "exp", "log", "sqrt", "abs")}


class StringMatch:
    """Scores a text by its similarity to `target`: twice the matching characters over all of them.

    Parameters
    ----------
    target : str

    Attributes
    ----------
    grammar : Grammar
        Derives strings of a to z and any other characters in `target`.
    """

    def __init__(self, target: str) -> None:
        if not 0 < len(target) <= MAX_TARGET_LENGTH or not target.isprintable():
            raise EvolutionError(
                f"target must be 1 to {MAX_TARGET_LENGTH} printable characters: {target[:40]!r}."
            )
        self.target = target
        letters = dict.fromkeys(ascii_lowercase + target)
        quoted = (f"'{letter}'" if letter == '"' else f'"{letter}"' for letter in letters)
        self.grammar = Grammar(_STRING_GRAMMAR + " | ".join(quoted))

    def __call__(self, text: str) -> float:
        return SequenceMatcher(None, text, self.target).ratio()


class CurveFit:
    """Scores an expression in x by 1 / (1 + its root-mean-square error) against `target`.

    Parameters
    ----------
    target : str
        An expression that `evaluate_expression` accepts. It is sampled at 21 points from -2 to 2.

    Attributes
    ----------
    grammar : Grammar
        Derives sums, differences and products of x, sin(x), 1, 2 and 3.
    x, y : ndarray
        The points at which `target` is finite.
    """

    def __init__(self, target: str) -> None:
        x = np.arange(-10, 11) / 5
        y = evaluate_expression(target, x)
        if np.isfinite(y).sum() < 2:
            raise EvolutionError(f"target {target!r} has no finite values for x from -2 to 2.")
        self.target, self.x, self.y = target, x[np.isfinite(y)], y[np.isfinite(y)]
        self.grammar = Grammar(_CURVE_GRAMMAR)

    def __call__(self, text: str) -> float | None:
        try:
            predicted = evaluate_expression(text, self.x)
        except EvolutionError:
            return None
        with np.errstate(all="ignore"):
            error = float(np.sqrt(np.mean((predicted - self.y) ** 2)))
        # Rounding lets an exact fit score 1 despite floating-point error.
        return round(1 / (1 + error), 12) if np.isfinite(error) else None


def evaluate_expression(text: str, x: np.ndarray) -> np.ndarray:
    """Evaluate arithmetic in x by walking its syntax tree. No code is executed.

    Parameters
    ----------
    text : str
        Numbers, x, ``+ - * / ^``, parentheses, and sin, cos, exp, log, sqrt and abs.
    x : ndarray

    Returns
    -------
    ndarray
        Of the shape of `x`; NaN or infinite where the expression is undefined.
    """

    def evaluate_node(node: ast.expr) -> np.ndarray:
        match node:
            case ast.Name(id="x"):
                return x
            case ast.Constant(value=int() | float() as value):
                return np.full(len(x), float(value))
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return _OPERATORS[type(operator)](evaluate_node(left), evaluate_node(right))
            case ast.UnaryOp(operator, operand) if type(operator) in _OPERATORS:
                return _OPERATORS[type(operator)](evaluate_node(operand))
            case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
                return _FUNCTIONS[name](evaluate_node(argument))
        raise SyntaxError

    try:
        with np.errstate(all="ignore"):
            return evaluate_node(ast.parse(text.strip().replace("^", "**"), mode="eval").body)
    except SyntaxError, ValueError, OverflowError, RecursionError, MemoryError:
        raise EvolutionError(
            f"{text[:60]!r} is not arithmetic in x. Use numbers, x, + - * / ^, parentheses and "
            f"{', '.join(_FUNCTIONS)}, as in 2*x^2 + sin(x)."
        ) from None
