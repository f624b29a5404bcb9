"""Forward selection: each finding is conditional on covariates, ancestry and earlier findings."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gedt_lab.association.cell_tables import CellTables
from gedt_lab.association.cohort import Cohort
from gedt_lab.association.covariates import encode_covariate
from gedt_lab.association.inflation import estimate_inflation
from gedt_lab.association.interaction_tests import has_differential_missingness
from gedt_lab.association.linkage import Linkage
from gedt_lab.association.null_model import NullModel
from gedt_lab.association.set_scorer import NO_INFLATION, SetScorer, VariableSet
from gedt_lab.scoring.evidence import EXTENSION_MARGIN

MAX_FINDINGS = 80
_MAX_INDICATOR_ORDER = 2  # a larger table enters the null model as one column of cell effects
_UNLINKED_FRACTION = 0.9  # of SNPs that survive pruning, above which linkage is negligible
_RESTART_RATIO = 0.8
_RETESTED_COUNT = 200  # single variables that are rescored after each finding


@dataclass(frozen=True, eq=False)
class Finding:
    """A set of variables that had evidence when it was selected."""

    variables: VariableSet
    added: float  # conditional evidence, beyond any findings that it contains
    evidence: float  # including theirs
    table: CellTables  # the one that its interaction is tested on
    normalized_table: CellTables | None = None  # the same for a quantitative trait's normal scores
    lead: Finding | None = None  # an earlier finding at the same loci
    is_artifact: bool = False  # a SNP's missing calls depend on the outcome

    @property
    def is_independent(self) -> bool:
        """Whether it is reported as a finding of its own."""
        return self.lead is None and not self.is_artifact


class ForwardSelection:
    """The findings so far, and the null model that contains them.

    Attributes
    ----------
    findings : list of Finding
        In order of selection.
    scorer : SetScorer
        Conditional on the covariates, ancestry and `findings`.
    base_scorer : SetScorer
        Conditional on the covariates and ancestry only.
    leads : dict
        Maps each variable of a finding to the lead variable of its locus.
    """

    def __init__(self, cohort: Cohort) -> None:
        self.cohort = cohort
        self.findings: list[Finding] = []
        self.leads: dict[int, int] = {}
        self.is_artifact = np.zeros(len(cohort.is_genetic), bool)
        self._checked_snps: set[int] = set()
        self._covariate_terms = [(v,) for v in np.flatnonzero(cohort.is_covariate).tolist()]
        self.scorer = self.base_scorer = SetScorer(cohort, cohort.null_model, self._covariate_terms)

    @cached_property
    def linkage(self) -> Linkage:
        """The linkage between the cohort's variables."""
        return Linkage(self.cohort)

    @cached_property
    def marginal_scorer(self) -> SetScorer:
        """A scorer that adjusts for nothing."""
        cohort = self.cohort.remove_adjustment()
        return SetScorer(cohort, cohort.null_model)

    @property
    def is_adjusted(self) -> bool:
        """Whether a SNP's association with the observed outcome could be confounded."""
        cohort = self.cohort
        is_constant = cohort.null_model.is_constant and self.scorer.inflation == NO_INFLATION
        return not is_constant or bool(cohort.adjustment.duplicate_count)

    def copy(self) -> ForwardSelection:
        """Copy the current state, so that further selection does not change it."""
        snapshot = copy(self)
        snapshot.findings, snapshot.leads = list(self.findings), dict(self.leads)
        return snapshot

    def detect_artifact(self, variable: int) -> bool:
        """Test once whether a SNP's missing calls depend on the outcome, and record the result."""
        if variable not in self._checked_snps:
            self.is_artifact[variable] = has_differential_missingness(self.base_scorer, variable)
            self._checked_snps.add(variable)
        return bool(self.is_artifact[variable])

    def select_variables(self, candidates: np.ndarray) -> np.ndarray:
        """Select among single `candidates`, re-estimating the inflation away from the findings.

        Returns the candidates in descending order of conditional evidence.
        """
        can_restart = not self.findings
        self._update_inflation()
        while True:
            evidence = self.scorer.score_sets(candidates[:, None])
            best_first, inflation = np.argsort(-evidence, kind="stable"), self.scorer.inflation[1]
            leaders = best_first[:_RETESTED_COUNT]
            if not self.select_sets(candidates[leaders, None], evidence[leaders]):
                return candidates[best_first]
            self._update_inflation()
            if can_restart and self.scorer.inflation[1] < _RESTART_RATIO * inflation:
                # The findings themselves caused the inflation, so their evidence was understated.
                self.findings, self.leads, self.scorer = [], {}, self.base_scorer
            can_restart = False

    def select_sets(self, sets: np.ndarray, evidence: np.ndarray | None = None) -> int:
        """Add the best row of `sets` while it has evidence, and return the number added."""
        count = 0
        while len(sets) and len(self.findings) < MAX_FINDINGS:
            if evidence is None:
                evidence = self.scorer.score_sets(sets)
            if errors := [v for f in self.findings if f.is_artifact for v in f.variables]:
                is_reported = np.isin(sets, errors) & self.is_artifact[sets]
                evidence = np.where(is_reported.any(axis=1), -np.inf, evidence)
            best = int(evidence.argmax())
            if not evidence[best] > 0:
                break
            variables = tuple(sets[best].tolist())
            if self._is_spurious_extension(variables):
                sets, evidence = np.delete(sets, best, axis=0), np.delete(evidence, best)
                continue
            self._add_finding(variables, float(evidence[best]))
            count, evidence = count + 1, None
        return count

    def _is_spurious_extension(self, variables: VariableSet) -> bool:
        """Whether a set has no more evidence than an interaction that it contains, before either.

        A strong interaction leaves fitted probabilities near 0 and 1, where score residuals are
        heavy-tailed, so any further variable can appear to add to it.
        """
        parts = [f.variables for f in self.list_independent() if set(f.variables) < set(variables)]
        score = self.base_scorer.score_set
        return any(len(part) > 1 and score(variables) <= score(part) for part in parts)

    def list_independent(self) -> list[Finding]:
        """List the findings that are neither artifacts nor at an earlier finding's loci."""
        return [finding for finding in self.findings if finding.is_independent]

    def find_loci(self, variables: VariableSet) -> tuple[int, ...]:
        """Map each variable to the lead of its locus, or to itself if no finding is there."""
        leads = list(dict.fromkeys(self.leads.values()))
        loci: list[int] = []
        for variable in variables:
            lead = self.leads.get(variable)
            if lead is None:
                own = [locus for locus in loci if self.cohort.is_genetic[[locus, variable]].all()]
                lead = self.linkage.find_lead(variable, [*leads, *own]) if leads or own else None
            loci.append(variable if lead is None else lead)
        return tuple(loci)

    def find_lead_finding(self, variables: VariableSet) -> Finding | None:
        """Find the first independent finding that covers all the loci of `variables`."""
        if not (independent := self.list_independent()):
            return None
        loci = set(self.find_loci(variables))
        return next((f for f in independent if loci <= set(self.find_loci(f.variables))), None)

    def tabulate_for_test(self, variables: VariableSet) -> CellTables:
        """Tabulate a set for a test of its interaction.

        If nothing else is to be conditioned on, the table holds the observed counts.
        """
        null_model = self.cohort.null_model
        is_exact = null_model.is_constant and not null_model.is_quantitative
        is_exact &= all(set(term) <= set(variables) for term in self.scorer.terms)
        is_exact &= not (self.cohort.is_numeric & self.scorer.is_known).any()
        return (self.base_scorer if is_exact else self.scorer).tabulate_sets(np.array([variables]))

    def _add_finding(self, variables: VariableSet, evidence: float) -> None:
        scorer, table = self.scorer, self.tabulate_for_test(variables)
        if list(filter(self.detect_artifact, variables)):  # tests every SNP
            self.findings.append(Finding(variables, evidence, evidence, table, is_artifact=True))
            return
        added = evidence + EXTENSION_MARGIN * bool(scorer.is_known[list(variables)].any())
        parts = [f.added for f in self.list_independent() if set(f.variables) < set(variables)]
        normalized_table = None
        if scorer.null_model.is_quantitative and len(variables) > 1:
            rescaled = self._build_scorer(scorer.null_model.normalize_trait(), self.findings)
            normalized_table = rescaled.tabulate_sets(np.array([variables]))
        lead = self.find_lead_finding(variables)
        finding = Finding(variables, added, added + sum(parts), table, normalized_table, lead)
        findings = [*self.findings, finding]
        self._set_state(findings, self._build_scorer(self._add_term(scorer, variables), findings))
        if finding.is_independent and len(variables) > 1:
            self._drop_proxies_of(finding)

    def _drop_proxies_of(self, finding: Finding) -> None:
        """Drop the earlier findings that were only proxies for a part of `finding`."""
        loci = set(self.find_loci(finding.variables))
        for earlier in self.list_independent()[:-1]:
            is_part = set(earlier.variables) <= set(finding.variables)
            if is_part or not set(self.find_loci(earlier.variables)) < loci:
                continue
            remaining = [f for f in self.findings if earlier not in (f, f.lead)]
            scorer = self.base_scorer
            for count, kept in enumerate(remaining, 1):
                if not kept.is_artifact:
                    null_model = self._add_term(scorer, kept.variables)
                    scorer = self._build_scorer(null_model, remaining[:count])
            if scorer.score_set(earlier.variables) <= 0:
                self.leads = {}
                self._set_state(remaining, scorer)
                loci = set(self.find_loci(finding.variables))

    def _set_state(self, findings: list[Finding], scorer: SetScorer) -> None:
        for finding in findings:
            if not finding.is_artifact:
                loci = self.find_loci(finding.variables)
                self.leads.update(zip(finding.variables, loci, strict=True))
        self.findings, self.scorer = findings, scorer

    def _build_scorer(self, null_model: NullModel, findings: Sequence[Finding]) -> SetScorer:
        terms = [*self._covariate_terms, *(f.variables for f in findings if not f.is_artifact)]
        return SetScorer(self.cohort, null_model, terms, self.scorer.inflation)

    def encode_term(self, scorer: SetScorer, variables: VariableSet) -> np.ndarray:
        """Encode the table of `variables` as columns for the null model of `scorer`."""
        genotypes, cell_count = (
            self.cohort.variables.decode_genotypes(variables),
            3 ** len(variables),
        )
        cells = 3.0 ** np.arange(len(variables))[::-1] @ genotypes
        cells = np.nan_to_num(cells, nan=cell_count).astype(int)  # a last cell for missing values
        if len(variables) <= _MAX_INDICATOR_ORDER:
            sizes = np.bincount(cells)
            sizes[sizes.argmax()] = 0  # the reference cell
            return cells == np.flatnonzero(sizes)[:, None]
        tables = scorer.counter.count_tables(self.cohort.variables.bins, np.array([variables]))
        effects = tables.scores[0] / (tables.variances[0] + 0.1)
        return np.pad(effects, [(0, 0), (0, 1)])[:, cells]

    def _add_term(self, scorer: SetScorer, variables: VariableSet) -> NullModel:
        """Refit with the table of `variables`, and a spline for each number that is new."""
        cohort, columns = self.cohort, [self.encode_term(scorer, variables)]
        for variable in variables:
            if cohort.is_numeric[variable] and not scorer.is_known[variable]:
                columns.append(encode_covariate(cohort.numbers[variable].iloc[cohort.rows]))
        return scorer.null_model.add_columns(np.vstack(columns))

    def _update_inflation(self) -> None:
        def find_locus(snp: int) -> list[int]:
            has_linkage = self.cohort.structure.independent_fraction < _UNLINKED_FRACTION
            return [snp, *(self.linkage.find_proxies(snp) if has_linkage else ())]

        inflation = estimate_inflation(self.scorer.replace_inflation(NO_INFLATION), find_locus)
        self.scorer = self.scorer.replace_inflation(inflation)
        self.base_scorer = self.base_scorer.replace_inflation(inflation)
