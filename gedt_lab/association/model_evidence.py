"""Limits the evidence of a tree or network to what the conditional findings support.

A model is scored on the observed outcome, where ancestry or a covariate can make any SNP look
predictive. If there is nothing to adjust for, that score stands.
"""

from collections.abc import Sequence

import numpy as np

from gedt_lab.association.findings import Finding, ForwardSelection
from gedt_lab.association.set_scorer import VariableSet

_MAX_SCORED_ORDER = 4
_NO_EVIDENCE = -1e-6  # below the constant model's 0


def find_usable_variables(selection: ForwardSelection) -> np.ndarray:
    """Flag the variables that a model may use: all but the SNPs without conditional evidence."""
    cohort = selection.cohort
    if not selection.is_adjusted:
        return ~selection.is_artifact & ~cohort.is_left_out
    is_usable = ~cohort.is_genetic
    is_usable[[v for finding in selection.list_independent() for v in finding.variables]] = True
    return is_usable


def bound_evidence(
    selection: ForwardSelection, variables: VariableSet, evidence: float, allow_unused: bool = False
) -> float:
    """Lower the `evidence` of a model on `variables` to what is conditional.

    It is negative if a SNP is in no finding that the model contains. With `allow_unused`, such
    SNPs only add nothing.
    """
    cohort = selection.cohort
    snps = [variable for variable in variables if cohort.is_genetic[variable]]
    findings = [f for f in selection.list_independent() if set(f.variables) <= set(variables)]
    if selection.is_adjusted:
        unsupported = [snp for snp in snps if not any(snp in f.variables for f in findings)]
    else:
        unsupported = [
            snp
            for snp in snps
            if cohort.is_left_out[snp] or (evidence > 0 and selection.detect_artifact(snp))
        ]
        if not unsupported:
            return evidence
    supported_evidence = sum(finding.added for finding in findings)
    if not unsupported:
        return evidence - _compute_confounded_evidence(selection, tuple(snps), findings)
    if allow_unused:
        others = tuple(variable for variable in variables if variable not in snps)
        supported_evidence += max(
            selection.marginal_scorer.score_set(others[:_MAX_SCORED_ORDER]), 0
        )
        if supported_evidence > 0:
            return min(evidence, supported_evidence)
    conditional = selection.scorer.score_set(tuple(unsupported[:_MAX_SCORED_ORDER]))
    return min(evidence, conditional if np.isfinite(conditional) else -1.0, _NO_EVIDENCE)


def _compute_confounded_evidence(
    selection: ForwardSelection, snps: VariableSet, findings: Sequence[Finding]
) -> float:
    """Compute how far the unadjusted evidence of `snps` exceeds that of their `findings`."""
    scorer, parts = (
        selection.marginal_scorer,
        [f.variables for f in findings if set(f.variables) <= set(snps)],
    )
    maximal = [part for part in parts if not any(set(part) < set(other) for other in parts)]
    unadjusted = sum(map(scorer.score_set, maximal))
    if len(maximal) > 1 and len(snps) <= _MAX_SCORED_ORDER:
        unadjusted = max(unadjusted, scorer.score_set(snps))
    return max(0.0, unadjusted - sum(finding.added for finding in findings))


def compute_table_evidence(selection: ForwardSelection, sets: Sequence[VariableSet]) -> list[float]:
    """Compute the evidence of a model that holds the whole table of each set (all of one order)."""
    scorer, is_covariate = selection.marginal_scorer, selection.cohort.is_covariate
    findings = {finding.variables: finding for finding in selection.list_independent()}
    results = []
    for variables, evidence in zip(sets, scorer.score_sets(np.array(sets)).tolist(), strict=True):
        evidence = bound_evidence(selection, variables, evidence)
        if variables in findings:
            covariates = tuple(variable for variable in variables if is_covariate[variable])
            evidence = max(
                evidence, findings[variables].evidence + max(scorer.score_set(covariates), 0)
            )
        results.append(evidence)
    return results
