"""What a fitted model keeps of the association analysis. Its tables are built on first use."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from gedt_lab.association.findings import ForwardSelection
from gedt_lab.association.interactions import tabulate_findings
from gedt_lab.association.linkage import PROXY_R2
from gedt_lab.association.set_scorer import SINGLE_SHAPES, SetScorer, VariableSet

_LEADER_ROWS = {1: 5, 2: 20}  # sets listed beside the findings; 3 for any other order
_MAX_RETAINED_BYTES = 2**24


class AssociationResults:
    """The results of `selection`. `leaders` are the best sets by order; None without a scan.

    The training data is released once the tables are built, which happens at once if it is large,
    and before pickling.
    """

    def __init__(
        self, selection: ForwardSelection, leaders: Mapping[int, Sequence[VariableSet]] | None
    ) -> None:
        self._selection = selection.copy()
        self.has_scan = leaders is not None
        self._leaders = [
            s for k, sets in (leaders or {}).items() for s in sets[: _LEADER_ROWS.get(k, 3)]
        ]
        self.adjustment = selection.cohort.adjustment
        self.inflation = dict(selection.scorer.inflation)
        size = selection.cohort.variables.bins.nbytes + selection.scorer.null_model.design.nbytes
        if size > _MAX_RETAINED_BYTES:
            self._release_data()

    @cached_property
    def interactions(self) -> pd.DataFrame:
        """The table `interactions_`."""
        return tabulate_findings(self._selection, self._leaders)

    @cached_property
    def loci(self) -> dict[str, str]:
        """Map the SNPs of the findings, and their proxies, to the lead SNP of their locus."""
        selection, cohort = self._selection, self._selection.cohort
        leads = {snp: lead for snp, lead in selection.leads.items() if cohort.is_genetic[snp]}
        proxies = [
            (r2, proxy, lead)
            for snp, lead in leads.items()
            for proxy, r2 in selection.linkage.find_proxies(snp).items()
            if r2 >= PROXY_R2
        ]
        loci = {proxy: lead for _, proxy, lead in sorted(proxies)} | leads  # the greatest r² wins
        return {cohort.variables.names[s]: cohort.variables.names[loci[s]] for s in sorted(loci)}

    @cached_property
    def snp_statistics(self) -> pd.DataFrame:
        """Each SNP's additive test, given the covariates and ancestry, and given the findings."""
        selection, cohort = self._selection, self._selection.cohort
        snps = np.flatnonzero(cohort.is_genetic & ~cohort.is_left_out)[:, None]
        names = [cohort.variables.names[snp] for snp in snps[:, 0].tolist()]
        loci = [cohort.variants.get(name, (None, np.nan)) for name in names]
        degrees = max(len(cohort.null_model.residuals) - 1, 1)

        def compute_statistics(scorer: SetScorer) -> np.ndarray:
            tables = scorer.tabulate_sets(snps)
            return (
                tables.compute_z_scores(SINGLE_SHAPES[:, :1])[:, :, 0] ** 2 @ tables.channel_weights
            )

        chi_square = compute_statistics(selection.base_scorer)
        conditional = compute_statistics(selection.scorer) if selection.findings else chi_square
        columns = {
            "chromosome": [locus[0] for locus in loci],
            "position": [locus[1] for locus in loci],
            "chi_square": chi_square,
            "p_value": chdtrc(degrees, chi_square),
            "p_conditional": chdtrc(degrees, conditional),
            "p_unadjusted": chdtrc(degrees, compute_statistics(selection.marginal_scorer)),
            "evidence": selection.base_scorer.score_sets(snps),
        }
        return pd.DataFrame(columns, pd.Index(names, name="snp"))

    @cached_property
    def best_genetic_set(self) -> tuple[float, tuple[str, ...]]:
        """The greatest conditional evidence of a set with a SNP, even if negative, and the set."""
        selection, cohort = self._selection, self._selection.cohort
        scored = [(finding.added, finding.variables) for finding in selection.list_independent()]
        scored += [
            (selection.scorer.score_set(variables), variables)
            for variables in self._leaders
            if not selection.is_artifact[list(variables)].any()
        ]
        scored = [pair for pair in scored if cohort.is_genetic[list(pair[1])].any()]
        evidence, best = max(scored, default=(-np.inf, ()))
        return evidence, tuple(cohort.variables.names[variable] for variable in best)

    def _release_data(self) -> None:
        scan_results = ("interactions", "snp_statistics", "best_genetic_set")
        for name in ("loci", *(scan_results if self.has_scan else ())):
            getattr(self, name)
        self.__dict__.pop("_selection", None)

    def __getstate__(self) -> dict[str, Any]:
        self._release_data()
        return self.__dict__
