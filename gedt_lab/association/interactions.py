"""The `interactions_` table: each finding and each leading set, with its tests and its verdict."""

from collections.abc import Iterable
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
import pandas as pd

from gedt_lab.association.cell_tables import CellTables
from gedt_lab.association.findings import Finding, ForwardSelection
from gedt_lab.association.interaction_tests import compute_residual_deviance, compute_residual_test
from gedt_lab.association.set_scorer import SetScorer, VariableSet
from gedt_lab.scoring.evidence import EXTENSION_MARGIN

INTERACTION_P, CORRECTED_P = 0.001, 0.05  # before and after the correction for the search
LINKED_VERDICT, ARTIFACT_VERDICT = "linked SNPs", "likely genotyping error"
SCALE_VERDICT, COVARIATE_VERDICT = "scale-dependent interaction", "covariate"
# The verdicts of sets that are findings of their own.
FINDING_VERDICTS = (
    "interaction",
    "possible interaction",
    SCALE_VERDICT,
    "sum of its parts",
    "main effect",
    "main effects",
    LINKED_VERDICT,
)


class Row(NamedTuple):
    """One row of `interactions_`. docs/search.md defines the columns."""

    variables: tuple[str, ...]
    order: int
    evidence: float
    added: float
    main_effects: float
    interaction: float
    p_interaction: float
    verdict: str
    p_corrected: float
    loci: tuple[str, ...]
    linkage: float


def tabulate_findings(selection: ForwardSelection, leaders: Iterable[VariableSet]) -> pd.DataFrame:
    """Build a row for each finding, each covariate and each of `leaders`; findings come first."""
    builder = _RowBuilder(selection)
    findings = {finding.variables: finding for finding in selection.findings}
    covariates = zip(np.flatnonzero(selection.cohort.is_covariate).tolist())
    sets = [s for s in dict.fromkeys([*findings, *covariates, *leaders]) if builder.is_testable(s)]
    parts = [part for variables in sets for part in _list_proper_subsets(variables)]
    selection.base_scorer.cache_evidence([*sets, *parts])
    rows = [builder.build_row(variables, findings.get(variables)) for variables in sets]

    def get_sort_key(row: Row) -> tuple[int, float]:
        if row.verdict in FINDING_VERDICTS:
            return 0, -row.evidence
        return 1 if row.verdict == COVARIATE_VERDICT else 2, -row.added

    ranks = pd.RangeIndex(1, len(rows) + 1, name="rank")
    return pd.DataFrame(sorted(rows, key=get_sort_key), columns=Row._fields, index=ranks)


def _list_proper_subsets(variables: VariableSet) -> list[VariableSet]:
    return [part for size in range(len(variables)) for part in combinations(variables, size)]


class _RowBuilder:
    def __init__(self, selection: ForwardSelection) -> None:
        self._selection, self._cohort = selection, selection.cohort
        self._supported = {v for finding in selection.list_independent() for v in finding.variables}

    def is_testable(self, variables: VariableSet) -> bool:
        return not self._cohort.is_left_out[list(variables)].any()

    def build_row(self, variables: VariableSet, finding: Finding | None) -> Row:
        selection, order = self._selection, len(variables)
        table = finding.table if finding else selection.tabulate_for_test(variables)
        interaction = compute_residual_test(table, order, 1)
        joint = compute_residual_test(table, order, order - 1) if order > 2 else interaction
        p_corrected = min(1.0, joint.p_value * self._count_searched_sets(variables))
        loci = selection.find_loci(variables)
        r2 = selection.linkage.compute_r2(variables, variables) if order > 1 else np.zeros((1, 1))
        verdict = "no evidence"
        if finding or self._score_set(variables) > 0:
            verdict = self._judge_interaction(
                variables, finding, interaction.p_value, joint.p_value
            )
        if verdict == "possible interaction" and finding and p_corrected < CORRECTED_P:
            verdict = "interaction"
        if finding:
            evidence, added = finding.evidence, finding.added
            verdict = f"linked to {self._join(finding.lead.variables)}" if finding.lead else verdict
        else:
            evidence, added, verdict = self._judge_leader(variables, verdict)
        if evidence > 0 and selection.is_artifact[list(variables)].any():
            verdict = ARTIFACT_VERDICT
        return Row(
            variables=self._get_names(variables),
            order=order,
            evidence=evidence,
            added=added,
            main_effects=self._compute_main_effects(variables),
            interaction=interaction.deviance,
            p_interaction=interaction.p_value,
            verdict=verdict,
            p_corrected=p_corrected,
            loci=self._get_names(tuple(dict.fromkeys(loci))),
            linkage=float(np.triu(r2, 1).max()),
        )

    def _get_scorer(self, variables: VariableSet) -> SetScorer:
        """Return the scorer for the `evidence` column, which leaves covariates unadjusted."""
        only_covariates = self._cohort.is_covariate[list(variables)].all()
        return self._selection.marginal_scorer if only_covariates else self._selection.base_scorer

    def _score_set(self, variables: VariableSet) -> float:
        return self._get_scorer(variables).score_set(variables)

    def _compute_main_effects(self, variables: VariableSet) -> float:
        table: CellTables = self._get_scorer(variables).tabulate_sets(np.array([variables]))
        total, rest = (compute_residual_deviance(table, len(variables), k) for k in (0, 1))
        return max(total - rest, 0.0)

    def _count_searched_sets(self, variables: VariableSet) -> int:
        """Count all sets of this order that have the same number of covariates."""
        is_covariate = self._cohort.is_covariate
        total, own = int(is_covariate.sum()), int(is_covariate[list(variables)].sum())
        return comb(total, own) * comb(len(is_covariate) - total, len(variables) - own)

    def _judge_interaction(
        self, variables: VariableSet, finding: Finding | None, p_value: float, joint_p_value: float
    ) -> str:
        order = len(variables)
        if order == 1:
            return "main effect"
        snps = tuple(variable for variable in variables if self._cohort.is_genetic[variable])
        if len(set(self._selection.find_loci(snps))) < len(
            snps
        ) or self._selection.linkage.are_linked(snps):
            return LINKED_VERDICT
        if p_value >= INTERACTION_P:
            return "main effects"
        if joint_p_value >= INTERACTION_P:
            return "sum of its parts"
        rescaled = finding and finding.normalized_table
        if rescaled and compute_residual_test(rescaled, order, order - 1).p_value >= INTERACTION_P:
            return SCALE_VERDICT
        return "possible interaction"

    def _judge_leader(self, variables: VariableSet, verdict: str) -> tuple[float, float, str]:
        """Return the evidence, added evidence and verdict of a set that was not selected."""
        evidence, is_covariate = self._score_set(variables), self._cohort.is_covariate
        only_covariates = is_covariate[list(variables)].all()
        parts = _list_proper_subsets(variables)
        parts = [p for p in parts if not p or only_covariates or not is_covariate[list(p)].all()]
        best_part = max(parts, key=self._score_set)
        added = evidence - self._score_set(best_part)
        if evidence <= 0:
            verdict = "no evidence"
        elif added <= EXTENSION_MARGIN * bool(best_part):
            verdict = f"explained by {self._join(best_part)}"
        elif only_covariates:
            verdict = COVARIATE_VERDICT
        elif lead := self._selection.find_lead_finding(variables):
            relation = "explained by" if set(variables) <= set(lead.variables) else "linked to"
            verdict = f"{relation} {self._join(lead.variables)}"
        elif len(variables) == 1 or not all(
            is_covariate[v] or v in self._supported for v in variables
        ):
            verdict = self._name_explanation(variables)
        return evidence, added, verdict

    def _name_explanation(self, variables: VariableSet) -> str:
        """Name the finding that is most correlated with the set's other variables."""
        others = [variable for variable in variables if variable not in self._supported]
        findings, linkage = self._selection.list_independent(), self._selection.linkage
        if not findings or not others:
            return "no evidence"
        closest = max(findings, key=lambda f: linkage.compute_r2(others, f.variables).max())
        return f"linked to {self._join(closest.variables)}"

    def _get_names(self, variables: VariableSet) -> tuple[str, ...]:
        return tuple(self._cohort.variables.names[variable] for variable in variables)

    def _join(self, variables: VariableSet) -> str:
        return " × ".join(self._get_names(variables))
