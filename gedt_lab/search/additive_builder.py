"""Assembles an additive model from the findings of a guided search, by backfitting."""

from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.metrics import balanced_accuracy_score, r2_score

from gedt_lab.additive.candidate import AdditiveCandidate, TermOrigin
from gedt_lab.additive.fitting import (
    JointFit,
    RoutedTree,
    compute_working_residuals,
    fit_points,
    route_training_samples,
    standardise_trend,
)
from gedt_lab.additive.model import AdditiveModel
from gedt_lab.association.findings import Finding, ForwardSelection
from gedt_lab.association.null_model import compute_normal_scores
from gedt_lab.datasets.alignment import align_columns
from gedt_lab.scoring.evidence import SPLIT_PENALTY
from gedt_lab.search.candidate_splits import enumerate_splits
from gedt_lab.search.term_trees import DetailedTermBuilder, TermBuilder, evolve_term_tree
from gedt_lab.trees.prediction import TreeStructure
from gedt_lab.trees.problem import TreeProblem
from gedt_lab.trees.regression_problem import standardise
from gedt_lab.trees.sentence import build_root
from gedt_lab.trees.value_tree import NodeEstimates, ValueTree, assign_sign_labels, choose_decimals

_MIN_UNION_SHARE = 0.25
_SIGNIFICANT_DIGITS = 4  # of the points, relative to the outcome's standard deviation


class _Term(NamedTuple):
    columns: tuple[int, ...]
    origin: TermOrigin
    routed: RoutedTree


class AdditiveBuilder:
    """Builds additive models for `problem`, whose training samples are `X`."""

    def __init__(self, problem: TreeProblem, X: pd.DataFrame, seed: int) -> None:
        target: Any = problem.target
        self._problem, self._X, self._seed, self._classes = problem, X, seed, target.classes
        self._splits, self._is_binary = enumerate_splits(problem), bool(target.classes)
        self._y = target.codes.astype(float) if self._is_binary else target.values
        self._outcome = self._y if self._is_binary else standardise(self._y)

    def build_candidate(
        self, selection: ForwardSelection | None, genome: np.ndarray
    ) -> AdditiveCandidate:
        """Fit a tree to each covariate and finding of `selection`; none if it is None.

        `genome` stands for a model without trees.
        """
        terms = self._grow_terms(selection) if selection else []
        fit = self._fit_terms(terms)
        scores = fit.scores.copy()
        for index, term in enumerate(terms):  # regrow each tree, now given all the others
            points = fit.points[index][term.routed.terminal_nodes]
            residuals, weights = self._compute_residuals(scores)
            partial = np.stack([residuals + weights * points, weights])
            terms[index] = self._grow_term(term.columns, term.origin, partial) or term
        return self._finish_candidate(terms, self._fit_terms(terms), genome)

    def _fit_terms(self, terms: list[_Term]) -> JointFit:
        return fit_points([term.routed for term in terms], self._outcome, self._is_binary)

    def _compute_residuals(self, scores: np.ndarray) -> np.ndarray:
        return np.stack(compute_working_residuals(self._outcome, scores, self._is_binary))

    def _grow_terms(self, selection: ForwardSelection) -> list[_Term]:
        """Grow each term's tree on the residuals of the terms before it."""
        terms, scores = [], self._fit_terms([]).scores
        for columns, evidence in self._list_sets(selection, self._compute_residuals(scores)):
            residuals, is_covariate = self._compute_residuals(scores), evidence is None
            if evidence is None:
                evidence = self._test_covariate(columns, residuals)
            origin = TermOrigin(np.empty(0), evidence, is_covariate)
            if evidence > 0 and (term := self._grow_term(columns, origin, residuals)):
                terms.append(term)
                nodes = term.routed.terminal_nodes
                totals, weights = (np.bincount(nodes, row) for row in residuals)
                scores = scores + (totals / (weights + residuals[1].mean()))[nodes]
        return terms

    def _list_sets(
        self, selection: ForwardSelection, residuals: np.ndarray
    ) -> list[tuple[tuple[int, ...], float | None]]:
        """List the columns of each covariate, and of each finding with its evidence.

        A SNP's main effect is left to the tree of its interaction. A number's is not, because a
        tree of its own has finer steps.
        """
        cohort, problem = selection.cohort, self._problem
        indices = {name: index for index, name in enumerate(problem.variables)}
        columns = [indices[name] for name in cohort.variables.names]
        sets: list = [((columns[v],), None) for v in np.flatnonzero(cohort.is_covariate)]
        findings = _drop_weak_unions(selection.list_independent())
        for finding in [f for f in findings if _list_parts(f, findings)]:
            own = tuple(columns[variable] for variable in finding.variables)
            if not self._grow_term(own, TermOrigin(np.empty(0), 0.0, False), residuals):
                findings.remove(finding)  # the grammar has no tree for it, so its parts get one
        contained = {part for finding in findings for part in _list_parts(finding, findings)}
        uncounted = list(findings)  # each finding's evidence goes to one tree
        for finding in findings:
            own = tuple(columns[variable] for variable in finding.variables)
            if finding not in contained or (
                len(own) == 1 and len(self._splits.get_range(own[0])) > 2
            ):
                parts = [part for part in uncounted if {*part.variables} <= {*finding.variables}]
                uncounted = [part for part in uncounted if part not in parts]
                sets.append((own, sum(part.added for part in parts)))
        return sets

    def _test_covariate(self, columns: tuple[int, ...], residuals: np.ndarray) -> float:
        """Compute a covariate's evidence: that of a tree, or by BIC that of a linear trend.

        A trait's residuals are replaced by their normal scores.
        """
        if not self._is_binary:
            scores = standardise(compute_normal_scores(residuals[0]))
            residuals = np.stack([scores, np.ones(len(scores))])
        evidence = TermBuilder(self._problem, self._splits, columns, residuals).compute_evidence()
        column = self._problem.columns[self._problem.variables[columns[0]]]
        if column.kind == "categorical":
            return evidence
        trend = standardise_trend(align_columns(self._X, [column])[column.name])
        trend -= np.average(trend, weights=residuals[1])
        chi_square = (trend @ residuals[0]) ** 2 / max(trend**2 @ residuals[1], 1e-12)
        return max(evidence, float(chi_square - np.log(len(trend))) / 2 - SPLIT_PENALTY)

    def _grow_term(
        self, columns: tuple[int, ...], origin: TermOrigin, residuals: np.ndarray
    ) -> _Term | None:
        """Find a tree on `columns` that the grammar derives; None if there is none."""
        problem, names = self._problem, [self._problem.variables[column] for column in columns]
        builder = DetailedTermBuilder(problem, self._splits, columns, residuals)
        values = align_columns(self._X, [problem.columns[name] for name in names])
        is_number = len(names) == 1 and problem.columns[names[0]].kind == "numeric"
        staircase = builder.approximate_curve(values[names[0]], residuals) if is_number else None
        roots = chain([staircase] if staircase else [], builder.generate_trees())
        genomes = map(problem.compiled.encoder.encode_tree, roots)
        genome = next((genome for genome in genomes if genome is not None), None)
        if genome is None:
            response = residuals[0] / residuals[1].mean()
            root = evolve_term_tree(problem, self._X[names], response, self._seed)
            if root is None or (genome := problem.compiled.encoder.encode_tree(root)) is None:
                return None
        tree = TreeStructure(build_root(problem.grammar.derive(genome)), problem.columns)
        routed = route_training_samples(tree, values, len(self._X))
        return _Term(columns, origin._replace(genome=genome), routed)

    def _finish_candidate(
        self, terms: list[_Term], fit: JointFit, genome: np.ndarray
    ) -> AdditiveCandidate:
        """Convert the fit to the outcome's units, and order the trees by their share of it."""
        offset, scale = (0.0, 1.0) if self._is_binary else (self._y.mean(), self._y.std())
        decimals = choose_decimals(scale, _SIGNIFICANT_DIGITS)
        finished = [
            self._finish_term(term, (points * scale).round(decimals), errors * scale, decimals)
            for term, points, errors in zip(terms, fit.points, fit.errors, strict=True)
        ]
        # Trees that share its variables can absorb a tree's whole effect, but not its evidence.
        evidence = float(sum(term.origin.evidence for term in terms))
        finished = [pair for pair in finished if pair[0].values.any()]
        finished.sort(key=lambda pair: -pair[0].estimates.supports @ pair[0].values ** 2)
        trees, origins = [pair[0] for pair in finished], tuple(pair[1] for pair in finished)
        baseline = round(float(offset + scale * fit.baseline), decimals)
        cutoff = self._choose_cutoff(bool(trees), decimals) if self._is_binary else baseline
        model = AdditiveModel(trees, baseline, self._classes, cutoff, decimals)
        scores = model.compute_scores(self._X)
        if self._is_binary:
            score = balanced_accuracy_score(self._y, scores > cutoff)
        else:
            score = r2_score(self._y, scores) if trees else 0.0
        genome = origins[0].genome if origins else genome
        return AdditiveCandidate(
            self._problem.grammar, genome, evidence, float(score), model, origins
        )

    def _finish_term(
        self, term: _Term, points: np.ndarray, errors: np.ndarray, decimals: int
    ) -> tuple[ValueTree, TermOrigin]:
        """Attach the points, and give each leaf their sign if the grammar can derive that."""
        problem, tree = self._problem, term.routed.tree
        genome = problem.compiled.encoder.encode_tree(assign_sign_labels(tree.root, points))
        origin = term.origin if genome is None else term.origin._replace(genome=genome)
        supports = np.bincount(term.routed.terminal_nodes, minlength=len(points))
        estimates = NodeEstimates(supports, points, ndtri(0.975) * errors)
        root = build_root(problem.grammar.derive(origin.genome))
        return ValueTree(root, tree.columns, points, estimates, decimals), origin

    def _choose_cutoff(self, has_trees: bool, decimals: int) -> float:
        """Choose the log odds above which a sample is a case, between two possible scores."""
        prevalence = self._y.mean() if self._problem.target.balanced and has_trees else 0.5
        nearest = round(float(np.log(prevalence / (1 - prevalence))), decimals)
        return round(nearest + 10.0**-decimals / 2, decimals + 1)


def _list_parts(finding: Finding, findings: list[Finding]) -> list[Finding]:
    return [other for other in findings if {*other.variables} < {*finding.variables}]


def _drop_weak_unions(findings: list[Finding]) -> list[Finding]:
    """Drop each finding that only joins several interactions, and adds little to their evidence.

    Separate causes are rarely exactly additive in log odds, but one tree on all their variables
    would hide them.
    """

    def is_weak_union(finding: Finding) -> bool:
        parts = _list_parts(finding, findings)
        is_covered = {v for part in parts for v in part.variables} == {*finding.variables}
        is_union = is_covered and sum(len(part.variables) > 1 for part in parts) > 1
        return is_union and finding.added < _MIN_UNION_SHARE * sum(part.added for part in parts)

    return [finding for finding in findings if not is_weak_union(finding)]
