"""Linkage disequilibrium between variables, which decides whether they are one locus."""

from collections.abc import Sequence

import numpy as np

from gedt_lab.association.binned_variables import Indices, select_evenly
from gedt_lab.association.cohort import Cohort

LINKED_R2 = 0.02  # two SNPs with this r² can jointly tag a variant that is not genotyped
PROXY_R2 = 0.1
_DISTANT_R2 = 0.3  # for SNPs on different chromosomes, and for variables that are not SNPs
_MIN_CHI_SQUARE = 16.0  # n r² must also exceed this
_MAX_SAMPLE_COUNT = 3000
_WINDOW_RADIUS = 300  # columns searched for the proxies of a SNP, on each side
_MIN_CLASS_FRACTION, _SIGNIFICANT_Z = 0.15, 3.5


class Linkage:
    """Measures r² on demand, after removing the covariates and ancestry from both variables."""

    def __init__(self, cohort: Cohort) -> None:
        self._cohort = cohort
        samples = select_evenly(np.arange(len(cohort.rows)), _MAX_SAMPLE_COUNT)
        self._variables = cohort.variables.select_samples(samples)
        self._design, labels = cohort.null_model.design[:, samples], cohort.labels[samples]
        classes = np.flatnonzero(np.bincount(labels) >= _MIN_CLASS_FRACTION * len(labels))
        self._groups = np.vstack([labels >= 0, labels == classes[:, None]]).astype(np.float32)
        self._min_r2 = _MIN_CHI_SQUARE / len(samples)
        self._basis: np.ndarray | None = None
        self._pair_r2: dict[tuple[int, int], float] = {}
        self._leads: dict[tuple[int, ...], int | None] = {}  # by variable and candidate leads
        self._proxies: dict[int, dict[int, float]] = {}

    def compute_r2(self, first: Indices, second: Indices) -> np.ndarray:
        """Compute r² for each of `first` with each of `second`.

        An interaction correlates its SNPs among cases, but linkage does so in every class. So this
        is the least r² of the whole sample and of the classes in which both variables vary.
        """
        left, right = self._decode_residuals(first), self._decode_residuals(second)
        groups, sizes = self._groups, self._groups.sum(axis=1, keepdims=True)
        means = [groups @ rows.T / sizes for rows in (left, right)]
        variances = [
            (groups @ (rows**2).T / sizes - mean**2).clip(1e-6)
            for rows, mean in zip((left, right), means, strict=True)
        ]
        covariances = (left * groups[:, None]) @ right.T / sizes[:, :, None]
        covariances -= means[0][:, :, None] * means[1][:, None]
        correlations = covariances / np.sqrt(variances[0][:, :, None] * variances[1][:, None])
        varies = [variance >= variance[0] / 2 for variance in variances]
        aligned = correlations * np.sign(correlations[0])
        aligned[~(varies[0][:, :, None] & varies[1][:, None])] = 1
        # Selection on the outcome weakens linkage within a class, so a clear one counts double.
        aligned[1:] *= 1 + (aligned[1:] * np.sqrt(sizes[1:, :, None]) > _SIGNIFICANT_Z)
        return aligned.min(axis=0).clip(0, 1).astype(float) ** 2

    def find_proxies(self, snp: int) -> dict[int, float]:
        """Find the SNPs in nearby columns that are linked to `snp`, with their r²."""
        if snp not in self._proxies:
            is_genetic = self._cohort.is_genetic
            start = max(snp - _WINDOW_RADIUS, 0)
            window = start + np.flatnonzero(is_genetic[start : snp + _WINDOW_RADIUS + 1])
            r2 = self.compute_r2([snp], window)[0] * is_genetic[snp]
            is_close = r2 >= max(LINKED_R2, self._min_r2)
            pairs = zip(window[is_close].tolist(), r2[is_close].tolist(), strict=True)
            self._proxies[snp] = {
                other: value for other, value in pairs if value >= self._get_threshold(snp, other)
            }
        return self._proxies[snp]

    def find_lead(self, variable: int, leads: Sequence[int]) -> int | None:
        """Find the most correlated of `leads` that is at the same locus as `variable`."""
        if variable in leads or not leads:
            return variable if leads else None
        if (key := (variable, *leads)) not in self._leads:
            self._leads[key] = self._choose_lead(variable, leads)
        return self._leads[key]

    def _choose_lead(self, variable: int, leads: Sequence[int]) -> int | None:
        if any((variable, lead) not in self._pair_r2 for lead in leads):
            pairs = [(variable, lead) for lead in leads]
            self._pair_r2.update(zip(pairs, self.compute_r2([variable], leads)[0], strict=True))
        r2 = np.array([self._pair_r2[variable, lead] for lead in leads])
        for index in np.argsort(-r2, kind="stable").tolist():
            lead = leads[index]
            if r2[index] >= self._get_threshold(variable, lead) or self._share_proxy(
                variable, lead
            ):
                return lead
        return None

    def are_linked(self, variables: Sequence[int]) -> bool:
        """Test whether any two SNPs among `variables` are at the same locus."""
        snps = [variable for variable in variables if self._cohort.is_genetic[variable]]
        return any(self.find_lead(snps[i], snps[:i]) is not None for i in range(1, len(snps)))

    def _share_proxy(self, variable: int, lead: int) -> bool:
        """Test whether a third SNP is a proxy of both, as on one haplotype block."""
        if self._are_distant(variable, lead):
            return False
        threshold = max(PROXY_R2, 2 * self._min_r2)
        proxies = [snp for snp, r2 in self.find_proxies(lead).items() if r2 >= threshold]
        return len(proxies) > 1 and self.compute_r2([variable], proxies).max() >= threshold

    def _are_distant(self, first: int, second: int) -> bool:
        chromosomes = {self._cohort.get_chromosome(first), self._cohort.get_chromosome(second)}
        return len(chromosomes - {None}) > 1 or not self._cohort.is_genetic[[first, second]].all()

    def _get_threshold(self, first: int, second: int) -> float:
        return max(_DISTANT_R2 if self._are_distant(first, second) else LINKED_R2, self._min_r2)

    def _decode_residuals(self, variables: Indices) -> np.ndarray:
        dosages = self._variables.decode_dosages(variables)
        if self._basis is None:
            _, singular_values, vectors = np.linalg.svd(self._design, full_matrices=False)
            self._basis = vectors[singular_values > 1e-3 * singular_values[0]]
        return dosages - dosages @ self._basis.T @ self._basis
