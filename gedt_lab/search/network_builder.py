"""Builds a network with fitted weights: one summing neuron over inputs and their products.

The hidden neurons are fixed and only the root's weights are free, so each fit is a logistic
regression. Terms are chosen by forward selection.
"""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from gedt_lab.networks.binning import find_cut_points
from gedt_lab.networks.problem import MAX_NODES, NetworkProblem
from gedt_lab.networks.tokenizer import format_number, quote_input_name
from gedt_lab.search.network_terms import LogisticFit, TermPool

MAX_TERMS = 48
_STEP_STEEPNESS = (12, 3)  # the rise in logit between two cut points, for a sharp and a soft step
_SCREENED_INPUTS = 200  # candidates for greedy selection
_MAX_TERM_VALUES = 2e7  # terms × samples


class Term(NamedTuple):
    """A possible child of the root."""

    text: str
    magnitude: float  # an upper bound on its absolute value
    columns: frozenset[int]
    size: int = 1  # nodes


class DerivableWeight(NamedTuple):
    """A weight, and its text in the default grammar."""

    value: float
    text: str


class CandidateNetwork(NamedTuple):
    """A fitted network that has not been encoded as a genome."""

    text: str
    term_count: int


class NetworkBuilder:
    """Builds networks for one problem."""

    def __init__(self, problem: NetworkProblem) -> None:
        self._problem, self._data, self._target = (
            problem,
            problem.data,
            problem.objective.desired_outputs,
        )

    def build_on_columns(
        self, columns: Sequence[int], max_terms: int = MAX_TERMS
    ) -> CandidateNetwork:
        """Use all `columns`, with light pruning: their table has paid the set penalty."""
        return self._build_network(
            self._build_product_terms(columns), frozenset(columns), 1.0, max_terms
        )

    def build_greedy(
        self, supported: Sequence[int], sets: Iterable[Sequence[int]], is_usable: np.ndarray
    ) -> CandidateNetwork:
        """Select from the usable columns and the products within `sets`; `supported` are free."""
        values = self._data.values
        covariances = abs(values @ (self._target - self._target.mean()))
        sums_of_squares = (
            np.einsum("is,is->i", values, values) - values.sum(axis=1) ** 2 / values.shape[1]
        )
        rows = np.argsort(-covariances / np.sqrt(sums_of_squares.clip(1e-6)), kind="stable")
        rows = rows[is_usable[self._problem.column_of_input[rows]]][:_SCREENED_INPUTS]
        terms = [self._build_input_term(row) for row in rows.tolist()]
        for column in dict.fromkeys(self._problem.column_of_input[rows[:20]].tolist()):
            terms += self._build_unit_terms(column)
        for columns in (supported, *sets):
            terms += self._build_product_terms(columns)
        distinct = list({term.text: term for term in terms}.values())
        return self._build_network(
            distinct, frozenset(supported), self._problem.node_penalty, MAX_TERMS
        )

    def _build_input_term(self, row: int) -> Term:
        column = frozenset([int(self._problem.column_of_input[row])])
        magnitude = float(abs(self._data.values[row]).max())
        return Term(quote_input_name(self._data.inputs[row].name), magnitude, column)

    def _build_unit_terms(self, column: int) -> list[Term]:
        """A column's inputs, with soft steps for a single input so that it can act nonlinearly."""
        units = [
            self._build_input_term(row) for row in range(*self._data.first[column : column + 2])
        ]
        if len(units) > 1:
            return units
        word, _, columns, _ = units[0]
        observed = self._data.values[self._data.first[column], ~self._data.missing[column]]
        if len(cuts := find_cut_points(observed)) == 2:
            for steepness, cut in product(
                _STEP_STEEPNESS[: 1 + (len(np.unique(observed)) > 3)], cuts
            ):
                slope = _round_weight(steepness / (cuts[1] - cuts[0]), abs(cut))
                bias = _round_weight(-slope.value * cut)
                text = f"PA([{slope.text} * {word}, {bias.text}])"
                magnitude = float(expit(slope.value * observed.max() + bias.value))
                units.append(Term(text, magnitude, columns, 3))
        return units

    def _build_product_terms(self, columns: Sequence[int]) -> list[Term]:
        """Each unit of the columns, and each product of units of different columns."""
        units = [self._build_unit_terms(column) for column in columns]
        terms = [unit for column_units in units for unit in column_units]
        for choice in product(*([None, *column_units[:3]] for column_units in units)):
            factors = [unit for unit in choice if unit]
            if len(factors) > 1 and len(terms) * len(self._target) < _MAX_TERM_VALUES:
                terms.append(_multiply_terms(factors))
        return terms

    def _build_network(
        self, terms: list[Term], required: frozenset[int], term_penalty: float, max_terms: int
    ) -> CandidateNetwork:
        """Select `terms` forwards, remove those that became redundant, and round the weights."""
        pool = TermPool(self._problem, [term.text for term in terms])
        selected, fit = self._select_forwards(terms, pool, required, term_penalty, max_terms)
        while (
            redundant := _find_redundant_term(
                [terms[t] for t in selected], fit.estimate_losses(), required, term_penalty
            )
        ) is not None:
            del selected[redundant]
            fit = pool.fit_terms(selected, fit.weights, np.delete(fit.effects, 1 + redundant))
        parts, bias = [], fit.effects[0]
        for effect, term in zip(fit.effects[1:], selected, strict=True):
            weight = _round_weight(effect / pool.scales[term], pool.scales[term])
            parts.append(f"{weight.text} * {terms[term].text}")
            bias -= weight.value * pool.means[term]
        text = f"PA([{', '.join([*parts, _round_weight(bias).text])}])"
        return CandidateNetwork(text, len(selected))

    def _select_forwards(
        self,
        terms: list[Term],
        pool: TermPool,
        required: frozenset[int],
        term_penalty: float,
        max_terms: int,
    ) -> tuple[list[int], LogisticFit]:
        """Add terms while one gains more than its penalty, or a `required` column is unused."""
        problem, sizes = self._problem, np.array([term.size for term in terms])
        column_penalty = np.log(len(problem.variables)) + 1
        selected: list[int] = []
        used: frozenset[int] = frozenset()
        effects, net_gains = np.zeros(1), np.full(len(terms), -np.inf)
        while True:
            is_complete = ~problem.find_incomplete_samples(sorted(required | used))
            weights = problem.objective.compute_sample_weights(is_complete)
            fit = pool.fit_terms(selected, weights, effects)
            is_full = len(selected) >= min(max_terms, len(terms))
            is_full |= sizes[selected].sum() > MAX_NODES - 80
            if is_full and required <= used:
                return selected, fit
            new_column_counts = np.array([len(term.columns - used - required) for term in terms])
            penalties = term_penalty + 0.01 * sizes + column_penalty * new_column_counts
            penalties[selected] = np.inf
            # Retest the terms that last had a net gain; test all only if none still has one.
            for tested in (np.flatnonzero(net_gains > 0), np.arange(len(terms))):
                net_gains = np.full(len(terms), -np.inf)
                net_gains[tested] = pool.estimate_gains(fit, tested) - penalties[tested]
                if has_gain := not is_full and net_gains.max() > 0:
                    break
            if has_gain:  # single inputs first, or a product replaces two of them
                is_eligible = (sizes == 1) | ~(net_gains[sizes == 1] > 0).any()
            elif required <= used:
                return selected, fit
            else:
                is_eligible = np.array([bool(term.columns & (required - used)) for term in terms])
            selected.append(int(np.where(is_eligible, net_gains, -np.inf).argmax()))
            used, effects = used | terms[selected[-1]].columns, np.append(fit.effects, 0)


def _multiply_terms(factors: list[Term]) -> Term:
    """Scale the factors so that the product is at most 2 and does not saturate its neuron."""
    parts = []
    for index, factor in enumerate(factors):
        magnitude = max(factor.magnitude, 0.1)
        weight = _round_weight((1 if index else 2) / magnitude, magnitude)
        parts.append(f"{weight.text} * {factor.text}")
    columns = frozenset().union(*(factor.columns for factor in factors))
    size = 1 + sum(factor.size for factor in factors)
    return Term(f"PM([{', '.join(parts)}])", 1.0, columns, size)


def _find_redundant_term(
    terms: list[Term], losses: np.ndarray, required: frozenset[int], term_penalty: float
) -> int | None:
    """Find a term that later terms made redundant, unless only it has a required column."""
    for index in np.argsort(losses, kind="stable")[
        : np.count_nonzero(losses < term_penalty)
    ].tolist():
        if required <= frozenset().union(*(t.columns for i, t in enumerate(terms) if i != index)):
            return index
    return None


def _round_weight(value: float, magnitude: float = 1.0) -> DerivableWeight:
    """Round to what the default grammar derives, for a term with values up to `magnitude`.

    The result is never 0, so no variable drops out, and a zero bias predicts a control.
    """
    exponent = int(np.floor(np.log10(abs(value) + 0.005) / 2))
    min_exponent = -int(
        np.log10(max(magnitude, 1.0)) / 2 + 0.5
    )  # large values need more decimal places
    scale = 100.0 ** int(np.clip(max(exponent, min_exponent), -3, 3))
    number = min(max(round(abs(value) / scale, 2), 0.01), 99.99)
    sign = "" if value / scale > 1e-6 else "-"
    factor = "" if scale == 1 else f"{format_number(round(scale, 6))} * "
    return DerivableWeight(float(f"{sign}1") * scale * number, f"{sign}{factor}{number:.2f}")
