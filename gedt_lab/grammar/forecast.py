"""The bias of a grammar before any search: the distribution of what random genomes derive."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from gedt_lab import display
from gedt_lab.errors import GrammarError
from gedt_lab.grammar.bnf import Rule
from gedt_lab.grammar.grammar import Grammar
from gedt_lab.grammar.mapper import COMPLETE, DerivationRecords, Genomes, map_genomes
from gedt_lab.grammar.rule_analysis import find_reachable_rules
from gedt_lab.parameter_checks import check_integer

_MIN_GENOMES, _MAX_GENOMES = 100, 10_000
_CODON_BUDGET, _TOKEN_BUDGET = 1_000_000, 300_000  # small enough to recompute on each keystroke


@dataclass(frozen=True, eq=False)
class Forecast:
    """The result of `forecast`.

    Attributes
    ----------
    genomes, codons : int
        The number of genomes drawn, and the length of each.
    invalid : float
        The fraction of them that failed to map.
    endless : float
        The exact probability that a derivation with unlimited codons never terminates.
    sizes : pandas.Series
        The fraction of all genomes with each size. Its name is the unit of size.
    """

    genomes: int
    codons: int
    invalid: float
    endless: float
    sizes: pd.Series

    def _repr_html_(self) -> str:
        return display.render_forecast(self)


def forecast(
    grammar: Grammar,
    codons: int = 100,
    size: Callable[[str], int | None] | None = None,
    unit: str = "codons read",
    random_state: int = 0,
) -> Forecast:
    """Map up to 10,000 random genomes, and summarise their derivations.

    Parameters
    ----------
    grammar : Grammar
    codons : int
        The length of each genome; in frames for MCGE and LEAP.
    size : callable, optional
        Returns a phenotype's size, or None if it is invalid. The default counts consumed codons.
    unit : str
        The unit of `size`.
    random_state : int

    Returns
    -------
    Forecast
    """
    check_integer("codons", codons, 1, 10_000, GrammarError)
    rng, length = np.random.default_rng(random_state), codons * grammar.tables.width

    def map_random_genomes(count: int) -> DerivationRecords:
        values = rng.integers(2**32, size=count * length, dtype=np.uint32)
        return map_genomes(grammar.tables, Genomes(values, np.arange(count + 1) * length))[0]

    mean_tokens = int(map_random_genomes(_MIN_GENOMES).first_token[-1]) // _MIN_GENOMES + 1
    count = min(_MAX_GENOMES, _CODON_BUDGET // length, _TOKEN_BUDGET // mean_tokens)
    count = max(_MIN_GENOMES, round(count, -2))
    records = map_random_genomes(count)
    valid = np.flatnonzero(records.status == COMPLETE)
    sizes = pd.Series(records.codons_used[valid])
    if size:
        _, indices, inverse, _ = np.unique_all(records.digest[valid])
        distinct = [size(grammar.join_terminals(records.get_tokens(i))) for i in valid[indices]]
        sizes = pd.Series(distinct, dtype=float).iloc[inverse].dropna().astype(int)
    fractions = (sizes.value_counts().sort_index() / count).rename(unit)
    endless = compute_nontermination_probability(grammar)
    return Forecast(count, length, 1 - len(sizes) / count, endless, fractions)


def compute_nontermination_probability(grammar: Grammar) -> float:
    """Compute the probability that choosing alternatives uniformly never completes a derivation.

    A rule terminates if all the non-terminals of its chosen alternative do. That gives one equation
    per rule, and Newton's method converges from 0 to their least solution.
    """
    rule_index = {name: index for index, name in enumerate(find_reachable_rules(grammar.rules))}
    weights: dict[tuple[int, tuple[int, ...]], float] = defaultdict(float)
    for name, rule in rule_index.items():
        for alternative in (alternatives := grammar.rules[name].alternatives):
            children = tuple([rule_index[child.name] for child in alternative.nonterminals])
            weights[rule, children] += 1 / len(alternatives)
    probabilities = np.zeros(len(rule_index))  # of termination
    for _ in range(50):
        # The identity is scaled up because a critical rule would make the Jacobian singular.
        residual, jacobian = -probabilities, np.eye(len(rule_index)) * (1 + 1e-9)
        for (rule, children), weight in weights.items():
            factors = probabilities[list(children)]
            residual[rule] += weight * factors.prod()
            for i, child in enumerate(children):
                jacobian[rule, child] -= weight * factors[:i].prod() * factors[i + 1 :].prod()
        if abs(residual).max() < 1e-12:
            break
        probabilities = np.minimum(probabilities + np.linalg.solve(jacobian, residual), 1)
    return round(1 - float(probabilities[0]), 5)


class Bias(NamedTuple):
    """A rule whose first `favoured` alternatives are selected by one extra codon value.

    Each is `ratio` times as likely as one of the others; infinitely so if no codon selects those.
    """

    rule: Rule
    bits: int
    favoured: int
    ratio: float

    def __str__(self) -> str:
        total, name = len(self.rule.alternatives), self.rule.name
        subset = f"the first {self.favoured:,} of the {total:,} alternatives of <{name}>"
        if self.ratio == np.inf:
            return f"{self.bits}-bit codons reach only {subset}."
        return f"{self.bits}-bit codons make {subset} {self.ratio:.3g} times as likely as the rest."


def modulo_bias(grammar: Grammar, bits: int = 8, above: float = 1.1) -> list[Bias]:
    """Return the reachable rules whose modulo bias, with codons of `bits`, exceeds `above`."""
    biases = []
    for name in find_reachable_rules(grammar.rules):
        quotient, remainder = divmod(2**bits, len(grammar.rules[name].alternatives))
        ratio = (quotient + 1) / quotient if quotient else np.inf
        if remainder and ratio > above:
            biases.append(Bias(grammar.rules[name], bits, remainder, ratio))
    return biases
