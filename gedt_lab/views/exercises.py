"""Feedback on a student's answers, for the exercises in a lesson."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from gedt_lab.grammar import Grammar
from gedt_lab.views.markup import ACCENT, CLASS_COLOURS, MUTED, render_tag, truncate_text

_STYLES = {  # by `Feedback.is_correct`
    True: ("✓ Correct.", CLASS_COLOURS[2]),
    False: ("✕ Not yet.", ACCENT),
    None: ("Your turn.", MUTED),
}


@dataclass(frozen=True, repr=False)
class Feedback:
    """The result of a check. It is true if the answer is correct, and displays itself."""

    is_correct: bool | None  # None if the exercise has not been attempted
    message: str = ""

    def __bool__(self) -> bool:
        return bool(self.is_correct)

    def __repr__(self) -> str:
        return f"{_STYLES[self.is_correct][0]} {self.message}".strip()

    def _repr_html_(self) -> str:
        label, colour = _STYLES[self.is_correct]
        style = f"border-left: 3px solid {colour}; padding: 4px 10px"
        return render_tag("p", render_tag("b", label), " ", self.message, style=style)


def check_answer(answer: Any, expected: Any, hint: str, tolerance: float = 0) -> Feedback:
    """Check an answer without revealing the expected one.

    Parameters
    ----------
    answer : object
        The student's answer; ``...`` if there is none yet.
    expected : object or callable
        The correct answer, or a predicate that accepts correct answers. Strings are compared
        without regard to spacing, and sequences without regard to their type.
    hint : str
        Shown after a wrong answer.
    tolerance : float
        The absolute error allowed in a number.

    Returns
    -------
    Feedback
    """
    if answer is ...:
        return Feedback(None, "Replace ... with your answer, and run this cell again.")
    try:
        is_correct = (
            expected(answer) if callable(expected) else _is_equal(answer, expected, tolerance)
        )
    except Exception as error:  # a malformed answer is a wrong answer
        return Feedback(False, f"{type(error).__name__}: {error} Hint: {hint}")
    return Feedback(True) if is_correct else Feedback(False, f"Hint: {hint}")


def _is_equal(answer: Any, expected: Any, tolerance: float) -> bool:
    if isinstance(expected, str):
        return str(answer).split() == expected.split()
    if isinstance(expected, Real) and isinstance(answer, Real):
        return bool(abs(float(answer) - float(expected)) <= tolerance)
    return np.array_equal(answer, expected)


def check_mapper(mapper: Callable[[list[int]], Any], grammar: Grammar) -> Feedback:
    """Compare a student's mapper with the library's on 500 random genomes, without wrapping.

    Parameters
    ----------
    mapper : callable
        Maps a list of codons to the phenotype's text, or to None if the codons run out.
    grammar : Grammar

    Returns
    -------
    Feedback
        If they disagree, it gives a short genome on which they do, and the correct steps.
    """
    rng = random.Random(0)
    genomes = [rng.choices(range(256), k=rng.randint(1, 30)) for _ in range(500)]
    derivations = [grammar.derive(genome, wraps=0) for genome in genomes]
    for derivation in sorted(derivations, key=lambda one: (not one.valid, len(one.codons))):
        genome = list(derivation.codons)
        try:
            result = mapper(genome.copy())
        except NotImplementedError:
            return Feedback(None, "Complete the function, and run this cell again.")
        except Exception as error:
            outcome = f"raises {type(error).__name__}: {error}"
        else:
            if result == derivation.text:
                continue
            outcome = f"returns {truncate_text(repr(result), 120)}"
        steps = truncate_text("; ".join(map(repr, derivation.steps)), 300)
        hint = f"the steps are {steps}." if derivation.valid else "the codons run out."
        expected = truncate_text(repr(derivation.text), 120)
        return Feedback(False, f"For {genome} yours {outcome}, and ours {expected}. Hint: {hint}")
    return Feedback(True, f"Your mapper agrees with ours on {len(genomes)} random genomes.")
